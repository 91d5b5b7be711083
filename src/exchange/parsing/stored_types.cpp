#include "exchange/parsing/stored_types.h"

#include "arrow/type_traits.h"
#include "exchange/parsing/numerals.h"
#include "variant/type.h"

namespace lamella::internal::exchange {

StoredTypes types_by_name(std::span<const Field> fields) {
  StoredTypes types;
  for (const Field& field : fields) {
    if (field.type.id != TypeId::Null) types.emplace(field.name, field.type);
  }
  return types;
}

const Type* find_type(const StoredTypes& types, std::string_view name) {
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

bool is_variant_type(const Type& type) {
  return type.id == TypeId::Struct && type == *variant::unshredded_type();
}

std::optional<Type> parsed_type(const Type& stored) {
  const Type& type = value_type(stored);
  if (is_text(type.id)) return Type{.id = TypeId::String};
  if (is_integer(type.id) || is_variant_type(type)) return type;
  if (is_decimal(type.id) && type.precision <= Numeral::kMaxDecimalDigits) {
    return Type{.id = TypeId::Decimal128, .precision = type.precision, .scale = type.scale};
  }
  switch (type.id) {
    case TypeId::Date32:
    case TypeId::Date64: return Type{.id = TypeId::Date32};
    case TypeId::Boolean:
    case TypeId::Float32:
    case TypeId::Float64:
    case TypeId::Time32:
    case TypeId::Time64:
    case TypeId::Timestamp: return type;
    default: return {};
  }
}

}  // namespace lamella::internal::exchange
