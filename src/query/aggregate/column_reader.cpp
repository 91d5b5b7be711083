#include "query/aggregate/column_reader.h"

#include <memory>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/change_layout.h"
#include "arrow/type_traits.h"
#include "expr/vector/arrays.h"

namespace lamella::internal::query::aggregate {

Mask Block::rows_where(std::size_t position) const {
  const Vector condition = expr::to_vector(input(position));
  return condition.valid.is_empty() ? condition.valid : condition.valid & condition.truth;
}

Vector ColumnReader::read(const Block& block) {
  const Array array = block.input(column_.input);
  Vector vector{.valid = expr::validity(array)};
  if (column_.filter) vector.valid &= block.rows_where(*column_.filter);
  if (column_.form == Form::None) return vector;
  if (array.type().id != TypeId::Dictionary) {
    vector.values = convert(array, column_.form, column_.width);
    return vector;
  }
  const Array& entries = array.data().children[0];
  if (!entries_ || &entries_->data() != &entries.data()) {
    entries_ = entries;
    coded_rows_ = 0;
    converted_entries_ = {};
  }
  coded_rows_ += array.size();
  if (converted_entries_.data() == nullptr) {
    if (is_view(entries.type().id) && 4 * coded_rows_ < entries.size()) {
      const Array strings = look_up_entries(array);
      const Buffer texts = convert(strings, column_.form, column_.width);
      vector.values = {std::make_shared<std::pair<Array, Buffer>>(strings, texts), texts.bytes()};
      return vector;
    }
    converted_entries_ = convert(entries, column_.form, column_.width);
  }
  vector.values = converted_entries_;
  vector.entry_count = entries.size();
  vector.codes = expr::codes_of(array, vector.valid, entries.size());
  return vector;
}

}  // namespace lamella::internal::query::aggregate
