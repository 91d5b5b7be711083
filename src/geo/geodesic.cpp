// Along a great circle, tan(latitude) is a sinusoid of the longitude. A geodesic on an ellipsoid is
// a great circle on an auxiliary sphere, where tan(latitude) is merely scaled, and where longitudes
// differ by at most 1 / (1 - flattening) times as much. So stretching an edge by that factor bounds
// its height on any ellipsoid that is no flatter.
#include "geo/geodesic.h"

#include <algorithm>
#include <compare>
#include <numbers>

namespace lamella::internal::geo {
namespace {

constexpr double kRadians = std::numbers::pi / 180;
/// No ellipsoid of the Earth is flatter than 1 / 290.
constexpr double kSpheroidalStretch = 290.0 / 289;
/// About ten centimetres, which is far more than rounding moves a bound.
constexpr double kMarginDegrees = 1e-6;
/// The area on the unit sphere, about a square metre, below which a ring's winding is in doubt.
constexpr double kLeastArea = 2.5e-14;

struct Place {
  double x;
  double y;
};

std::optional<Place> place_at(const Vertices& path, std::size_t vertex) {
  const Place place{path.x(vertex), path.y(vertex)};
  if (!std::isfinite(place.x) || !std::isfinite(place.y)) return std::nullopt;
  return Place{canonical_longitude(place.x), std::clamp(place.y, -90.0, 90.0)};
}

/// Returns 1 if the shorter way from one place to the other crosses the antimeridian eastwards, -1
/// if it does so westwards, and else 0.
int crossings(Place from, Place to) {
  if (to.x - from.x < -180) return 1;
  return to.x - from.x > 180 ? -1 : 0;
}

double eastward_degrees(Place from, Place to) {
  return to.x - from.x + (360 * crossings(from, to));
}

/// Adds the highest or lowest latitude between two places, if that is at neither of them.
void add_apex(Place from, Place to, Edges edges, Interval& latitudes) {
  const double stretch = unoriented(edges) == Edges::Spheroidal ? kSpheroidalStretch : 1;
  const double width = std::abs(eastward_degrees(from, to)) * stretch;
  // Nearly every short edge is too steep to turn, and this tells without trigonometry.
  if (width <= 90 && 90 * std::abs(to.y - from.y) >= width * width) return;
  if (width >= 180) {
    if (from.y + to.y >= 0) latitudes.add(90);
    if (from.y + to.y <= 0) latitudes.add(-90);
    return;
  }
  const double first = std::tan(from.y * kRadians);
  const double last = std::tan(to.y * kRadians);
  const double cosine = std::cos(width * kRadians / 2);
  const double sine = std::sin(width * kRadians / 2);
  // At t east or west of the middle, tan(latitude) = level * cos(t) + slope * sin(t).
  const double level = (first + last) / (2 * cosine);
  const double slope = (last - first) / (2 * sine);
  if (std::abs(slope) * cosine >= std::abs(level) * sine) return;
  latitudes.add(std::copysign(std::atan(std::hypot(level, slope)) / kRadians, level));
}

/// Calls `visit(place, previous)` for each finite vertex. `previous` is empty if no edge leads
/// there. A ring ends with its first vertex again, whether or not it is stored so.
template <class Visit>
void walk_path(const Vertices& path, bool is_ring, Visit visit) {
  std::optional<Place> previous;
  for (std::size_t i = 0; i < path.count + (is_ring && path.count > 0 ? 1 : 0); ++i) {
    const std::optional<Place> place = place_at(path, i == path.count ? 0 : i);
    if (place) visit(*place, previous);
    previous = place;
  }
}

/// Returns the area between a ring and the equator on the unit sphere. Eastward edges in the north
/// count as positive.
double area_from_equator(const Vertices& ring) {
  double area = 0;
  walk_path(ring, true, [&](Place to, std::optional<Place> from) {
    if (!from) return;
    const double first = std::tan(from->y * kRadians / 2);
    const double last = std::tan(to.y * kRadians / 2);
    area += 2 * std::atan2(std::tan(eastward_degrees(*from, to) * kRadians / 2) * (first + last),
                           1 + (first * last));
  });
  return area;
}

/// Takes a ring's `area_from_equator`, and how often it crosses the antimeridian eastwards.
void find_enclosed_poles(double area, std::int64_t turns, Side enclosed, PathBounds& bounds) {
  if (turns % 2 == 0) {
    // The area is that of the side without poles, and is positive if that is the right one.
    bounds.encloses_north = bounds.encloses_south =
        enclosed == Side::Smaller ? std::abs(area) > 2 * std::numbers::pi
                                  : (enclosed == Side::Left ? area : -area) > kLeastArea;
  } else if (enclosed == Side::Smaller) {
    bounds.encloses_north = (turns > 0 ? area : -area) >= 0;
    bounds.encloses_south = (turns > 0 ? area : -area) <= 0;
  } else {
    bounds.encloses_north = (turns > 0) == (enclosed == Side::Left);
    bounds.encloses_south = !bounds.encloses_north;
  }
}

/// A longitude, and how often the path has crossed the antimeridian on its way there.
struct UnwoundLongitude {
  std::int64_t turns = 0;
  double x = 0;

  auto operator<=>(const UnwoundLongitude& other) const = default;
};

}  // namespace

PathBounds bound_path(const Vertices& path, Edges edges, Side enclosed) {
  const bool is_ring = enclosed != Side::None;
  Interval latitudes;
  std::optional<Place> last;
  std::int64_t turns = 0;
  UnwoundLongitude west{INT64_MAX};
  UnwoundLongitude east{INT64_MIN};
  walk_path(path, is_ring, [&](Place place, std::optional<Place> previous) {
    latitudes.add(place.y);
    if (previous) add_apex(*previous, place, edges, latitudes);
    if (last) turns += crossings(*last, place);
    west = std::min(west, {turns, place.x});
    east = std::max(east, {turns, place.x});
    last = place;
  });
  if (!last) return {};

  const double width = east.x - west.x + (360 * static_cast<double>(east.turns - west.turns));
  const bool is_around = UnwoundLongitude{west.turns + 1, west.x} <= east;
  PathBounds bounds{
      Box{is_around ? -180 : west.x, latitudes.min, is_around ? 180 : east.x, latitudes.max}};
  if (!is_ring || (enclosed == Side::Smaller && width <= 180)) return bounds;
  find_enclosed_poles(area_from_equator(path), turns, enclosed, bounds);
  return bounds;
}

Box with_geodesic_margin(const Box& stated, Edges edges) {
  const double width = stated.xmax - stated.xmin + (stated.wraps() ? 360 : 0);
  const auto raised = [&](double latitude) {
    if (unoriented(edges) == Edges::Spheroidal && latitude >= 0 && latitude < 90) {
      // Stretching raises an edge most if it is level and as wide as the box.
      const double half = width * kRadians / 2;
      latitude = width * kSpheroidalStretch >= 180
                     ? 90
                     : std::atan(std::tan(latitude * kRadians) * std::cos(half) /
                                 std::cos(half * kSpheroidalStretch)) /
                           kRadians;
    }
    return std::clamp(latitude + kMarginDegrees, -90.0, 90.0);
  };
  const double south = -raised(-stated.ymin);
  const double north = raised(stated.ymax);
  // Programs differ on the longitudes of what touches a pole.
  if (!(width + (2 * kMarginDegrees) < 360) || south == -90 || north == 90) {
    return {-180, south, 180, north};
  }
  return {stated.xmin - kMarginDegrees, south, stated.xmax + kMarginDegrees, north};
}

}  // namespace lamella::internal::geo
