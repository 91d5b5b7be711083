// Functions of geometries and geographies, whose values are WKB.
#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "expr/bound/cast.h"
#include "expr/functions/functions.h"
#include "format/geo_metadata.h"
#include "geo/extent.h"
#include "geo/wkt.h"
#include "sql/literal.h"

namespace lamella::internal::expr {
namespace {

constexpr std::string_view kMakeEnvelope = "st_makeenvelope";

const BoundPtr& geometry_argument(const Site& site, std::size_t index) {
  const TypeId id = site[index]->id();
  if (id != TypeId::Binary && id != TypeId::Null) site.refuse(index, "a geometry as WKB");
  return site[index];
}

void check_wkb(geo::WkbFault fault, Call& call, std::size_t row) {
  if (fault != nullptr) call.reject(row, fmt::format("malformed WKB ({})", fault));
}

BoundPtr bind_as_text(const Site& site) {
  const auto kernel = [](Call& call) {
    TextBuilder texts(call.size());
    TextBuffer text;
    call.rows.for_each([&](std::size_t row) {
      text.clear();
      check_wkb(geo::put_wkt(call[0].text(row), text), call, row);
      texts.set(row, text.text());
    });
    return std::move(texts).finish();
  };
  return site.call({.id = TypeId::String}, {geometry_argument(site, 0)}, kernel, Failure::Throws);
}

BoundPtr bind_as_wkb(const Site& site) {
  return cast(site.node, geometry_argument(site, 0), Field{.type = {.id = TypeId::Binary}},
              Failure::Never);
}

template <class T>
void append_numbers(std::initializer_list<T> numbers, std::string& wkb) {
  wkb.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(T));
}

/// Starts a little-endian geometry that has `count` rings or members.
void append_header(geo::GeometryType::Kind kind, std::uint32_t count, std::string& wkb) {
  wkb += '\1';
  append_numbers({static_cast<std::uint32_t>(kind), count}, wkb);
}

void append_rectangle(const geo::Box& box, std::string& wkb) {
  append_header(geo::GeometryType::Kind::Polygon, 1, wkb);
  append_numbers<std::uint32_t>({5}, wkb);
  const auto [west, south, east, north] = box;
  append_numbers({west, south, west, north, east, north, east, south, west, south}, wkb);
}

/// A box that wraps is cut in two at the antimeridian, so that any program takes it for the same.
void append_envelope(geo::Box box, std::string& wkb) {
  if (std::isunordered(box.xmin, box.xmax) || std::isunordered(box.ymin, box.ymax)) {
    return append_header(geo::GeometryType::Kind::Polygon, 0, wkb);
  }
  if (box.ymin > box.ymax) std::swap(box.ymin, box.ymax);
  if (!box.wraps()) return append_rectangle(box, wkb);
  append_header(geo::GeometryType::Kind::MultiPolygon, 2, wkb);
  append_rectangle({box.xmin, box.ymin, std::max(box.xmin, 180.0), box.ymax}, wkb);
  append_rectangle({std::min(box.xmax, -180.0), box.ymin, box.xmax, box.ymax}, wkb);
}

/// Finds the box that `append_envelope` was given, from the corners of its first and last ring.
struct EnvelopeCorners final : geo::WkbVisitor {
  void add(geo::GeometryType /*type*/, const geo::Vertices& ring) override {
    box = geo::Box{box ? box->xmin : ring.x(0), ring.y(0), ring.x(2), ring.y(2)};
  }

  std::optional<geo::Box> box;
};

BoundPtr bind_make_envelope(const Site& site) {
  const auto kernel = [](Call& call) {
    TextBuilder envelopes(call.size());
    std::string wkb;
    call.rows.for_each([&](std::size_t row) {
      const auto at = [&](std::size_t argument) { return call[argument].as<double>()[row]; };
      wkb.clear();
      append_envelope({at(0), at(1), at(2), at(3)}, wkb);
      envelopes.set(row, wkb);
    });
    return std::move(envelopes).finish();
  };
  Field result{.type = {.id = TypeId::Binary}};
  result.metadata.emplace_back(kExtensionNameKey, kWkbExtension);
  result.metadata.emplace_back(kExtensionMetadataKey, "{}");
  return make_call(site.node, std::move(result),
                   {site.real(0), site.real(1), site.real(2), site.real(3)}, kernel);
}

/// A blob takes on the edges of the other argument, but its rings may wind either way.
geo::Edges edges_beside(const BoundExpr& value, const BoundExpr& other) {
  return format::edges_of(value.field)
      .value_or(geo::unoriented(format::edges_of(other.field).value_or(geo::Edges::Planar)));
}

/// How the values of one argument of st_intersects_extent are read.
struct ExtentArgument {
  ExtentArgument(const Site& site, std::size_t index)
      : value(geometry_argument(site, index)),
        is_envelope(site.node.operand(index).kind == sql::ExprNode::Kind::Call &&
                    site.node.operand(index).name == kMakeEnvelope),
        edges(edges_beside(*value, *site[1 - index])) {}

