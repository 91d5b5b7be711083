#include "format/covering.h"

#include <algorithm>

#include "format/geo_metadata.h"
#include "format/json_pair.h"

namespace lamella::internal::format {
namespace {

std::optional<std::size_t> position_of_only(const std::vector<Field>& fields,
                                            std::string_view name) {
  if (std::ranges::count(fields, name, &Field::name) != 1) return std::nullopt;
  return std::ranges::find(fields, name, &Field::name) - fields.begin();
}

}  // namespace

std::optional<Covering> find_covering(const Schema& schema, std::string_view geometry) {
  constexpr std::array kBounds = {"xmin", "ymin", "xmax", "ymax"};
  const JsonValue geo = json_at(schema.metadata, kGeoKey);
  const JsonValue& described = geo["columns"][geometry];
  if (!position_of_only(schema.fields, geometry)) return std::nullopt;
  Covering covering;
  for (std::size_t i = 0; i < kBounds.size(); ++i) {
    const std::vector<JsonValue>& path = described["covering"]["bbox"][kBounds[i]].items;
    const auto column =
        path.size() == 2 ? position_of_only(schema.fields, path[0].text) : std::nullopt;
    if (!column || (i > 0 && column != covering.column)) return std::nullopt;
    const Type& type = schema.fields[*column].type;
    const auto member = position_of_only(type.children, path[1].text);
    if (type.id != TypeId::Struct || !member) return std::nullopt;
    const TypeId id = type.children[*member].type.id;
    if (id != TypeId::Float32 && id != TypeId::Float64) return std::nullopt;
    covering.column = *column;
    covering.members[i] = *member;
  }
  const std::vector<JsonValue>& types = described["geometry_types"].items;
  covering.is_of_points = !types.empty() && std::ranges::all_of(types, [](const JsonValue& type) {
    return type.text.starts_with("Point");
  });
  return covering;
}

}  // namespace lamella::internal::format
