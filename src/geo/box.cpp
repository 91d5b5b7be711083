#include "geo/box.h"

#include <algorithm>

namespace lamella::internal::geo {
namespace {

bool overlap_in_x(const Box& a, const Box& b) {
  const bool starts_in_time = a.xmin <= b.xmax;
  const bool ends_in_time = b.xmin <= a.xmax;
  if (a.wraps() || b.wraps()) return a.wraps() == b.wraps() || starts_in_time || ends_in_time;
  return starts_in_time && ends_in_time;
}

Box with_canonical_longitudes(const Box& box) {
  if (std::isinf(box.xmin) || std::isinf(box.xmax) || box.xmax - box.xmin >= 360) {
    return {-180, box.ymin, 180, box.ymax};
  }
  return {canonical_longitude(box.xmin), box.ymin, canonical_longitude(box.xmax), box.ymax};
}

bool touches_antimeridian(const Box& box) {
  return box.wraps() || box.xmin == -180 || box.xmax == 180;
}

bool contains_in_x(const Box& outer, const Box& inner) {
  const bool starts_first = outer.xmin <= inner.xmin;
  const bool ends_last = inner.xmax <= outer.xmax;
  if (outer.wraps() == inner.wraps()) return starts_first && ends_last;
  return outer.wraps() && (starts_first || ends_last);
}

}  // namespace

bool intersects(const Box& a, const Box& b, Edges edges) {
  if (a.ymin > b.ymax || b.ymin > a.ymax) return false;
  if (edges == Edges::Planar) return overlap_in_x(a, b);
  if (std::min(a.ymax, b.ymax) >= 90 || std::max(a.ymin, b.ymin) <= -90) return true;
  const Box one = with_canonical_longitudes(a);
  const Box other = with_canonical_longitudes(b);
  return overlap_in_x(one, other) || (touches_antimeridian(one) && touches_antimeridian(other));
}

bool contains(const Box& outer, const Box& inner, Edges edges) {
  if (inner.ymin < outer.ymin || inner.ymax > outer.ymax) return false;
  if (edges == Edges::Planar) return contains_in_x(outer, inner);
  const Box around = with_canonical_longitudes(outer);
  const Box within = with_canonical_longitudes(inner);
  const auto holds = [&](double xmin, double xmax) {
    if (xmin == xmax && std::abs(xmin) == 180) return touches_antimeridian(around);
    return contains_in_x(around, {.xmin = xmin, .xmax = xmax});
  };
  return within.wraps() ? holds(within.xmin, 180) && holds(-180, within.xmax)
                        : holds(within.xmin, within.xmax);
}

}  // namespace lamella::internal::geo
