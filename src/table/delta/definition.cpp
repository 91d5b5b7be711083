#include "table/delta/definition.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "format/widening.h"
#include "table/lake/json_members.h"
#include "table/lake/logged_types.h"

namespace lamella::internal::table::delta {
namespace {

using lake::LoggedField;

constexpr auto kReaderFeatures = std::to_array<std::string_view>(
    {"columnMapping", "deletionVectors", "geospatial", "timestampNtz", "typeWidening",
     "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck", "variantShredding",
     "variantShredding-preview", "variantType", "variantType-preview"});

enum class MappingMode : std::uint8_t { None, Name, Id };

/// Refuses a protocol that is unknown, and returns whether it allows column mapping.
bool check_protocol(const JsonValue& protocol) {
  const std::int64_t version = lake::required_integer(protocol, "minReaderVersion");
  if (version < 1 || version > 3) {
    fail<Unsupported>("the Delta table needs reader version {}, and lamella knows 1 to 3", version);
  }
  bool maps_columns = version == 2;
  for (const JsonValue& feature : lake::optional_items(protocol, "readerFeatures")) {
    if (std::ranges::count(kReaderFeatures, feature.text) == 0) {
      fail<Unsupported>("the Delta table needs the reader feature \"{}\", which lamella lacks",
                        feature.text);
    }
    maps_columns |= feature.text == "columnMapping";
  }
  return maps_columns;
}

MappingMode mapping_mode(const Metadata& configuration) {
  const std::string mode =
      to_lower(find_value(configuration, "delta.columnMapping.mode").value_or("none"));
  if (mode == "none") return MappingMode::None;
  if (mode == "name") return MappingMode::Name;
  if (mode == "id") return MappingMode::Id;
  fail<Unsupported>("the Delta table has the unknown column mapping mode \"{}\"", mode);
}

/// Returns whether the protocol lets a column go from one flat type to the other.
bool is_widening(const Type& from, const Type& to) {
  if (from.id == TypeId::Null) return true;
  if (from.id == TypeId::Date32) return to.id == TypeId::Timestamp && to.timezone.empty();
  const bool is_number = is_integer(from.id) || is_floating(from.id) || is_decimal(from.id);
  return is_number && format::Widening::between(from, to).has_value();
}

class SchemaParser {
 public:
  SchemaParser(MappingMode mode, const Metadata& configuration)
      : mode_(mode), configuration_(configuration) {}

  LoggedField parse_type(const JsonValue& type) const {
    const std::string& name = type.is_string() ? type.text : lake::required_text(type, "type");
    if (name == "struct") return parse_struct(type);
    if (name == "array") return LoggedField::list_of(parse_type(type["elementType"]));
    if (name == "map") {
      return LoggedField::map_of(parse_type(type["keyType"]), parse_type(type["valueType"]));
    }
    if (name == "udt") return parse_type(type["sqlType"]);
    return parse_primitive(name);
  }

 private:
  LoggedField parse_primitive(const std::string& name) const {
    if (name == "void") return LoggedField::of({.id = TypeId::Null});
    if (name == "byte") return LoggedField::of({.id = TypeId::Int8});
    if (name == "short") return LoggedField::of({.id = TypeId::Int16});
    if (name == "integer") return LoggedField::of({.id = TypeId::Int32});
    if (name == "timestamp" || name == "timestamp_ntz") {
      return LoggedField::of({.id = TypeId::Timestamp,
                              .unit = TimeUnit::Micro,
                              .timezone = name == "timestamp" ? "UTC" : ""});
    }
    std::optional<LoggedField> common = lake::common_type(name, configuration_);
    if (!common) fail<Unsupported>("the Delta type \"{}\" is not supported", name);
    return std::move(*common);
  }

