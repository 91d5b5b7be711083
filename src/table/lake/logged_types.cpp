#include "table/lake/logged_types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "arrow/type_limits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "format/leaf_type.h"
#include "variant/type.h"

namespace lamella::internal::table::lake {
namespace {

constexpr auto kCommonTypes = std::to_array<std::pair<std::string_view, TypeId>>({
    {"boolean", TypeId::Boolean},
    {"long", TypeId::Int64},
    {"float", TypeId::Float32},
    {"double", TypeId::Float64},
    {"date", TypeId::Date32},
    {"string", TypeId::String},
    {"binary", TypeId::Binary},
});
/// In the order of Parquet's EdgeInterpolationAlgorithm.
constexpr auto kEdgeAlgorithms =
    std::to_array<std::string_view>({"spherical", "vincenty", "thomas", "andoyer", "karney"});

/// A type's name with up to two parameters, such as "decimal(9, 2)". Those that it lacks are empty.
struct Parameterized {
  explicit Parameterized(std::string_view text) : name(text) {
    const std::size_t open = text.find('(');
    if (open == std::string_view::npos || !text.ends_with(')')) return;
    name = trimmed(text.substr(0, open));
    const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
    const std::size_t comma = inside.rfind(',');
    first = trimmed(inside.substr(0, comma));
    if (comma != std::string_view::npos) second = trimmed(inside.substr(comma + 1));
  }

  std::string_view name;
  std::string_view first;
  std::string_view second;
};

LoggedField decimal_field(const Parameterized& type) {
  const std::uint64_t precision = parse_unsigned(type.first).value_or(0);
  const std::uint64_t scale = parse_unsigned(type.second).value_or(UINT64_MAX);
  if (precision < 1 || precision > 38 || scale > precision) {
    fail<CorruptData>("no decimal has the precision \"{}\" and the scale \"{}\"", type.first,
                      type.second);
  }
  return LoggedField::of({.id = TypeId::Decimal128,
                          .precision = static_cast<std::int32_t>(precision),
                          .scale = static_cast<std::int32_t>(scale)});
}

LoggedField variant_field() {
  LoggedField logged{variant::unshredded_field()};
  for (const Field& part : logged.field.type.children) {
    logged.mapping.children.push_back({.names = {part.name}});
  }
  return logged;
}

std::optional<LoggedField> geospatial_field(const Parameterized& type, const Metadata& properties) {
  const auto edges = std::ranges::find(kEdgeAlgorithms, to_lower(type.second));
  if (!type.second.empty() && edges == kEdgeAlgorithms.end()) return std::nullopt;
  format::LogicalType logical;
  logical.kind =
      type.name == "geometry" ? format::LogicalKind::Geometry : format::LogicalKind::Geography;
  logical.crs = type.first;
  if (!type.second.empty()) logical.edge_algorithm = edges - kEdgeAlgorithms.begin();
  LoggedField geospatial = LoggedField::of({.id = TypeId::Binary});
  geospatial.field.metadata = format::extension_metadata(logical, properties);
  return geospatial;
}

}  // namespace

void LoggedField::add(LoggedField child) {
  field.type.children.push_back(std::move(child.field));
  mapping.children.push_back(std::move(child.mapping));
}

LoggedField LoggedField::list_of(LoggedField element) {
  LoggedField list = of({.id = TypeId::List});
  element.field.name = "element";
  list.add(std::move(element));
  return list;
}

LoggedField LoggedField::map_of(LoggedField key, LoggedField value) {
  key.field.name = "key";
  key.field.nullable = false;
  value.field.name = "value";
  LoggedField entry{Field{"key_value", Type{.id = TypeId::Struct}, false}};
  entry.add(std::move(key));
  entry.add(std::move(value));
  LoggedField map = of({.id = TypeId::Map});
  map.add(std::move(entry));
  return map;
}

std::optional<LoggedField> common_type(std::string_view name, const Metadata& properties) {
  for (const auto& [known, id] : kCommonTypes) {
    if (name == known) return LoggedField::of({.id = id});
  }
  if (name == "variant") return variant_field();
  const Parameterized type(name);
  if (type.name == "decimal") return decimal_field(type);
  if (type.name == "geometry" || type.name == "geography")
    return geospatial_field(type, properties);
  return std::nullopt;
}

LoggedColumns to_columns(LoggedField root, scan::ColumnMapping mapping, const Limits& limits) {
  auto schema = std::make_shared<const Schema>(Schema{std::move(root.field.type.children)});
  check_schema(*schema, limits);
  mapping.columns = std::move(root.mapping.children);
  return {std::move(schema), std::make_shared<const scan::ColumnMapping>(std::move(mapping))};
}

const scan::FieldMapping& mapping_at(const scan::ColumnMapping& mapping,
                                     const sql::FieldPath& path) {
  const scan::FieldMapping* field = &mapping.columns[path[0]];
  for (const std::size_t child : std::span(path).subspan(1)) field = &field->children[child];
  return *field;
}

}  // namespace lamella::internal::table::lake
