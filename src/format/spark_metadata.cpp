// Spark stores intervals as integers and user-defined types, such as vectors, as structs. Only its
// own schema tells those from plain columns, and CHAR and VARCHAR from strings.
#include "format/spark_metadata.h"

#include <fmt/core.h>

#include <algorithm>

#include "arrow/type_traits.h"
#include "format/leaf_type.h"

namespace lamella::internal::format {
namespace {

JsonValue spark_field(std::string_view name, JsonValue type) {
  JsonValue field = JsonValue::object();
  field.set("name", JsonValue::string(name));
  field.set("type", std::move(type));
  field.set("nullable", {.text = "true"});
  field.set("metadata", JsonValue::object());
  return field;
}

std::optional<std::string> flat_spark_type(const Type& type) {
  if (is_string_like(type.id)) return is_text(type.id) ? "string" : "binary";
  if (is_decimal(type.id) && type.precision <= 38) {
    return fmt::format("decimal({},{})", type.precision, type.scale);
  }
  switch (type.id) {
    case TypeId::Boolean: return "boolean";
    case TypeId::Int8: return "byte";
    case TypeId::Int16: return "short";
    case TypeId::Int32: return "integer";
    case TypeId::Int64: return "long";
    case TypeId::Float32: return "float";
    case TypeId::Float64: return "double";
    case TypeId::Date32: return "date";
    case TypeId::Timestamp: return type.timezone.empty() ? "timestamp_ntz" : "timestamp";
    default: return std::nullopt;
  }
}

/// Returns the type by which Spark reads such a column, if it has one.
std::optional<JsonValue> spark_type(const Type& type) {
  if (!is_nested(type.id)) {
    const std::optional<std::string> name = flat_spark_type(value_type(type));
    return name ? std::optional(JsonValue::string(*name)) : std::nullopt;
  }
  const bool is_map = type.id == TypeId::Map;
  if (is_list_like(type.id) && type.children.size() != 1) return std::nullopt;
  JsonValue fields = JsonValue::array();
  for (const Field& child : shown_children(type)) {
    std::optional<JsonValue> inner = spark_type(child.type);
    if (!inner || find_value(child.metadata, kExtensionNameKey)) return std::nullopt;
    fields.items.push_back(spark_field(child.name, std::move(*inner)));
  }
  JsonValue nested = JsonValue::object();
  nested.set("type", JsonValue::string(is_map                  ? "map"
                                       : is_list_like(type.id) ? "array"
                                                               : "struct"));
  if (type.id == TypeId::Struct) {
    nested.set("fields", std::move(fields));
    return nested;
  }
  if (fields.items.size() != (is_map ? 2U : 1U)) return std::nullopt;
  if (is_map) nested.set("keyType", fields.items.front()["type"]);
  nested.set(is_map ? "valueType" : "elementType", fields.items.back()["type"]);
  nested.set(is_map ? "valueContainsNull" : "containsNull", {.text = "true"});
  return nested;
}

/// Whether values of the `described` type are stored as those of the `plain` one are.
bool is_stored_like(const JsonValue& described, const JsonValue& plain) {
  if (described.is_null() || plain.is_null()) return described.is_null() && plain.is_null();
  if (described["type"].text == "udt") return is_stored_like(described["sqlType"], plain);
  if (described.is_string()) {
    const std::string& name = described.text;
    if (name.starts_with("interval ")) {
      return plain.text == (name.ends_with("year") || name.ends_with("month") ? "integer" : "long");
    }
    // INT96 is read without a time zone.
    if (name == "timestamp") return plain.text.starts_with(name);
    if (name == "variant") return plain["type"].text == "struct";
    if (name.starts_with("geometry(") || name.starts_with("geography("))
      return plain.text == "binary";
    return name == plain.text;
  }
  const auto is_same_field = [](const JsonValue& a, const JsonValue& b) {
    return a["name"] == b["name"] && is_stored_like(a["type"], b["type"]);
  };
  const auto is_same_part = [&](std::string_view part) {
    return is_stored_like(described[part], plain[part]);
  };
  return described["type"] == plain["type"] && is_same_part("elementType") &&
         is_same_part("keyType") && is_same_part("valueType") &&
         std::ranges::equal(described["fields"].items, plain["fields"].items, is_same_field);
}

bool says_more_than_parquet(const JsonValue& described) {
  if (described.key == "name") return false;
  if (described.key == "metadata") return !described.items.empty();
  return described.text == "udt" || described.text.starts_with("interval ") ||
         std::ranges::any_of(described.items, says_more_than_parquet);
}

void tag_variants(const JsonValue& described, Field& field) {
  std::vector<Field>& children = field.type.children;
  if (described.is_string()) {
    if (described.text != "variant" || field.type.id != TypeId::Struct ||
        find_value(field.metadata, kExtensionNameKey)) {
      return;
    }
    const Metadata extension = extension_metadata({.kind = LogicalKind::Variant}, {});
    field.metadata.insert(field.metadata.end(), extension.begin(), extension.end());
  } else if (field.type.id == TypeId::Struct) {
    const std::vector<JsonValue>& fields = described["fields"].items;
    for (std::size_t i = 0; i < std::min(fields.size(), children.size()); ++i) {
      if (fields[i]["name"].text == children[i].name) tag_variants(fields[i]["type"], children[i]);
    }
  } else if (field.type.id == TypeId::Map) {
    tag_variants(described["valueType"], children[0].type.children[1]);
  } else if (is_list_like(field.type.id)) {
    tag_variants(described["elementType"], children[0]);
  }
}

}  // namespace

void tag_spark_variants(Schema& schema) {
  const std::string_view text = find_value(schema.metadata, kSparkSchemaKey).value_or("");
  if (text.find(R"("variant")") == std::string_view::npos) return;
  Field root{.type = Type{.id = TypeId::Struct, .children = std::move(schema.fields)}};
  tag_variants(JsonValue::parse_object(text).value_or(JsonValue()), root);
  schema.fields = std::move(root.type.children);
}

bool fit_spark_schema(std::span<const DerivedColumn> columns, JsonValue& schema) {
  std::map<std::string_view, const JsonValue*> described;
  for (const JsonValue& field : schema["fields"].items) described[field["name"].text] = &field;
  JsonValue fields = JsonValue::array();
  for (const DerivedColumn& column : columns) {
    if (column.type == nullptr) continue;
    std::optional<JsonValue> plain = spark_type(*column.type);
    if (!plain) return false;
    const auto old = column.source ? described.find(*column.source) : described.end();
    if (old != described.end() && is_stored_like((*old->second)["type"], *plain)) {
      fields.items.emplace_back(*old->second).set("name", JsonValue::string(column.name));
    } else {
      fields.items.push_back(spark_field(column.name, std::move(*plain)));
    }
  }
  schema.set("fields", std::move(fields));
  return says_more_than_parquet(schema);
}

Metadata spark_schema_pairs(const Metadata& metadata) {
  const std::optional<std::string_view> schema = find_value(metadata, kSparkSchemaKey);
  if (!schema || !JsonValue::parse_object(*schema)) return {};
  // Readers tell the calendar by the version. This one was the first to be wholly Gregorian.
  return {{"org.apache.spark.version", "3.1.0"},
          {std::string(kSparkSchemaKey), std::string(*schema)}};
}

}  // namespace lamella::internal::format