  /// Sets `box` to one box around a value, or to none for an empty one.
  geo::WkbFault read_box(std::string_view wkb, std::optional<geo::Box>& box) const {
    EnvelopeCorners corners;
    geo::Hull hull(edges);
    const geo::WkbFault fault = is_envelope ? geo::read_wkb(wkb, corners) : hull.add(wkb);
    box = is_envelope ? corners.box : hull.box();
    return fault;
  }

  BoundPtr value;
  bool is_envelope;
  geo::Edges edges;
};

/// Returns the call for a constant box, which a scan can prune by.
BoundPtr test_by_box(const Site& site, const BoundPtr& geometry, const geo::BoxTest& test) {
  const auto kernel = [test](Call& call) {
    Vector result{.truth = Mask(call.size(), false)};
    call.rows.for_each([&](std::size_t row) {
      bool meets = false;
      check_wkb(geo::test_extent(call[0].text(row), test, meets), call, row);
      result.truth.words()[row / 64] |= std::uint64_t{meets} << (row % 64);
    });
    return result;
  };
  BoundExpr marked = *site.call({.id = TypeId::Boolean}, {geometry}, kernel, Failure::Throws);
  if (!marked.constant) marked.box = std::make_shared<const geo::BoxTest>(test);
  return std::make_shared<const BoundExpr>(std::move(marked));
}

/// Returns the call that reduces each row's `frame` to a box.
BoundPtr test_row_by_row(const Site& site, const ExtentArgument& tested,
                         const ExtentArgument& frame) {
  const auto kernel = [tested, frame](Call& call) {
    const geo::Edges edges = std::max(tested.edges, frame.edges);
    Vector result{.truth = Mask(call.size(), false)};
    call.rows.for_each([&](std::size_t row) {
      std::optional<geo::Box> box;
      check_wkb(frame.read_box(call[1].text(row), box), call, row);
      bool meets = false;
      const auto compare = [&](const geo::Box& part) {
        meets = meets || (box && geo::intersects(part, *box, edges));
      };
      if (tested.is_envelope) {
        std::optional<geo::Box> own;
        check_wkb(tested.read_box(call[0].text(row), own), call, row);
        if (own) compare(*own);
      } else {
        check_wkb(geo::visit_extent(call[0].text(row), tested.edges, compare), call, row);
      }
      result.truth.words()[row / 64] |= std::uint64_t{meets} << (row % 64);
    });
    return result;
  };
  return site.call({.id = TypeId::Boolean}, {tested.value, frame.value}, kernel, Failure::Throws);
}

BoundPtr bind_intersects_extent(const Site& site) {
  ExtentArgument tested(site, 0);
  ExtentArgument frame(site, 1);
  const auto likeness_to_box = [](const ExtentArgument& argument) {
    return std::pair(argument.is_envelope, argument.value->constant.has_value());
  };
  if (likeness_to_box(tested) > likeness_to_box(frame)) std::swap(tested, frame);
  std::optional<geo::Box> box;
  const bool is_fixed = frame.value->constant && !frame.value->is_always_null() &&
                        !tested.is_envelope && frame.edges <= tested.edges &&
                        frame.read_box(sql::bytes_value(*frame.value->constant), box) == nullptr;
  return is_fixed && box ? test_by_box(site, tested.value, {*box, tested.edges})
                         : test_row_by_row(site, tested, frame);
}

constexpr auto kGeometry = std::to_array<Function>({
    {"st_astext", 1, 1, bind_as_text},
    {"st_aswkb", 1, 1, bind_as_wkb},
    {"st_aswkt", 1, 1, bind_as_text},
    {"st_intersects_extent", 2, 2, bind_intersects_extent},
    {kMakeEnvelope, 4, 4, bind_make_envelope},
});

}  // namespace

std::span<const Function> geometry_functions() { return kGeometry; }

}  // namespace lamella::internal::expr
