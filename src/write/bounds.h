// The least and greatest values of pages and chunks, as statistics record them.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "encoding/physical_values.h"
#include "format/records.h"
#include "write/leaf.h"

namespace lamella::internal::write {

/// Compares physical values. Numbers must be of one width, and not INT96. Floats follow the total
/// order of IEEE 754.
std::weak_ordering compare(format::SortOrder order, Bytes a, Bytes b);

/// Follows the values of one page after another.
class BoundsTracker {
 public:
  explicit BoundsTracker(const LeafStorage& storage) : storage_(storage) {}

  /// Returns whether `add` is slow enough that callers do well to leave out repeated values.
  bool prefers_distinct_values() const { return storage_.order >= format::SortOrder::Decimal; }

  void add(const encoding::PhysicalValues& values);
  /// Adds only the values at `positions`. Allowed only if distinct values are preferred.
  void add(const encoding::PhysicalValues& values, std::span<const std::uint32_t> positions);

  /// Returns the bounds and NaN count of the values since the last call. Throws InvalidArgument if
  /// they show a decimal beyond its precision.
  format::StatisticsRecord take();

 private:
  template <class T>
  void add_numbers(const encoding::PhysicalValues& values);
  template <class Positions>
  void add_byte_strings(const encoding::PhysicalValues& values, const Positions& positions);
  template <class Bits>
  void add_float_bits(const encoding::PhysicalValues& values, Bits infinity);
  void add_floats(const encoding::PhysicalValues& values);
  void widen(Bytes min, Bytes max);

  const LeafStorage& storage_;
  bool has_bounds_ = false;
  std::string min_;
  std::string max_;
  std::uint64_t nan_count_ = 0;
  /// The least and greatest NaN, which the total order has for bounds if there is no number.
  std::optional<format::RecordedBounds> nans_;
};

/// Returns a chunk's statistics, given its data pages.
format::StatisticsRecord merge_statistics(const LeafStorage& storage,
                                          std::span<const format::PageRecord> pages);
/// Returns whether the bounds of a chunk's data pages ascend or descend.
format::BoundaryOrder find_boundary_order(format::SortOrder order,
                                          std::span<const format::PageRecord> pages);

}  // namespace lamella::internal::write
