#include "sql/sql_type.h"

#include <array>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/secrets.h"
#include "format/carried_annotation.h"
#include "sql/literal.h"
#include "variant/type.h"

namespace lamella::internal::sql {
namespace {

constexpr auto kTypes = std::to_array<std::pair<std::string_view, TypeId>>({
    {"BOOLEAN", TypeId::Boolean},     {"BOOL", TypeId::Boolean},
    {"TINYINT", TypeId::Int8},        {"SMALLINT", TypeId::Int16},
    {"INTEGER", TypeId::Int32},       {"INT", TypeId::Int32},
    {"BIGINT", TypeId::Int64},        {"UTINYINT", TypeId::UInt8},
    {"USMALLINT", TypeId::UInt16},    {"UINTEGER", TypeId::UInt32},
    {"UBIGINT", TypeId::UInt64},      {"FLOAT", TypeId::Float32},
    {"REAL", TypeId::Float32},        {"DOUBLE", TypeId::Float64},
    {"DECIMAL", TypeId::Decimal256},  {"NUMERIC", TypeId::Decimal256},
    {"DATE", TypeId::Date32},         {"TIME", TypeId::Time64},
    {"TIMESTAMP", TypeId::Timestamp}, {"TIMESTAMPTZ", TypeId::Timestamp},
    {"DATETIME", TypeId::Timestamp},  {"TIMESTAMP_NS", TypeId::Timestamp},
    {"VARCHAR", TypeId::String},      {"TEXT", TypeId::String},
    {"STRING", TypeId::String},       {"BLOB", TypeId::Binary},
    {"UUID", TypeId::FixedBinary},    {"JSON", TypeId::String},
    {"VARIANT", TypeId::Struct},
});

std::optional<TypeId> find_type(const Token& token) {
  for (const auto& [name, id] : kTypes) {
    if (token.is(name)) return id;
  }
  return std::nullopt;
}

bool is_zone_clause(const Token& token) { return token.is("WITH") || token.is("WITHOUT"); }

std::int32_t parse_digit_count(TokenStream& tokens, std::int32_t least, std::int32_t most) {
  for (std::int32_t count = least; count <= most; ++count) {
    if (tokens.peek().kind == Token::Kind::Number && tokens.peek().text == std::to_string(count)) {
      tokens.take();
      return count;
    }
  }
  tokens.fail_expecting(fmt::format("a number from {} to {}", least, most));
}

void parse_precision_and_scale(TokenStream& tokens, Type& type) {
  if (!tokens.accept("(")) {
    type.precision = 18;
    type.scale = 3;
    return;
  }
  type.precision = parse_digit_count(tokens, 1, 76);
  if (tokens.accept(",")) type.scale = parse_digit_count(tokens, 0, type.precision);
  tokens.expect(")");
}

}  // namespace

Field parse_type(TokenStream& tokens) {
  if (tokens.peek().kind != Token::Kind::Word) tokens.fail_expecting("a type");
  const std::optional<TypeId> id = find_type(tokens.peek());
  if (!id) tokens.refuse("the type " + clipped(to_upper(tokens.peek().text)));
  const Token& name = tokens.take();

  if (*id == TypeId::Struct) return variant::unshredded_field();
  Field field{.type = {.id = *id}};
  if (name.is("JSON")) field.metadata.emplace_back(format::kAnnotationKey, format::kComputedJson);
  if (*id == TypeId::Timestamp || *id == TypeId::Time64) {
    field.type.unit = name.is("TIMESTAMP_NS") ? TimeUnit::Nano : TimeUnit::Micro;
  }
  if (name.is("TIMESTAMPTZ")) field.type.timezone = "UTC";
  if (*id == TypeId::Float64) {
    tokens.accept("PRECISION");
  } else if (*id == TypeId::Decimal256) {
    parse_precision_and_scale(tokens, field.type);
    if (field.type.precision <= 38) field.type.id = TypeId::Decimal128;
  } else if (*id == TypeId::FixedBinary) {
    field.type.fixed_size = 16;
    field.metadata.emplace_back(kExtensionNameKey, kUuidExtension);
  } else if (*id == TypeId::Timestamp && is_zone_clause(tokens.peek())) {
    if (tokens.take().is("WITH")) field.type.timezone = "UTC";
    tokens.expect("TIME");
    tokens.expect("ZONE");
  }
  return field;
}

std::string type_text(const Field& field) {
  const Type& type = field.type;
  if (format::is_json(field)) return "JSON";
  if (type.id == TypeId::Struct && !variant::is_variant(field)) return to_string(type);
  if (is_decimal(type.id)) return fmt::format("DECIMAL({}, {})", type.precision, type.scale);
  if (!type.timezone.empty()) return "TIMESTAMPTZ";
  if (type.id == TypeId::Timestamp && type.unit == TimeUnit::Nano) return "TIMESTAMP_NS";
  for (const auto& [name, id] : kTypes) {
    if (id == type.id) return std::string(name);
  }
  return to_string(type);
}

bool at_typed_literal(const TokenStream& tokens) {
  const Token& type = tokens.peek();
  if (type.is("TIMESTAMP") && is_zone_clause(tokens.peek(1))) return true;
  return find_type(type) && tokens.peek(1).kind == Token::Kind::String;
}

}  // namespace lamella::internal::sql
