#include "geo/statistics.h"

#include <algorithm>

#include "geo/extent.h"
#include "geo/geodesic.h"

namespace lamella::internal::geo {

std::optional<Box> Statistics::reach(Edges edges) const {
  if (!box) return std::nullopt;
  if (edges != Edges::Planar) return with_geodesic_margin(*box, edges);
  // On a plane, a geometry with a vertex on each side of the antimeridian spans the gap.
  const auto is_point = [](std::int32_t code) { return code % 1000 == 1; };
  if (!box->wraps() || (!types.empty() && std::ranges::all_of(types, is_point))) return box;
  return Box{-HUGE_VAL, box->ymin, HUGE_VAL, box->ymax};
}

void Statistics::unite(const Statistics& other, Edges edges) {
  // A stated box may wrap even on a plane, and the union must then be able to as well.
  const bool wraps = (box && box->wraps()) || (other.box && other.box->wraps());
  Hull hull(wraps ? Edges::Spherical : edges);
  if (box) hull.add(*box);
  if (other.box) hull.add(*other.box);
  box = hull.box();
  z.add(other.z);
  m.add(other.m);
  types.insert(types.end(), other.types.begin(), other.types.end());
  std::ranges::sort(types);
  types.erase(std::unique(types.begin(), types.end()), types.end());
}

}  // namespace lamella::internal::geo
