#include "arrow/type_traits.h"

namespace lamella {

std::size_t offset_width(TypeId id) {
  switch (id) {
    case TypeId::String:
    case TypeId::Binary:
    case TypeId::List:
    case TypeId::Map: return 4;
    case TypeId::LargeString:
    case TypeId::LargeBinary:
    case TypeId::LargeList: return 8;
    default: return 0;
  }
}

std::size_t slot_width(const Type& type) {
  switch (type.id == TypeId::Dictionary ? type.index : type.id) {
    case TypeId::Int8:
    case TypeId::UInt8: return 1;
    case TypeId::Int16:
    case TypeId::UInt16:
    case TypeId::Float16: return 2;
    case TypeId::Int32:
    case TypeId::UInt32:
    case TypeId::Float32:
    case TypeId::Decimal32:
    case TypeId::Date32:
    case TypeId::Time32: return 4;
    case TypeId::Int64:
    case TypeId::UInt64:
    case TypeId::Float64:
    case TypeId::Decimal64:
    case TypeId::Date64:
    case TypeId::Time64:
    case TypeId::Timestamp:
    case TypeId::Duration: return 8;
    case TypeId::Decimal128:
    case TypeId::StringView:
    case TypeId::BinaryView: return 16;
    case TypeId::Decimal256: return 32;
    case TypeId::FixedBinary: return type.fixed_size;
    default: return 0;
  }
}

std::optional<std::string_view> find_value(const Metadata& metadata, std::string_view key) {
  for (const auto& [name, value] : metadata) {
    if (name == key) return value;
  }
  return std::nullopt;
}

bool is_uuid(const Field& field) {
  const Type& type = value_type(field.type);
  return type.id == TypeId::FixedBinary && type.fixed_size == 16 &&
         find_value(field.metadata, kExtensionNameKey) == kUuidExtension;
}

Metadata metadata_of_values(const Field& field) {
  if (!is_uuid(field)) return {};
  return {{std::string(kExtensionNameKey), std::string(kUuidExtension)},
          {std::string(kExtensionMetadataKey), ""}};
}

}  // namespace lamella
