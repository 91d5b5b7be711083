#include "geo/wkb.h"

#include <array>

namespace lamella::internal::geo {
namespace {

constexpr int kMaxDepth = 64;
constexpr WkbFault kTruncated = "it ends too early";

constexpr std::uint32_t kPostgisZ = 0x8000'0000;
constexpr std::uint32_t kPostgisM = 0x4000'0000;
constexpr std::uint32_t kPostgisSrid = 0x2000'0000;

class WkbReader {
  using Kind = GeometryType::Kind;

 public:
  WkbReader(Bytes wkb, WkbVisitor& visitor) : rest_(wkb), visitor_(visitor) {}

  WkbFault run() {
    if (const WkbFault fault = read_geometry(std::nullopt, 0)) return fault;
    return rest_.empty() ? nullptr : "bytes follow its end";
  }

 private:
  WkbFault read_geometry(std::optional<Kind> required, int depth) {
    if (depth > kMaxDepth) return "it is nested over 64 levels deep";
    GeometryType type;
    if (const WkbFault fault = read_header(type)) return fault;
    if (required && type.kind != required) return "a member does not fit its collection";
    visitor_.begin(type);
    if (const WkbFault fault = read_contents(type, depth)) return fault;
    visitor_.end(type);
    return nullptr;
  }

  WkbFault read_header(GeometryType& type) {
    if (rest_.empty()) return kTruncated;
    if (rest_[0] > 1) return "its byte order is unknown";
    is_big_endian_ = rest_[0] == 0;
    rest_ = rest_.subspan(1);
    const std::optional<std::uint32_t> code = take_number();
    if (!code || ((*code & kPostgisSrid) != 0 && !take_number())) return kTruncated;
    const auto known = GeometryType::of(*code & ~(kPostgisZ | kPostgisM | kPostgisSrid));
    if (!known) return "its type is no point, line, polygon or collection of those";
    type = {known->kind, known->has_z || (*code & kPostgisZ) != 0,
            known->has_m || (*code & kPostgisM) != 0};
    return nullptr;
  }

  WkbFault read_contents(GeometryType type, int depth) {
    if (type.kind == Kind::Point) return read_vertices(type, 1);
    const std::optional<std::uint32_t> count = take_number();
    if (type.kind == Kind::LineString) return read_vertices(type, count);
    if (!count) return kTruncated;
    // Every item takes some bytes, so a false count soon runs out of them.
    for (std::uint32_t i = 0; i < *count; ++i) {
      const WkbFault fault = type.kind == Kind::Polygon
                                 ? read_vertices(type, take_number())
                                 : read_geometry(member_kind(type.kind), depth + 1);
      if (fault != nullptr) return fault;
    }
    return nullptr;
  }

  static std::optional<Kind> member_kind(Kind collection) {
    switch (collection) {
      case Kind::MultiPoint: return Kind::Point;
      case Kind::MultiLineString: return Kind::LineString;
      case Kind::MultiPolygon: return Kind::Polygon;
      default: return std::nullopt;
    }
  }

  WkbFault read_vertices(GeometryType type, std::optional<std::uint32_t> count) {
    const std::size_t bytes = 8 * type.dimensions() * count.value_or(0);
    if (!count || bytes > rest_.size()) return kTruncated;
    visitor_.add(type, {rest_.data(), *count, type.dimensions(), is_big_endian_});
    rest_ = rest_.subspan(bytes);
    return nullptr;
  }

  std::optional<std::uint32_t> take_number() {
    if (rest_.size() < 4) return std::nullopt;
    const auto number = load<std::uint32_t>(rest_.data());
    rest_ = rest_.subspan(4);
    return is_big_endian_ ? __builtin_bswap32(number) : number;
  }

  Bytes rest_;
  WkbVisitor& visitor_;
  /// The byte order of the innermost geometry. Nothing of a collection follows its members.
  bool is_big_endian_ = false;
};

}  // namespace

std::optional<GeometryType> GeometryType::of(std::int64_t code) {
  const std::int64_t kind = code % 1000;
  if (code >= 4000 || kind < 1 || kind > 7) return std::nullopt;
  return GeometryType{static_cast<Kind>(kind), code / 1000 % 2 == 1, code >= 2000};
}

std::string GeometryType::name() const {
  constexpr std::array kKinds = {
      "Point",           "LineString",   "Polygon",           "MultiPoint",
      "MultiLineString", "MultiPolygon", "GeometryCollection"};
  constexpr std::array kSuffixes = {"", " Z", " M", " ZM"};
  return std::string(kKinds[static_cast<std::size_t>(kind) - 1]) + kSuffixes[code() / 1000];
}

WkbFault read_wkb(std::string_view wkb, WkbVisitor& visitor) {
  return WkbReader(bytes_of(wkb), visitor).run();
}

}  // namespace lamella::internal::geo
