// Parquet's geospatial statistics, and what they prove.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "geo/box.h"

namespace lamella::internal::geo {

struct Statistics {
  /// Returns a box that holds the extent of every geometry described, as `visit_extent` gives it.
  /// That may be more than the stated box.
  std::optional<Box> reach(Edges edges) const;
  /// Adds the bounds and the types that `other` states.
  void unite(const Statistics& other, Edges edges);

  std::optional<Box> box{};
  /// An interval is empty if it is unknown, or if no geometry has that dimension.
  Interval z{};
  Interval m{};
  /// The ISO codes of the geometries' types. Empty if they are unknown.
  std::vector<std::int32_t> types{};
};

}  // namespace lamella::internal::geo
