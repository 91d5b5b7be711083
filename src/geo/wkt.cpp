#include "geo/wkt.h"

#include <fmt/compile.h>

#include <cmath>
#include <utility>

#include "base/ascii.h"

namespace lamella::internal::geo {
namespace {

/// A list's parenthesis is opened by its first item, so that a list without any can be EMPTY.
class WktWriter final : public WkbVisitor {
  using Kind = GeometryType::Kind;

 public:
  explicit WktWriter(TextBuffer& out) : out_(out) {}

  void begin(GeometryType type) override {
    if (depth_++ > 0) start_item();
    if (!is_in_multi_) out_.put(to_upper(type.name()) + ' ');
    is_in_multi_ |= is_multi(type);
    has_items_ = false;
  }

  void add(GeometryType type, const Vertices& vertices) override {
    if (type.kind == Kind::Point && is_empty_point(vertices)) return;
    // The points of a MultiPoint have no parentheses of their own.
    if (type.kind == Kind::Point && is_in_multi_) {
      is_bare_point_ = true;
      return put_vertex(vertices, 0);
    }
    const bool is_ring = type.kind == Kind::Polygon;
    if (is_ring) {
      start_item();
      has_items_ = false;
    }
    for (std::size_t vertex = 0; vertex < vertices.count; ++vertex) {
      start_item();
      put_vertex(vertices, vertex);
    }
    if (is_ring) end_list();
  }

  void end(GeometryType type) override {
    end_list();
    --depth_;
    if (is_multi(type)) is_in_multi_ = false;
  }

 private:
  static bool is_multi(GeometryType type) {
    return type.kind >= Kind::MultiPoint && type.kind <= Kind::MultiPolygon;
  }

  static bool is_empty_point(const Vertices& point) {
    for (std::size_t dimension = 0; dimension < point.dimensions; ++dimension) {
      if (!std::isnan(point.at(0, dimension))) return false;
    }
    return true;
  }

  void start_item() {
    out_.put(has_items_ ? ", " : "(");
    has_items_ = true;
  }

  void end_list() {
    if (!std::exchange(is_bare_point_, false)) out_.put(has_items_ ? ")" : "EMPTY");
    has_items_ = true;
  }

  void put_vertex(const Vertices& vertices, std::size_t vertex) {
    for (std::size_t dimension = 0; dimension < vertices.dimensions; ++dimension) {
      if (dimension > 0) out_.put(' ');
      const double value = vertices.at(vertex, dimension);
      // The sign of a NaN is not shown.
      out_.commit(
          fmt::format_to(out_.room(32), FMT_COMPILE("{}"), std::isnan(value) ? NAN : value));
    }
  }

  TextBuffer& out_;
  std::size_t depth_ = 0;
  /// Whether the open list has an item yet.
  bool has_items_ = false;
  /// The members of a MultiPoint, MultiLineString or MultiPolygon go without their type's name.
  bool is_in_multi_ = false;
  bool is_bare_point_ = false;
};

}  // namespace

WkbFault put_wkt(std::string_view wkb, TextBuffer& out) {
  const std::size_t start = out.size();
  WktWriter writer(out);
  const WkbFault fault = read_wkb(wkb, writer);
  if (fault != nullptr) out.take_from(start);
  return fault;
}

}  // namespace lamella::internal::geo
