// Bounding boxes, on a plane and on the globe.
#pragma once

#include <cmath>
#include <cstdint>

namespace lamella::internal::geo {

/// The path that an edge takes between two vertices.
enum class Edges : std::uint8_t {
  /// A straight line, as in a GEOMETRY.
  Planar,
  /// The shorter arc of a great circle.
  Spherical,
  /// A geodesic on any ellipsoid of the Earth, by any of a GEOGRAPHY's other algorithms.
  Spheroidal,
  /// As Spherical, but a polygon lies to the left of its rings, however large that makes it.
  OrientedSpherical,
  /// As Spheroidal, but a polygon lies to the left of its rings.
  OrientedSpheroidal,
};

/// Returns the same path for polygons that are the smaller side of their shells.
constexpr Edges unoriented(Edges edges) {
  if (edges == Edges::OrientedSpherical) return Edges::Spherical;
  return edges == Edges::OrientedSpheroidal ? Edges::Spheroidal : edges;
}

/// The least and the greatest of some numbers, NaN aside.
struct Interval {
  bool is_empty() const { return !(min <= max); }
  void add(double value) {
    if (value < min) min = value;
    if (value > max) max = value;
  }
  void add(const Interval& other) {
    if (other.min < min) min = other.min;
    if (other.max > max) max = other.max;
  }
  bool contains(const Interval& other) const { return min <= other.min && other.max <= max; }

  double min = HUGE_VAL;
  double max = -HUGE_VAL;
};

/// A closed box without NaN. If `xmin` exceeds `xmax` it wraps around the antimeridian, and holds
/// every x from `xmin` up and from `xmax` down.
struct Box {
  bool wraps() const { return xmin > xmax; }

  double xmin = 0;
  double ymin = 0;
  double xmax = 0;
  double ymax = 0;
};

/// Returns whether the boxes have a point in common. Unless the edges are planar, longitudes that
/// differ by 360 are the same, and all of them meet at each pole.
bool intersects(const Box& a, const Box& b, Edges edges);
/// Returns whether `outer` holds all of `inner`.
bool contains(const Box& outer, const Box& inner, Edges edges);

/// Returns the same meridian as a longitude from -180 to 180.
inline double canonical_longitude(double x) {
  return std::abs(x) <= 180 ? x : std::remainder(x, 360);
}

/// A condition on geometries: that their extents meet a box.
struct BoxTest {
  Box box;
  Edges edges = Edges::Planar;
};

}  // namespace lamella::internal::geo
