// Reading well-known binary. A geometry is a byte for its byte order, a type code, and then:
//
//     Point           a vertex, all NaN if the point is empty
//     LineString      a count, and that many vertices
//     Polygon         a count, and that many rings, each like the rest of a LineString
//     any other       a count, and that many whole geometries
//
// A vertex is the doubles x and y, and then z and m if the type has them. ISO adds 1000 to the code
// for z and 2000 for m. PostGIS sets high bits instead, and may put an SRID after the code.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace lamella::internal::geo {

struct GeometryType {
  enum class Kind : std::uint8_t {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
  };

  /// Returns the type with this ISO code, unless that is none of the simple features.
  static std::optional<GeometryType> of(std::int64_t code);
  std::int32_t code() const {
    return static_cast<std::int32_t>(kind) + (has_z ? 1000 : 0) + (has_m ? 2000 : 0);
  }
  /// Returns the name as GeoParquet spells it, such as "MultiPoint Z".
  std::string name() const;
  std::size_t dimensions() const { return 2 + (has_z ? 1 : 0) + (has_m ? 1 : 0); }

  Kind kind = Kind::Point;
  bool has_z = false;
  bool has_m = false;
};

/// The vertices of a point, a line or a ring, borrowed from their geometry.
struct Vertices {
  double at(std::size_t vertex, std::size_t dimension) const {
    const auto bits = load<std::uint64_t>(data + (8 * ((vertex * dimensions) + dimension)));
    return std::bit_cast<double>(is_big_endian ? __builtin_bswap64(bits) : bits);
  }
  double x(std::size_t vertex) const { return at(vertex, 0); }
  double y(std::size_t vertex) const { return at(vertex, 1); }

  const std::uint8_t* data = nullptr;
  std::size_t count = 0;
  std::size_t dimensions = 2;
  bool is_big_endian = false;
};

/// Is told of a geometry and of those within it, depth first.
class WkbVisitor {
 public:
  virtual ~WkbVisitor() = default;

  virtual void begin(GeometryType /*type*/) {}
  /// Is called once for a point or a line, and for each ring of a polygon.
  virtual void add(GeometryType type, const Vertices& vertices) = 0;
  virtual void end(GeometryType /*type*/) {}
};

/// What is wrong with some WKB, as a phrase such as "it ends too early". Null if nothing is.
using WkbFault = const char*;

/// Visits the geometry, in time linear in its bytes. The visitor may have seen a part of a
/// malformed one. Collections may be nested 64 levels deep.
[[nodiscard]] WkbFault read_wkb(std::string_view wkb, WkbVisitor& visitor);

/// Returns the vertex of a little-endian point in two dimensions, which is the commonest geometry
/// and needs no visitor.
inline std::optional<Vertices> as_plain_point(std::string_view wkb) {
  if (wkb.size() != 21 || wkb[0] != 1 || load<std::uint32_t>(&wkb[1]) != 1) return std::nullopt;
  return Vertices{bytes_of(wkb).data() + 5, 1};
}

}  // namespace lamella::internal::geo
