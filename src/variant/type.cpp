#include "variant/type.h"

#include <algorithm>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/immortal.h"
#include "format/leaf_type.h"

namespace lamella::internal::variant {
namespace {

constexpr std::int32_t kUuidBytes = 16;

bool is_binary(const Type& type) {
  return is_string_like(value_type(type).id) && !is_text(value_type(type).id);
}

Type group_type(const Field& group, bool is_root = false);

Type typed_type(const Field& typed) {
  Type type = value_type(typed.type);
  if (type.id == TypeId::Null) return type;
  if (is_nested(type.id) && type.id != TypeId::Map) {
    if (type.id != TypeId::Struct) type = {.id = TypeId::List, .children = type.children};
    for (Field& group : type.children) group = {group.name, group_type(group)};
    return type;
  }
  const std::optional<Kind> kind = kind_of(type);
  if (!kind || (kind == Kind::Uuid && !is_uuid(typed))) {
    fail<Unsupported>("a Variant cannot be shredded as {}", to_string(type));
  }
  Type leaf = leaf_for(*kind, type.scale).type;
  leaf.precision = type.precision;
  return leaf;
}

Type group_type(const Field& group, bool is_root) {
  Type type = group.type;
  if (type.id != TypeId::Struct || type.children.empty()) {
    fail<Unsupported>(
        "the part \"{}\" of a shredded Variant is {}, not a group of value and "
        "typed_value",
        group.name, to_string(type));
  }
  for (Field& field : type.children) {
    const bool is_encoded = field.name == kValueName || (is_root && field.name == kMetadataName);
    if (is_encoded ? !is_binary(field.type) : field.name != kTypedName) {
      fail<Unsupported>("a Variant cannot have the field \"{}\" of {}", field.name,
                        to_string(field.type));
    }
    field = {field.name, is_encoded ? Type{.id = TypeId::Binary} : typed_type(field)};
  }
  return type;
}

std::optional<Kind> kind_of_timestamp(const Type& type) {
  const bool is_local = type.timezone.empty();
  if (type.unit == TimeUnit::Micro) return is_local ? Kind::LocalTimestamp : Kind::Timestamp;
  if (type.unit != TimeUnit::Nano) return std::nullopt;
  return is_local ? Kind::LocalTimestampNanos : Kind::TimestampNanos;
}

Type type_of_kind(Kind kind, std::int32_t scale) {
  const auto decimal = [&](std::int32_t digits) {
    return Type{.id = TypeId::Decimal128, .precision = std::max(digits, scale), .scale = scale};
  };
  const auto timestamp = [](TimeUnit unit, const char* zone) {
    return Type{.id = TypeId::Timestamp, .unit = unit, .timezone = zone};
  };
  switch (kind) {
    case Kind::True:
    case Kind::False: return {.id = TypeId::Boolean};
    case Kind::Int8: return {.id = TypeId::Int8};
    case Kind::Int16: return {.id = TypeId::Int16};
    case Kind::Int32: return {.id = TypeId::Int32};
    case Kind::Int64: return {.id = TypeId::Int64};
    case Kind::Float: return {.id = TypeId::Float32};
    case Kind::Double: return {.id = TypeId::Float64};
    case Kind::Decimal4: return decimal(max_precision(TypeId::Decimal32));
    case Kind::Decimal8: return decimal(max_precision(TypeId::Decimal64));
    case Kind::Decimal16: return decimal(max_precision(TypeId::Decimal128));
    case Kind::Date: return {.id = TypeId::Date32};
    case Kind::Time: return {.id = TypeId::Time64, .unit = TimeUnit::Micro};
    case Kind::Timestamp: return timestamp(TimeUnit::Micro, "UTC");
    case Kind::LocalTimestamp: return timestamp(TimeUnit::Micro, "");
    case Kind::TimestampNanos: return timestamp(TimeUnit::Nano, "UTC");
    case Kind::LocalTimestampNanos: return timestamp(TimeUnit::Nano, "");
    case Kind::Binary: return {.id = TypeId::Binary};
    case Kind::String: return {.id = TypeId::String};
    case Kind::Uuid: return {.id = TypeId::FixedBinary, .fixed_size = kUuidBytes};
    default: return {};
  }
}

}  // namespace

const std::shared_ptr<const Type>& unshredded_type() {
  static const auto& kType = immortal(std::make_shared<const Type>(
      Type{.id = TypeId::Struct,
           .children = {Field{kMetadataName, Type{.id = TypeId::Binary}, false},
                        Field{kValueName, Type{.id = TypeId::Binary}, false}}}));
  return kType;
}

Field unshredded_field() {
  return {.type = *unshredded_type(),
          .metadata = format::extension_metadata({.kind = format::LogicalKind::Variant}, {})};
}

bool has_variant_fields(const Type& type) {
  const auto has = [&](const char* name) {
    return std::ranges::count(type.children, name, &Field::name) == 1;
  };
  return type.id == TypeId::Struct && has(kMetadataName) && (has(kValueName) || has(kTypedName));
}

bool is_variant(const Field& field) {
  return field.type.id == TypeId::Struct &&
         find_value(field.metadata, kExtensionNameKey) == format::kVariantExtension &&
         has_variant_fields(field.type);
}

bool holds_variant(const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [](const Field& field) {
    return is_variant(field) || holds_variant(field.type.children);
  });
}

