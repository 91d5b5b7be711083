#include "arrow/distinct_values.h"

#include "arrow/splice.h"
#include "arrow/type_traits.h"
#include "base/fail.h"

namespace lamella {
namespace {

void spell_count(std::size_t count, std::string& out) {
  out.append(reinterpret_cast<const char*>(&count), sizeof(count));
}

/// Appends bytes that no other value of the array's type gives or starts with.
void spell(const Array& array, std::size_t row, std::string& out) {
  const ArrayData& data = array.data();
  const TypeId id = data.type->id;
  out += array.is_null(row) ? '\0' : '\1';
  if (array.is_null(row)) return;
  if (id == TypeId::Boolean) {
    out += array.boolean(row) ? '\1' : '\0';
  } else if (id == TypeId::Dictionary) {
    spell(data.children[0], array.dictionary_index(row), out);
  } else if (id == TypeId::Struct) {
    for (const Array& child : data.children) spell(child, data.offset + row, out);
  } else if (is_list_like(id)) {
    const auto [first, end] = array.elements(row);
    spell_count(end - first, out);
    for (std::size_t element = first; element < end; ++element) {
      spell(data.children[0], element, out);
    }
  } else {
    spell_count(array.bytes(row).size(), out);
    out += array.bytes(row);
  }
}

}  // namespace

template <class Number>
void DistinctValues::add_rows(Nulls nulls, std::uint32_t* numbers, Number number_of) {
  const ArrayData& data = arrays_.back().data();
  const auto position = static_cast<std::uint32_t>(arrays_.size() - 1);
  for (std::uint32_t row = 0; row < data.length; ++row) {
    if (is_valid_slot(data, data.offset + row)) {
      numbers[row] = number_of(row);
    } else if (nulls == Nulls::AreAValue) {
      if (!null_number_) null_number_ = table_.skip_number();
      numbers[row] = *null_number_;
    } else {
      numbers[row] = 0;
    }
    if (table_.size() > first_rows_.size()) first_rows_.push_back({position, row});
  }
}

std::uint32_t DistinctValues::number_by_spelling(const Array& array, std::size_t row) {
  spell(array, row, spellings_.emplace_back());
  const std::uint32_t number = table_.insert(spellings_.back());
  if (number < first_rows_.size()) spellings_.pop_back();
  return number;
}

void DistinctValues::add(const Array& array, Nulls nulls, std::uint32_t* numbers) {
  if (table_.size() + array.size() > INT32_MAX) {
    fail<ArrayTooLarge>("{} values are too many for one dictionary", table_.size() + array.size());
  }
  arrays_.push_back(array);
  const ArrayData& data = array.data();
  const TypeId id = data.type->id;
  const std::size_t width = slot_width(*data.type);
  if (is_string_like(id)) {
    add_rows(nulls, numbers, [&](std::size_t row) { return table_.insert(array.bytes(row)); });
  } else if (width != 0 && id != TypeId::Dictionary) {
    const char* slots = data.values.as<char>() + (data.offset * width);
    add_rows(nulls, numbers,
             [&](std::size_t row) { return table_.insert({slots + (row * width), width}); });
  } else {
    add_rows(nulls, numbers, [&](std::size_t row) { return number_by_spelling(array, row); });
  }
}

}  // namespace lamella
