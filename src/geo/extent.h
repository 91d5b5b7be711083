// The extent of a geometry.
//
// On a plane, it is the one box around all coordinates that are not NaN. On the globe, the gap
// between two parts could be bridged either way round, and no two programs need agree on which. So
// there the extent is a box for each point, line and ring, and one for each cap around a pole.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "geo/box.h"
#include "geo/wkb.h"

namespace lamella::internal::geo {

/// Calls `visit` for each box of the extent. An empty geometry has none. Unless the edges are
/// oriented, a polygon on the globe is the smaller of the two regions that its shell divides.
[[nodiscard]] WkbFault visit_extent(std::string_view wkb, Edges edges,
                                    const std::function<void(const Box&)>& visit);

/// Sets `meets` to whether the geometry's extent meets the test's box.
[[nodiscard]] inline WkbFault test_extent(std::string_view wkb, const BoxTest& test, bool& meets) {
  if (const std::optional<Vertices> point = as_plain_point(wkb);
      point && test.edges == Edges::Planar && !test.box.wraps()) {
    const double x = point->x(0);
    const double y = point->y(0);
    meets = y >= test.box.ymin && y <= test.box.ymax && x >= test.box.xmin && x <= test.box.xmax;
    return nullptr;
  }
  meets = false;
  return visit_extent(wkb, test.edges, [&](const Box& box) {
    meets = meets || intersects(box, test.box, test.edges);
  });
}

/// One box around the extents of any number of geometries, whatever their order. On the globe it
/// wraps if that leaves out more longitudes.
class Hull {
 public:
  explicit Hull(Edges edges) : edges_(edges) {}

  void add(const Box& box);
  [[nodiscard]] WkbFault add(std::string_view wkb);
  /// Returns std::nullopt if nothing but empty geometries was added.
  std::optional<Box> box() const;

 private:
  void add_longitudes(double xmin, double xmax);

  Edges edges_;
  /// The values of x up to 0, and from 0 on.
  Interval west_;
  Interval east_;
  Interval y_;
};

}  // namespace lamella::internal::geo
