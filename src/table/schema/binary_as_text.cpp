#include "table/schema/binary_as_text.h"

#include "arrow/type_traits.h"
#include "format/carried_annotation.h"

namespace lamella::internal::table {

void read_binary_as_text(std::vector<Field>& fields) {
  for (Field& field : fields) {
    if (find_value(field.metadata, kExtensionNameKey) ||
        find_value(field.metadata, format::kAnnotationKey)) {
      continue;
    }
    switch (TypeId& id = field.type.id) {
      case TypeId::Binary: id = TypeId::String; break;
      case TypeId::LargeBinary: id = TypeId::LargeString; break;
      case TypeId::BinaryView: id = TypeId::StringView; break;
      default: read_binary_as_text(field.type.children);
    }
  }
}

}  // namespace lamella::internal::table
