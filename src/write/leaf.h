// How one leaf of an Arrow schema becomes a Parquet column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/sort_order.h"
#include "geo/box.h"

namespace lamella::internal::write {

/// A leaf's physical form.
struct LeafStorage {
  format::PhysicalType type = format::PhysicalType::Int32;
  /// The bytes of a value: 1 for a boolean and 0 for a byte array.
  std::size_t width = 4;
  format::LogicalType logical{};
  /// The order of the bounds in statistics. With none, no bounds are written.
  format::SortOrder order = format::SortOrder::None;
  /// Whether the leaf is a float whose bounds follow the total order of IEEE 754.
  bool has_total_order = false;
  /// The multiplier and the divisor convert times to a unit that Parquet has. At most one is not 1.
  std::int64_t multiplier = 1;
  std::int64_t divisor = 1;
};

struct Leaf {
  /// One array on the way from a batch's column down to the leaf's.
  struct PathPart {
    /// Its position in the batch or in its parent.
    std::size_t index;
    bool is_nullable;
  };

  /// The dotted names of the column and of struct fields, as options and errors spell it.
  std::string name{};
  std::vector<PathPart> path{};
  std::uint8_t max_definition = 0;
  std::uint8_t max_repetition = 0;
  LeafStorage storage{};
  /// The type that an INT96 leaf gets in the stored Arrow schema.
  std::optional<Type> int96_hint{};
  /// Set if the leaf holds geometries, with or without an annotation.
  std::optional<geo::Edges> edges{};
  /// Whether the leaf comes as an Arrow dictionary.
  bool is_categorical = false;
  /// Whether the leaf is stored as unordered, though its arrays are ordered.
  bool has_lost_order = false;

  /// The caller's choices.
  std::optional<format::Encoding> encoding{};
  bool has_bloom_filter = false;
};

}  // namespace lamella::internal::write
