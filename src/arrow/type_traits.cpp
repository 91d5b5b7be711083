#include "arrow/type_traits.h"

namespace lamella {

constinit decltype(kTypeFacts) kTypeFacts = std::to_array<TypeFacts>({
    {"null", "n"},
    {"bool", "b"},
    {"int8", "c", 1},
    {"int16", "s", 2},
    {"int32", "i", 4},
    {"int64", "l", 8},
    {"uint8", "C", 1},
    {"uint16", "S", 2},
    {"uint32", "I", 4},
    {"uint64", "L", 8},
    {"halffloat", "e", 2},
    {"float", "f", 4},
    {"double", "g", 8},
    {"decimal32", "d:", 4},
    {"decimal64", "d:", 8},
    {"decimal128", "d:", 16},
    {"decimal256", "d:", 32},
    {"date32[day]", "tdD", 4},
    {"date64[ms]", "tdm", 8},
    {"time32", "tt", 4},
    {"time64", "tt", 8},
    {"timestamp", "ts", 8},
    {"duration", "tD", 8},
    {"string", "u", 0, 4},
    {"large_string", "U", 0, 8},
    {"string_view", "vu", 16},
    {"binary", "z", 0, 4},
    {"large_binary", "Z", 0, 8},
    {"binary_view", "vz", 16},
    {"fixed_size_binary", "w:"},
    {"list", "+l", 0, 4},
    {"large_list", "+L", 0, 8},
    {"fixed_size_list", "+w:"},
    {"struct", "+s"},
    {"map", "+m", 0, 4},
    {"dictionary", ""},
});

bool has_fitting_children(const Type& type) {
  if (type.id == TypeId::Struct) return true;
  if (type.children.size() != (is_list_like(type.id) ? 1U : 0U)) return false;
  if (type.id != TypeId::Map) return true;
  const Type& entry = type.children[0].type;
  return entry.id == TypeId::Struct && entry.children.size() == 2;
}

std::optional<std::string_view> find_value(const Metadata& metadata, std::string_view key) {
  for (const auto& [name, value] : metadata) {
    if (name == key) return value;
  }
  return std::nullopt;
}

bool erase_key(Metadata& metadata, std::string_view key) {
  return std::erase_if(metadata, [&](const auto& pair) { return pair.first == key; }) != 0;
}

bool is_uuid(const Field& field) {
  const Type& type = value_type(field.type);
  return type.id == TypeId::FixedBinary && type.fixed_size == 16 &&
         find_value(field.metadata, kExtensionNameKey) == kUuidExtension;
}

bool is_geometry(const Field& field) {
  const TypeId id = value_type(field.type).id;
  return is_string_like(id) && !is_text(id) &&
         find_value(field.metadata, kExtensionNameKey) == kWkbExtension;
}

Metadata metadata_of_values(const Field& field) {
  if (is_geometry(field)) {
    Metadata kept = field.metadata;
    std::erase_if(kept, [](const auto& pair) {
      return pair.first != kExtensionNameKey && pair.first != kExtensionMetadataKey;
    });
    return kept;
  }
  if (!is_uuid(field)) return {};
  return {{std::string(kExtensionNameKey), std::string(kUuidExtension)},
          {std::string(kExtensionMetadataKey), ""}};
}

}  // namespace lamella
