// A predicate on single values of one type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arrow/value_span.h"

namespace lamella::internal::filter {

/// Whether the rows that some evidence describes pass.
enum class Verdict : std::uint8_t { Never, Maybe, Always };

/// Beyond this, some member of a list of values passes any Bloom filter by chance.
inline constexpr std::size_t kMaxPassingValues = 100'000;

/// A test is immutable, so threads share it. It never sees a null and never fails.
class ValueTest {
 public:
  virtual ~ValueTest() = default;

  /// Writes a bitmap (see kernels/bitmap.h) of the values that pass.
  virtual void evaluate(const ValueSpan& values, std::uint64_t* passed) const = 0;

  /// Judges all values from `bounds[0]` to `bounds[1]`, both included. Neither is NaN, and NaN is
  /// not judged; a zero stands for both zeros. Strings need not be valid UTF-8, and are views even
  /// for FixedBinary, because stored bounds may be shortened. Reversed bounds give Maybe.
  virtual Verdict judge(const ValueSpan& bounds) const = 0;

  /// Judges every value of the type, NaN included. Only a test for nulls is sure of those.
  virtual Verdict verdict_on_all() const { return Verdict::Maybe; }

  /// Returns every value that passes, if the test is an equality or a list of them; for Bloom
  /// filters. Each is the bytes of its working form, or of the string itself. Both zeros are listed
  /// where zero passes. The result is `std::nullopt` where NaN does, and may be if more than
  /// `kMaxPassingValues` pass.
  virtual std::optional<std::vector<std::string>> passing_values() const = 0;

  /// Rough guesses, by which predicates are ordered until they have been measured.
  virtual double nanoseconds_per_value() const = 0;
  virtual double likely_pass_rate() const = 0;
};

}  // namespace lamella::internal::filter