  LoggedField parse_struct(const JsonValue& type) const {
    LoggedField parent = LoggedField::of({.id = TypeId::Struct});
    std::set<std::string> physical_names;
    for (const JsonValue& field : lake::required_items(type, "fields")) {
      const std::string& name = lake::required_text(field, "name");
      parent.add(naming_column(name, [&] { return parse_field(name, field); }));
      if (!physical_names.insert(to_lower(parent.mapping.children.back().names[0])).second) {
        fail_in_column(name, CorruptData("another field is stored under the same name"));
      }
    }
    return parent;
  }

  LoggedField parse_field(const std::string& name, const JsonValue& field) const {
    const JsonValue& metadata = field["metadata"];
    for (const JsonValue& change : lake::optional_items(metadata, "delta.typeChanges")) {
      const std::string& from = lake::required_text(change, "fromType");
      const std::string& to = lake::required_text(change, "toType");
      if (is_widening(parse_primitive(from).field.type, parse_primitive(to).field.type)) continue;
      fail<Unsupported>("the change of type from {} to {} is not supported", from, to);
    }
    LoggedField parsed = parse_type(field["type"]);
    parsed.field.name = name;
    parsed.mapping.names = {
        mode_ == MappingMode::None
            ? name
            : lake::required_text(metadata, "delta.columnMapping.physicalName")};
    if (mode_ == MappingMode::Id) {
      parsed.mapping.id = lake::required_id(metadata, "delta.columnMapping.id");
    }
    return parsed;
  }

  MappingMode mode_;
  const Metadata& configuration_;
};

PartitionColumn take_partition_column(const std::string& name, LoggedField& root) {
  const std::vector<Field>& fields = root.field.type.children;
  const auto found = std::ranges::find_if(
      fields, [&](const Field& field) { return equal_without_case(field.name, name); });
  const std::size_t column = found - fields.begin();
  if (found == fields.end() || is_nested(found->type.id) ||
      root.mapping.children[column].names.empty()) {
    fail<CorruptData>("the Delta table cannot be partitioned by \"{}\"", name);
  }
  scan::FieldMapping& mapping = root.mapping.children[column];
  mapping.id = -1 - static_cast<std::int32_t>(column);
  return {column, std::exchange(mapping.names, {})[0]};
}

}  // namespace

Definition Definition::parse(const JsonValue& protocol, const JsonValue& metadata,
                             const Limits& limits) {
  const bool maps_columns = check_protocol(protocol);
  if (const JsonValue& provider = metadata["format"]["provider"];
      !provider.is_null() && !equal_without_case(provider.text, "parquet")) {
    fail<Unsupported>("the Delta table's files have the format \"{}\"", provider.text);
  }
  const Metadata configuration = lake::optional_pairs(metadata, "configuration");
  const MappingMode mode = maps_columns ? mapping_mode(configuration) : MappingMode::None;
  LoggedField root =
      SchemaParser(mode, configuration)
          .parse_type(lake::parse_object(lake::required_text(metadata, "schemaString"),
                                         "the Delta table's schema"));
  if (root.field.type.id != TypeId::Struct) fail<CorruptData>("the schema is not a struct");

  Definition definition;
  for (const JsonValue& name : lake::optional_items(metadata, "partitionColumns")) {
    definition.partitions.push_back(take_partition_column(name.text, root));
  }
  definition.columns = lake::to_columns(
      std::move(root), {.requires_ids = mode == MappingMode::Id, .ignores_case = true}, limits);
  return definition;
}

std::optional<std::size_t> Definition::find_partition(std::string_view key) const {
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (equal_without_case(partitions[i].key, key)) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> Definition::find_partition(const sql::FieldPath& path) const {
  const auto found = std::ranges::find(partitions, path[0], &PartitionColumn::column);
  if (found == partitions.end()) return std::nullopt;
  return found - partitions.begin();
}

std::optional<std::int64_t> first_timed_version(const JsonValue& metadata) {
  const JsonValue& configuration = metadata["configuration"];
  if (!equal_without_case(configuration["delta.enableInCommitTimestamps"].text, "true")) return {};
  return lake::optional_integer(configuration, "delta.inCommitTimestampEnablementVersion")
      .value_or(0);
}

}  // namespace lamella::internal::table::delta
