// Turning a leaf's windows into one flat Arrow array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "arrow/array_data.h"
#include "lamella/limits.h"
#include "scan/column/window.h"

namespace lamella::internal::scan {

/// A bitmap that grows at its end.
class BitmapBuilder {
 public:
  /// Appends ones if `bits` is null.
  void append(const std::uint64_t* bits, std::size_t count);
  Buffer finish() { return std::move(words_).freeze(); }

 private:
  MutableBuffer words_;
  std::size_t size_ = 0;
};

/// Makes no bitmap until it meets a null.
class ValidityBuilder {
 public:
  /// Appends `count` slots. `valid` is null if none of them is null.
  void append(const std::uint64_t* valid, std::size_t count);
  std::size_t size() const { return size_; }
  std::size_t null_count() const { return null_count_; }
  /// Sets the array's length, null count and validity.
  void finish(ArrayData& array);

 private:
  BitmapBuilder bitmap_;
  std::size_t size_ = 0;
  std::size_t null_count_ = 0;
};

struct BuildLimits {
  /// How many slots to make room for at the start.
  std::size_t expected_slots = 0;
  /// A buffer that would pass this throws ArrayTooLarge.
  std::size_t max_bytes = SIZE_MAX;
  /// Whether invalid text throws CorruptData.
  bool validates_text = true;
  /// Whether the array may have any layout, as `make_encoded_builder` describes.
  bool keeps_codes = false;
  /// The limits, if the array holds a single row, whose refusal is final. Otherwise null.
  const Limits* of_one_row = nullptr;
  /// Whether the array will have left the caches before anyone reads it. Needs a PastCacheScope.
  bool goes_past_cache = false;

  /// Returns the limits for `count` rows. One cannot be split, so it may grow to `value_bytes`.
  BuildLimits for_rows(std::size_t count, const Limits& limits) const;
  void check(std::size_t bytes) const;
};

/// The slots of an array that one window fills.
struct Slots {
  std::size_t count = 0;
  /// A bit for each slot that takes the window's next value. Null if all do.
  const std::uint64_t* valid = nullptr;
};

class ValueBuilder {
 public:
  virtual ~ValueBuilder() = default;

  virtual void append(const Window& window, Slots slots) = 0;
  virtual ArrayData finish() = 0;
};

/// Returns a builder for `type`, which is flat.
std::unique_ptr<ValueBuilder> make_value_builder(std::shared_ptr<const Type> type,
                                                 const BuildLimits& limits);

/// Builds what is cheapest: a Dictionary array that shares the chunk's entries if every value has a
/// code, and otherwise a flat one, of views if they are strings.
std::unique_ptr<ValueBuilder> make_encoded_builder(const std::shared_ptr<const Type>& type,
                                                   const BuildLimits& limits);

/// Writes a value of `width` bytes for each slot, zeros for a null. `out` needs `kPadding`.
void write_slots(const Window& window, Slots slots, std::size_t width, std::uint8_t* out);
/// Writes slots as `write_slots` does, for an array that `goes_past_cache`.
void write_slots_past_cache(const Window& window, Slots slots, std::size_t width,
                            std::uint8_t* out);

/// Throws CorruptData unless the window's strings are valid UTF-8.
void validate_text(const Window& window);

// `make_value_builder` chooses among the builders of the three layouts of strings and binary.
std::unique_ptr<ValueBuilder> make_offsets_builder(std::shared_ptr<const Type> type,
                                                   const BuildLimits& limits);
std::unique_ptr<ValueBuilder> make_view_builder(std::shared_ptr<const Type> type,
                                                const BuildLimits& limits);
std::unique_ptr<ValueBuilder> make_dictionary_builder(std::shared_ptr<const Type> type,
                                                      const BuildLimits& limits);

}  // namespace lamella::internal::scan