void hide_shredding(std::vector<Field>& fields) {
  for (Field& field : fields) {
    if (is_variant(field)) {
      field.type = *unshredded_type();
    } else {
      hide_shredding(field.type.children);
    }
  }
}

std::optional<std::size_t> find_child(const Type& type, std::string_view name) {
  const auto found = std::ranges::find(type.children, name, &Field::name);
  if (type.id != TypeId::Struct || found == type.children.end()) return std::nullopt;
  return found - type.children.begin();
}

Type storage_type(const Type& stored) {
  if (!has_variant_fields(stored)) fail<Unsupported>("{} is not a Variant", to_string(stored));
  return group_type({.type = stored}, true);
}

std::optional<Kind> kind_of(const Type& leaf) {
  if (is_string_like(leaf.id)) return is_text(leaf.id) ? Kind::String : Kind::Binary;
  if (lamella::is_decimal(leaf.id)) {
    if (leaf.scale < 0 || leaf.scale > leaf.precision) return std::nullopt;
    if (leaf.precision <= max_precision(TypeId::Decimal32)) return Kind::Decimal4;
    if (leaf.precision <= max_precision(TypeId::Decimal64)) return Kind::Decimal8;
    if (leaf.precision <= max_precision(TypeId::Decimal128)) return Kind::Decimal16;
  }
  switch (leaf.id) {
    case TypeId::Boolean: return Kind::True;
    case TypeId::Int8: return Kind::Int8;
    case TypeId::Int16: return Kind::Int16;
    case TypeId::Int32: return Kind::Int32;
    case TypeId::Int64: return Kind::Int64;
    case TypeId::Float32: return Kind::Float;
    case TypeId::Float64: return Kind::Double;
    case TypeId::Date32: return Kind::Date;
    case TypeId::Timestamp: return kind_of_timestamp(leaf);
    case TypeId::Time64:
      return leaf.unit == TimeUnit::Micro ? std::optional(Kind::Time) : std::nullopt;
    case TypeId::FixedBinary:
      return leaf.fixed_size == kUuidBytes ? std::optional(Kind::Uuid) : std::nullopt;
    default: return std::nullopt;
  }
}

Field leaf_for(Kind kind, std::int32_t scale) {
  Field leaf{.type = type_of_kind(kind, scale)};
  if (kind == Kind::Uuid) {
    leaf.metadata = format::extension_metadata({.kind = format::LogicalKind::Uuid}, {});
  }
  return leaf;
}

}  // namespace lamella::internal::variant
