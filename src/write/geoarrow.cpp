#include "write/geoarrow.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace lamella::writing {
namespace {

/// By EdgeInterpolationAlgorithm.
constexpr std::array<std::string_view, 5> kEdges = {"spherical", "vincenty", "thomas", "andoyer",
                                                    "karney"};

std::string crs_of(simdjson::dom::object members) {
  simdjson::dom::element crs;
  // GeoArrow's default is an unknown system, but Parquet's is longitude and latitude.
  if (members["crs"].get(crs) != simdjson::SUCCESS || crs.is_null()) return "srid:0";
  std::string_view name;
  if (crs.get(name) != simdjson::SUCCESS) return simdjson::minify(crs);
  if (name == "OGC:CRS84") return {};
  std::string_view form;
  const bool is_srid = members["crs_type"].get(form) == simdjson::SUCCESS && form == "srid";
  return (is_srid ? "srid:" : "") + std::string(name);
}

}  // namespace

LogicalType geoarrow_logical_type(std::string_view metadata) {
  simdjson::dom::parser parser;
  simdjson::dom::object members;
  const simdjson::padded_string json(metadata.empty() ? std::string_view("{}") : metadata);
  if (parser.parse(json).get(members) != simdjson::SUCCESS) {
    fail<InvalidArgument>("the metadata of a geoarrow.wkb field must be a JSON object");
  }
  LogicalType logical{.kind = LogicalKind::Geometry, .crs = crs_of(members)};
  std::string_view edges;
  if (members["edges"].get(edges) != simdjson::SUCCESS || edges == "planar") return logical;
  const auto* known = std::ranges::find(kEdges, edges);
  if (known == kEdges.end()) fail<InvalidArgument>("unknown GeoArrow edges \"{}\"", edges);
  logical.kind = LogicalKind::Geography;
  logical.edge_algorithm = static_cast<std::int32_t>(known - kEdges.begin());
  return logical;
}

std::optional<std::string> primary_geometry_column(std::string_view geo) {
  simdjson::dom::parser parser;
  const simdjson::padded_string json(geo);
  std::string_view name;
  if (parser.parse(json)["primary_column"].get(name) != simdjson::SUCCESS) return std::nullopt;
  return std::string(name);
}

}  // namespace lamella::writing
