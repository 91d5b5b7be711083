// What a page or chunk really holds, and whether its statistics say the same.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/page_decoder.h"
#include "tools/stored_type.h"
#include "tools/verify/findings.h"

namespace lamella::internal::tools {

class ValueSummary {
 public:
  /// The column and the type must outlive the summary.
  ValueSummary(const format::LeafColumn& column, const StoredType& type)
      : column_(column), type_(type) {}

  /// Adds a window and its values. Repeats may be left out, unless they are floats.
  void add(const scan::Window& window, const StoredValues& values);
  void add(const ValueSummary& other);
  /// Says that some values could not be decoded, so that counts and exact bounds are unknown.
  void mark_partial() { is_whole_ = false; }

  std::uint64_t value_count() const { return entry_count_ - null_count_; }

  /// Makes a fault of every claim that is untrue.
  void check(const format::Statistics& claimed, Check check, Findings& findings) const;
  void check_null_count(std::int64_t claimed, Check check, Findings& findings) const;

 private:
  struct Bounds {
    std::string min;
    std::string max;
  };
  enum class Side : std::uint8_t { Min, Max };

  void count_nulls(const scan::Window& window);
  template <class T>
  void add_numbers(const StoredValues& values);
  void add_any(const StoredValues& values);
  std::weak_ordering compare(Bytes a, Bytes b) const;
  void widen(Bytes min, Bytes max);
  void check_bound(Side side, std::optional<Bytes> bound, bool is_exact, Check check,
                   Findings& findings) const;

  const format::LeafColumn& column_;
  const StoredType& type_;
  bool is_whole_ = true;
  std::uint64_t entry_count_ = 0;
  /// Entries without a value, and those of them whose parents are all present.
  std::uint64_t null_count_ = 0;
  std::uint64_t own_null_count_ = 0;
  std::uint64_t nan_count_ = 0;
  std::optional<Bounds> bounds_;
};

/// Returns a value for a message: quoted, safe to print, and cut short if it is long.
std::string quote(const StoredType& type, Bytes value);

}  // namespace lamella::internal::tools
