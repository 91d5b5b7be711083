#include "sort/sort_key.h"

#include "arrow/type_traits.h"
#include "base/fail.h"

namespace lamella {

void check_sort_keys(const Schema& schema, std::span<const SortKey> keys) {
  for (const SortKey& key : keys) {
    const Field& field = schema.fields[key.column];
    if (is_nested(value_type(field.type).id)) {
      fail<Unsupported>("cannot sort by \"{}\", which is {}", field.name, to_string(field.type));
    }
  }
}

}  // namespace lamella
