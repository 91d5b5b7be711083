#include "format/geo_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "format/carried_annotation.h"
#include "format/json_pair.h"
#include "geo/wkb.h"

namespace lamella::internal::format {
namespace {

/// By EdgeInterpolationAlgorithm.
constexpr std::array<std::string_view, 5> kEdges = {"spherical", "vincenty", "thomas", "andoyer",
                                                    "karney"};
constexpr std::string_view kDefaultCrs = "OGC:CRS84";
constexpr std::string_view kSridPrefix = "srid:";
constexpr std::string_view kUnknownCrs = "srid:0";
constexpr std::string_view kOrientationKey = "orientation";

/// Returns the "crs" of GeoArrow's or GeoParquet's metadata as Parquet spells it.
std::string spell_crs(const JsonValue& described) {
  const JsonValue& crs = described["crs"];
  if (crs.is_null()) return std::string(kUnknownCrs);
  if (!crs.is_string()) return crs.dump();
  return std::string(described["crs_type"].text == "srid" ? kSridPrefix : "") + crs.text;
}

/// A definition that has an identifier equals every other with that identifier. Coordinates are
/// always stored longitude first, so EPSG:4326 is the default too.
std::string identify_crs(const JsonValue& described) {
  std::string name = spell_crs(described);
  if (const std::optional<JsonValue> definition = JsonValue::parse_object(name)) {
    const JsonValue& id = (*definition)["id"];
    name = id.is_null() ? definition->dump() : id["authority"].text + ':' + id["code"].text;
  }
  return name == "EPSG:4326" ? std::string(kDefaultCrs) : name;
}

std::optional<JsonValue> parse_geoarrow(std::string_view metadata) {
  return JsonValue::parse_object(metadata.empty() ? "{}" : metadata);
}

/// Returns the field's GeoArrow metadata, or JSON's null if that is malformed.
JsonValue geoarrow_of(const Field& field) {
  return parse_geoarrow(find_value(field.metadata, kExtensionMetadataKey).value_or(""))
      .value_or(JsonValue());
}

std::string_view edges_in(const JsonValue& described) {
  return described["edges"].is_string() ? std::string_view(described["edges"].text) : "planar";
}

/// Returns the GEOMETRY or GEOGRAPHY that a field was read from.
std::optional<LogicalType> geospatial_annotation(const Field& field) {
  const std::optional<CarriedAnnotation> carried = carried_annotation(field.metadata);
  return carried && edges_of(carried->logical) ? std::optional(carried->logical) : std::nullopt;
}

/// Returns what GeoParquet says of a column as GeoArrow says it. Their default systems differ.
JsonValue geoarrow_from_geo(const JsonValue& column) {
  JsonValue described = JsonValue::object();
  const JsonValue* crs = column.find("crs");
  if (crs == nullptr || !crs->is_null()) {
    described.set("crs", crs != nullptr ? *crs : JsonValue::string(kDefaultCrs));
  }
  if (edges_in(column) != "planar") described.set("edges", column["edges"]);
  return described;
}

bool is_oriented(const JsonValue& described) {
  return described[kOrientationKey].text == "counterclockwise";
}

void describe_as(const JsonValue& described, Field& field) {
  erase_key(field.metadata, kExtensionMetadataKey);
  field.metadata.emplace_back(kExtensionMetadataKey, described.dump());
}

/// Gives a field the type, the CRS and the edges of its `column` in "geo", unless it has another
/// extension type or annotation.
void take_reference_system(const JsonValue& column, Field& field) {
  const JsonValue described = geoarrow_from_geo(column);
  if (is_geometry(field)) {
    const JsonValue own = geoarrow_of(field);
    if (identify_crs(own) == identify_crs(described) && edges_in(own) == edges_in(described))
      return;
  } else if (find_value(field.metadata, kExtensionNameKey) ||
             find_value(field.metadata, kAnnotationKey)) {
    return;
  } else {
    field.metadata.emplace_back(kAnnotationKey, kTypedByGeo);
    field.metadata.emplace_back(kExtensionNameKey, kWkbExtension);
  }
  describe_as(described, field);
}

/// On the globe, the orientation tells which side of a ring is inside, so it stays with the values.
void take_orientation(const JsonValue& column, Field& field) {
  JsonValue own = geoarrow_of(field);
  if (own.is_null() || edges_name(field) == "planar" || is_oriented(own) == is_oriented(column))
    return;
  own.erase(kOrientationKey);
  if (is_oriented(column)) own.set(kOrientationKey, column[kOrientationKey]);
  describe_as(own, field);
}

void drop_column_extents(JsonValue& column) {
  column.erase("bbox");
  if (column.find("geometry_types") != nullptr) column.set("geometry_types", JsonValue::array());
}

double coordinate(const JsonValue& number) {
  double value = NAN;
  std::from_chars(number.text.data(), number.text.data() + number.text.size(), value);
  return value;
}

/// Returns whether a "bbox" holds a box. One that wraps on a plane is judged by y alone.
bool bbox_holds(const std::vector<JsonValue>& bbox, const geo::Box& found, geo::Edges edges) {
  if (bbox.size() < 4) return false;
  const JsonValue* upper = &bbox[bbox.size() / 2];
  const geo::Box stated{coordinate(bbox[0]), coordinate(bbox[1]), coordinate(upper[0]),
                        coordinate(upper[1])};
  if (std::isunordered(stated.xmin, stated.xmax) || !(stated.ymin <= stated.ymax)) return false;
  return geo::contains(*geo::Statistics{stated}.reach(edges), found, edges);
}

/// A box has its lower bounds and then its upper ones. Returns false if the two cannot be joined,
/// as when one crosses the antimeridian.
bool join_boxes(const std::vector<JsonValue>& other, std::vector<JsonValue>& box) {
  if (box.size() != other.size() || box.size() % 2 != 0) return false;
  for (std::size_t low = 0, high = box.size() / 2; high < box.size(); ++low, ++high) {
    const bool rise = coordinate(box[low]) <= coordinate(box[high]) &&
                      coordinate(other[low]) <= coordinate(other[high]);
    if (!rise) return false;
    if (coordinate(other[low]) < coordinate(box[low])) box[low] = other[low];
    if (coordinate(other[high]) > coordinate(box[high])) box[high] = other[high];
  }
  return true;
}

void unite_geo_column(const JsonValue& other, JsonValue& column) {
  JsonValue* box = column.find("bbox");
  if (box != nullptr && !join_boxes(other["bbox"].items, box->items)) column.erase("bbox");
  // An empty list means that the types are unknown.
  if (JsonValue* types = column.find("geometry_types"); types != nullptr && !types->items.empty()) {
    const std::vector<JsonValue>& more = other["geometry_types"].items;
    if (more.empty()) types->items.clear();
    for (const JsonValue& type : more) {
      if (std::ranges::count(types->items, type) == 0) types->items.push_back(type);
    }
  }
  for (const std::string_view claim : {"orientation", "covering"}) {
    if (column[claim] != other[claim]) column.erase(claim);
  }
}

/// A covering has paths such as {"bbox": {"xmin": ["box", "xmin"]}}. Returns false if one of them
/// starts with a column that is gone.
bool fit_covering(const ColumnsBySource& columns, JsonValue& covering) {
  for (JsonValue& encoding : covering.items) {
    for (JsonValue& path : encoding.items) {
      if (path.items.empty() || columns[path.items[0].text].empty()) return false;
      path.items[0].text = columns[path.items[0].text][0]->name;
    }
  }
  return true;
}

}  // namespace

std::optional<std::string_view> crs_key(const LogicalType& logical) {
  constexpr std::string_view kPrefix = "projjson:";
  if (!logical.crs.starts_with(kPrefix)) return std::nullopt;
  return std::string_view(logical.crs).substr(kPrefix.size());
}

std::string geoarrow_metadata(const LogicalType& logical, const Metadata& key_values) {
  std::string_view crs = logical.crs.empty() ? kDefaultCrs : logical.crs;
  if (const auto key = crs_key(logical)) crs = find_value(key_values, *key).value_or(crs);
  JsonValue described = JsonValue::object();
  if (std::optional<JsonValue> definition = JsonValue::parse_object(crs)) {
    described.set("crs", std::move(*definition));
  } else if (!crs.starts_with(kSridPrefix)) {
    described.set("crs", JsonValue::string(crs));
  } else if (crs != kUnknownCrs) {
    described.set("crs", JsonValue::string(crs.substr(kSridPrefix.size())));
    described.set("crs_type", JsonValue::string("srid"));
  }
  const auto edges = static_cast<std::size_t>(logical.edge_algorithm);
  if (logical.kind == LogicalKind::Geography && edges < kEdges.size()) {
    described.set("edges", JsonValue::string(kEdges[edges]));
  }
  return described.dump();
}

LogicalType geoarrow_logical_type(std::string_view metadata) {
  const std::optional<JsonValue> described = parse_geoarrow(metadata);
  if (!described)
    fail<InvalidArgument>("the metadata of a geoarrow.wkb field must be a JSON object");
  // GeoArrow's default is an unknown system, but Parquet's is longitude and latitude.
  LogicalType logical{.kind = LogicalKind::Geometry, .crs = spell_crs(*described)};
  if (logical.crs == kDefaultCrs) logical.crs.clear();
  const JsonValue& edges = (*described)["edges"];
  if (!edges.is_string() || edges.text == "planar") return logical;
  const auto* known = std::ranges::find(kEdges, edges.text);
  if (known == kEdges.end()) fail<InvalidArgument>("unknown GeoArrow edges \"{}\"", edges.text);
  logical.kind = LogicalKind::Geography;
  logical.edge_algorithm = static_cast<std::int32_t>(known - kEdges.begin());
  return logical;
}

void apply_geo(Schema& schema) {
  const JsonValue geo = json_at(schema.metadata, kGeoKey);
  if (geo.is_null()) return;
  for (Field& field : schema.fields) {
    const JsonValue& column = geo["columns"][field.name];
    const TypeId id = value_type(field.type).id;
    if (column["encoding"].text != "WKB" || !is_string_like(id) || is_text(id)) continue;
    if (!geospatial_annotation(field)) take_reference_system(column, field);
    if (is_geometry(field)) take_orientation(column, field);
  }
}

std::optional<geo::Edges> edges_of(const Field& field) {
  if (!is_geometry(field)) return std::nullopt;
  const std::string name = edges_name(field);
  if (name == "planar") return geo::Edges::Planar;
  if (is_oriented(geoarrow_of(field))) {
    return name == kEdges[0] ? geo::Edges::OrientedSpherical : geo::Edges::OrientedSpheroidal;
  }
  return name == kEdges[0] ? geo::Edges::Spherical : geo::Edges::Spheroidal;
}

std::optional<geo::Edges> edges_of(const LogicalType& logical) {
  if (logical.kind == LogicalKind::Geometry) return geo::Edges::Planar;
  if (logical.kind != LogicalKind::Geography) return std::nullopt;
  return logical.edge_algorithm == 0 ? geo::Edges::Spherical : geo::Edges::Spheroidal;
}

std::string edges_name(const Field& field) {
  const std::optional<LogicalType> logical = geospatial_annotation(field);
  if (!logical) return std::string(edges_in(geoarrow_of(field)));
  if (logical->kind == LogicalKind::Geometry) return "planar";
  const auto algorithm = static_cast<std::size_t>(logical->edge_algorithm);
  return std::string(algorithm < kEdges.size() ? kEdges[algorithm] : "unknown");
}

std::string crs_name(const Field& field) {
  std::string name = spell_crs(geoarrow_of(field));
  const std::optional<JsonValue> definition = JsonValue::parse_object(name);
  if (!definition) return name == kUnknownCrs ? "unknown" : name;
  const JsonValue& id = (*definition)["id"];
  if (!id.is_null()) return id["authority"].text + ':' + id["code"].text;
  return (*definition)["name"].is_string() ? (*definition)["name"].text : name;
}

std::optional<std::string> reference_system(const Field& field, const JsonValue& geo) {
  const auto spell = [](std::string_view encoding, std::string_view crs,
                        const JsonValue& described) {
    const JsonValue& edges = described["edges"];
    const JsonValue& epoch = described["epoch"];
    return fmt::format("{} in {} with {} edges{}", encoding, crs,
                       edges.is_null() ? "planar" : edges.text,
                       epoch.is_null() ? "" : fmt::format(" at epoch {}", coordinate(epoch)));
  };
  if (const JsonValue* column = geo["columns"].find(field.name)) {
    const bool is_default = column->find("crs") == nullptr;
    return spell((*column)["encoding"].text, is_default ? kDefaultCrs : identify_crs(*column),
                 *column);
  }
  constexpr std::string_view kFamily = "geoarrow.";
  const std::string_view extension = find_value(field.metadata, kExtensionNameKey).value_or("");
  if (!extension.starts_with(kFamily)) return std::nullopt;
  const std::string_view metadata = find_value(field.metadata, kExtensionMetadataKey).value_or("");
  const std::optional<JsonValue> described = parse_geoarrow(metadata);
  if (!described) return std::string(metadata);
  return spell(extension == kWkbExtension ? "WKB" : extension.substr(kFamily.size()),
               identify_crs(*described), *described);
}

bool is_plain_geoparquet(const JsonValue& geo, std::string_view column) {
  return geo["version"].text < "2" && geo["columns"].find(column) != nullptr;
}

bool fit_geo(std::span<const DerivedColumn> columns, JsonValue& geo) {
  const ColumnsBySource by_source(columns);
  const auto primary = by_source[geo["primary_column"].text];
  if (JsonValue* described = geo.find("columns")) {
    for (JsonValue& column : std::exchange(described->items, {})) {
      JsonValue* covering = column.find("covering");
      if (covering != nullptr && !fit_covering(by_source, *covering)) column.erase("covering");
      for (const DerivedColumn* copy : by_source[column.key]) {
        described->items.emplace_back(column).key = copy->name;
      }
    }
  }
  const std::vector<JsonValue>& left = geo["columns"].items;
  if (primary.empty() && left.empty()) return false;
  geo.set("primary_column", JsonValue::string(primary.empty() ? left[0].key : primary[0]->name));
  return true;
}

void drop_geo_extents(JsonValue& geo) {
  if (JsonValue* columns = geo.find("columns")) {
    std::ranges::for_each(columns->items, drop_column_extents);
  }
}

bool drop_false_geo_extents(std::string_view column, const geo::Statistics& found, geo::Edges edges,
                            JsonValue& geo) {
  JsonValue* columns = geo.find("columns");
  JsonValue* described = columns != nullptr ? columns->find(column) : nullptr;
  if (described == nullptr) return false;
  const JsonValue* bbox = described->find("bbox");
  const bool is_box_false =
      bbox != nullptr && found.box && !bbox_holds(bbox->items, *found.box, edges);
  if (is_box_false) described->erase("bbox");

  const std::vector<JsonValue>& types = (*described)["geometry_types"].items;
  const bool are_types_false =
      !types.empty() && std::ranges::any_of(found.types, [&](std::int32_t code) {
        return std::ranges::count(types, geo::GeometryType::of(code)->name(), &JsonValue::text) ==
               0;
      });
  if (are_types_false) described->set("geometry_types", JsonValue::array());
  return is_box_false || are_types_false;
}

void unite_geo(const JsonValue& other, std::span<const Field> fields, JsonValue& geo) {
  JsonValue* columns = geo.find("columns");
  if (columns == nullptr) return;
  for (const Field& field : fields) {
    const JsonValue& theirs = other["columns"][field.name];
    if (JsonValue* ours = columns->find(field.name)) {
      if (field.type.id != TypeId::Null) unite_geo_column(theirs, *ours);
    } else if (!theirs.is_null()) {
      // Earlier files may have had the column without describing it.
      columns->items.push_back(theirs);
      unite_geo_column({}, columns->items.back());
    }
  }
}

}  // namespace lamella::internal::format
