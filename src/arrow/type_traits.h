// Families of types, and their widths.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lamella/type.h"

namespace lamella {

constexpr bool is_signed_integer(TypeId id) { return id >= TypeId::Int8 && id <= TypeId::Int64; }
constexpr bool is_unsigned_integer(TypeId id) {
  return id >= TypeId::UInt8 && id <= TypeId::UInt64;
}
constexpr bool is_integer(TypeId id) { return is_signed_integer(id) || is_unsigned_integer(id); }
constexpr bool is_floating(TypeId id) { return id >= TypeId::Float16 && id <= TypeId::Float64; }
constexpr bool is_decimal(TypeId id) { return id >= TypeId::Decimal32 && id <= TypeId::Decimal256; }
constexpr bool is_text(TypeId id) { return id >= TypeId::String && id <= TypeId::StringView; }
/// Returns whether the type is text or binary of varying length, in any of the three layouts.
constexpr bool is_string_like(TypeId id) {
  return id >= TypeId::String && id <= TypeId::BinaryView;
}
constexpr bool is_view(TypeId id) { return id == TypeId::StringView || id == TypeId::BinaryView; }
/// Returns whether the type is a list of any layout, or a map.
constexpr bool is_list_like(TypeId id) {
  return (id >= TypeId::List && id <= TypeId::FixedList) || id == TypeId::Map;
}
constexpr bool is_nested(TypeId id) { return is_list_like(id) || id == TypeId::Struct; }

/// What is the same for all types of one TypeId.
struct TypeFacts {
  const char* name;
  /// The format string of Arrow's C interface, or the part of it before the parameters.
  const char* format;
  std::uint8_t slot_width = 0;
  std::uint8_t offset_width = 0;
};

/// Indexed by TypeId.
extern const std::array<TypeFacts, static_cast<std::size_t>(TypeId::Dictionary) + 1> kTypeFacts;

inline const TypeFacts& facts_of(TypeId id) { return kTypeFacts[static_cast<std::size_t>(id)]; }

/// Returns the bytes of each offset of a string, binary, list or map type, or 0 if it has none.
inline std::size_t offset_width(TypeId id) { return facts_of(id).offset_width; }

/// Returns the bytes of each value, view or dictionary index of an array, or 0 if it has none.
inline std::size_t slot_width(const Type& type) {
  if (type.id == TypeId::FixedBinary) return type.fixed_size;
  return facts_of(type.id == TypeId::Dictionary ? type.index : type.id).slot_width;
}

/// Returns the most digits that a decimal type can hold.
inline std::int32_t max_precision(TypeId decimal) {
  return std::array{9, 18, 38, 76}[static_cast<int>(decimal) - static_cast<int>(TypeId::Decimal32)];
}

/// Returns whether the children suit the type, which is no dictionary. A list has one child, a map
/// has one struct of key and value, and a flat type has none.
bool has_fitting_children(const Type& type);

/// Returns the type of a dictionary's values, or else the type itself.
inline const Type& value_type(const Type& type) {
  return type.id == TypeId::Dictionary ? type.children[0].type : type;  // NOLINT(*-const-ref-*)
}

/// Returns the fields that users see under a nested type. Those of a map are its key and value.
inline const std::vector<Field>& shown_children(const Type& type) {
  return type.id == TypeId::Map ? type.children[0].type.children : type.children;
}

constexpr std::int64_t ticks_per_second(TimeUnit unit) {
  switch (unit) {
    case TimeUnit::Second: return 1;
    case TimeUnit::Milli: return 1'000;
    case TimeUnit::Micro: return 1'000'000;
    case TimeUnit::Nano: break;
  }
  return 1'000'000'000;
}

inline constexpr std::string_view kExtensionNameKey = "ARROW:extension:name";
inline constexpr std::string_view kExtensionMetadataKey = "ARROW:extension:metadata";
inline constexpr std::string_view kUuidExtension = "arrow.uuid";
inline constexpr std::string_view kWkbExtension = "geoarrow.wkb";
inline constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

std::optional<std::string_view> find_value(const Metadata& metadata, std::string_view key);

/// Removes every pair that has this key, and returns whether there was one.
bool erase_key(Metadata& metadata, std::string_view key);

bool is_uuid(const Field& field);
/// Returns whether the field holds geometries or geographies, as WKB.
bool is_geometry(const Field& field);
/// Returns the metadata that a value taken from the field keeps, which says only that it is a UUID
/// or a geometry.
Metadata metadata_of_values(const Field& field);

}  // namespace lamella
