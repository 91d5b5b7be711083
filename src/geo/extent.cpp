#include "geo/extent.h"

#include <algorithm>
#include <utility>

#include "geo/geodesic.h"

namespace lamella::internal::geo {
namespace {

struct PlanarExtent final : WkbVisitor {
  void add(GeometryType /*type*/, const Vertices& vertices) override {
    // The copies stay in registers, since no byte of the vertices can be one of theirs.
    Interval xs = x;
    Interval ys = y;
    for (std::size_t i = 0; i < vertices.count; ++i) {
      xs.add(vertices.x(i));
      ys.add(vertices.y(i));
    }
    x = xs;
    y = ys;
  }

  Interval x;
  Interval y;
};

class GlobeExtent final : public WkbVisitor {
 public:
  GlobeExtent(Edges edges, const std::function<void(const Box&)>& visit)
      : edges_(edges), visit_(visit) {}

  void begin(GeometryType /*type*/) override { is_at_shell_ = true; }

  void add(GeometryType type, const Vertices& vertices) override {
    const PathBounds path = bound_path(vertices, edges_, enclosed_side(type));
    const bool is_shell = std::exchange(is_at_shell_, false);
    if (!path.box) return;
    visit_(*path.box);
    if (!path.encloses_north && !path.encloses_south) return;
    // A small hole that is wound the wrong way would take out both poles.
    if (!is_shell && path.encloses_north && path.encloses_south) return;
    cap_.add({path.box->ymin, path.box->ymax});
    // A hole around a pole takes the pole out again, and leaves a band.
    if (is_shell) {
      has_north_ = path.encloses_north;
      has_south_ = path.encloses_south;
    } else {
      has_north_ &= !path.encloses_north;
      has_south_ &= !path.encloses_south;
    }
  }

  void end(GeometryType /*type*/) override {
    if (cap_.is_empty()) return;
    visit_({-180, has_south_ ? -90 : cap_.min, 180, has_north_ ? 90 : cap_.max});
    cap_ = {};
    has_north_ = has_south_ = false;
  }

 private:
  Side enclosed_side(GeometryType type) const {
    if (type.kind != GeometryType::Kind::Polygon) return Side::None;
    if (edges_ == unoriented(edges_)) return Side::Smaller;
    return is_at_shell_ ? Side::Left : Side::Right;
  }

  Edges edges_;
  const std::function<void(const Box&)>& visit_;
  bool is_at_shell_ = false;
  /// The latitudes of the open polygon's rings that enclose a pole.
  Interval cap_;
  bool has_north_ = false;
  bool has_south_ = false;
};

}  // namespace

WkbFault visit_extent(std::string_view wkb, Edges edges,
                      const std::function<void(const Box&)>& visit) {
  if (edges != Edges::Planar) {
    GlobeExtent extent(edges, visit);
    return read_wkb(wkb, extent);
  }
  PlanarExtent extent;
  WkbFault fault = nullptr;
  if (const std::optional<Vertices> point = as_plain_point(wkb)) {
    extent.add({}, *point);
  } else {
    fault = read_wkb(wkb, extent);
  }
  if (!extent.x.is_empty() && !extent.y.is_empty()) {
    visit({extent.x.min, extent.y.min, extent.x.max, extent.y.max});
  }
  return fault;
}

void Hull::add(const Box& box) {
  y_.add({box.ymin, box.ymax});
  if (!box.wraps()) return add_longitudes(box.xmin, box.xmax);
  add_longitudes(box.xmin, 180);
  add_longitudes(-180, box.xmax);
}

WkbFault Hull::add(std::string_view wkb) {
  return visit_extent(wkb, edges_, [this](const Box& box) { add(box); });
}

void Hull::add_longitudes(double xmin, double xmax) {
  if (xmin <= 0) west_.add({xmin, std::min(xmax, 0.0)});
  if (xmax >= 0) east_.add({std::max(xmin, 0.0), xmax});
}

std::optional<Box> Hull::box() const {
  if (y_.is_empty()) return std::nullopt;
  if (edges_ != Edges::Planar && !west_.is_empty() && !east_.is_empty() &&
      east_.min - west_.max > west_.min + 360 - east_.max) {
    return Box{east_.min, y_.min, west_.max, y_.max};
  }
  Interval x = west_;
  x.add(east_);
  return Box{x.min, y_.min, x.max, y_.max};
}

}  // namespace lamella::internal::geo
