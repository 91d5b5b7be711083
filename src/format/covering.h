// GeoParquet's covering: a struct column that has the bounding box of each row's geometry.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "geo/box.h"
#include "lamella/type.h"

namespace lamella::internal::format {

struct Covering {
  /// Returns whether the boxes can be relied on. Most writers make them from the vertices alone,
  /// which a curved edge may leave.
  bool holds_for(geo::Edges edges) const { return edges == geo::Edges::Planar || is_of_points; }

  /// The position of the struct among the columns.
  std::size_t column = 0;
  /// The positions in it of xmin, ymin, xmax and ymax, each a float or a double.
  std::array<std::size_t, 4> members{};
  /// Whether every geometry is said to be a single point.
  bool is_of_points = false;
};

/// Returns the covering that the schema's "geo" metadata names for a top-level column, if the
/// schema has all of it.
std::optional<Covering> find_covering(const Schema& schema, std::string_view geometry);

}  // namespace lamella::internal::format
