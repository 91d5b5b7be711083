// The bounds of lines and rings whose edges follow the globe. Coordinates are in degrees.
#pragma once

#include <cstdint>
#include <optional>

#include "geo/box.h"
#include "geo/wkb.h"

namespace lamella::internal::geo {

/// The side of a path that it encloses. Only a ring encloses any.
enum class Side : std::uint8_t { None, Smaller, Left, Right };

struct PathBounds {
  /// Holds every edge, with canonical longitudes. It is empty if no vertex is finite.
  std::optional<Box> box{};
  /// Whether the side that a ring encloses holds each pole.
  bool encloses_north = false;
  bool encloses_south = false;
};

/// Bounds a point, a line or a ring. A vertex that is not finite is passed over with its edges. The
/// box is exact for spherical edges, and slightly too high for long spheroidal ones.
PathBounds bound_path(const Vertices& path, Edges edges, Side enclosed);

/// Returns a box around all that `bound_path` may give for paths within `stated`, however the
/// program that stated it has rounded or approximated.
Box with_geodesic_margin(const Box& stated, Edges edges);

}  // namespace lamella::internal::geo
