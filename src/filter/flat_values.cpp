#include "filter/flat_values.h"

#include "arrow/array_data.h"
#include "arrow/change_layout.h"
#include "kernels/bitmap.h"

namespace lamella::internal::filter {

std::vector<std::uint64_t> valid_rows(const Array& array) {
  std::vector<std::uint64_t> valid(kernels::words_for(array.size()));
  if (array.null_count() == array.size() || array.type().id == TypeId::Null) return valid;
  const ArrayData& data = array.data();
  if (data.type->id == TypeId::Dictionary && data.children[0].null_count() != 0) {
    for (std::size_t row = 0; row < data.length; ++row) {
      if (array.is_null(row) || data.children[0].is_null(array.dictionary_index(row))) continue;
      kernels::set_bit(valid.data(), row);
    }
  } else if (data.null_count == 0) {
    kernels::append_bits(valid.data(), 0, true, data.length);
  } else {
    kernels::append_bits(valid.data(), 0, data.validity.data(), data.offset, data.length);
  }
  return valid;
}

FlatValues::FlatValues(const Array& array, bool as_views) : count_(array.size()) {
  if (as_views || is_string_like(value_type(array.type()).id)) {
    make_views(array);
  } else {
    copy_fixed_width(array);
  }
}

void FlatValues::copy_fixed_width(const Array& array) {
  const ArrayData& data = array.data();
  if (data.type->id == TypeId::Dictionary) return copy_fixed_width(look_up_entries(array));
  if (data.type->id == TypeId::Boolean) {
    std::uint8_t* out = values_.extend(count_);
    for (std::size_t row = 0; row < count_; ++row) {
      out[row] = !array.is_null(row) && array.boolean(row) ? 1 : 0;
    }
    return;
  }
  const std::size_t width = working_width(*data.type);
  values_.append(data.values.bytes().subspan(data.offset * width, count_ * width));
}

// A heap for each string suits every layout, however large its buffers.
void FlatValues::make_views(const Array& array) {
  auto* views = values_.extend<StringView>(count_);
  heaps_.resize(count_);
  for (std::size_t row = 0; row < count_; ++row) {
    const std::string_view text = array.bytes(row);
    heaps_[row] = bytes_of(text).data();
    views[row] = StringView::of(text, row, 0);
  }
}

}  // namespace lamella::internal::filter
