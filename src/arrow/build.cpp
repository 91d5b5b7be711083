#include "lamella/build.h"

#include <algorithm>

#include "arrow/array_data.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "kernels/text.h"

namespace lamella {
namespace {

template <class Test>
Buffer bitmap_of(std::size_t count, Test is_set) {
  std::vector<std::uint8_t> bits(divide_up(count, 8));
  for (std::size_t i = 0; i < count; ++i) bits[i / 8] |= (is_set(i) ? 1 : 0) << (i % 8);
  return Buffer::copy_of(bits);
}

/// An array that lacks all but its type, length and validity.
ArrayData start_array(Type type, std::size_t length, const std::vector<bool>& valid) {
  if (!valid.empty() && valid.size() != length) {
    fail<InvalidArgument>("{} rows cannot have {} validity flags", length, valid.size());
  }
  ArrayData data{.type = std::make_shared<const Type>(std::move(type)), .length = length};
  data.null_count = std::ranges::count(valid, false);
  if (data.null_count != 0) data.validity = bitmap_of(length, [&](auto i) { return valid[i]; });
  return data;
}

bool can_mean(TypeId natural, const Type& type) {
  if (natural == TypeId::String) {
    return type.id == TypeId::FixedBinary || (is_string_like(type.id) && !is_view(type.id));
  }
  const bool is_counted = type.id >= TypeId::Decimal32 && type.id <= TypeId::Duration;
  return type.id == natural || (is_signed_integer(natural) && is_counted &&
                                slot_width(type) == slot_width({.id = natural}));
}

Buffer offsets_of(const std::vector<std::size_t>& ends, std::size_t width) {
  if (width == 4 && !ends.empty() && ends.back() > INT32_MAX) {
    fail<InvalidArgument>("over 2 GiB of strings need the type LargeString or LargeBinary");
  }
  MutableBuffer offsets;
  std::memset(offsets.extend(width), 0, width);
  for (const std::size_t& end : ends) std::memcpy(offsets.extend(width), &end, width);
  return std::move(offsets).freeze();
}

std::vector<Field> fields_of(const NamedArrays& arrays) {
  std::vector<Field> fields;
  for (const auto& [name, array] : arrays) {
    if (array.size() != arrays[0].second.size()) {
      fail<InvalidArgument>("\"{}\" has {} rows, but \"{}\" has {}", name, array.size(),
                            arrays[0].first, arrays[0].second.size());
    }
    fields.push_back({name, array.type()});
  }
  return fields;
}

std::vector<Array> without_names(const NamedArrays& arrays) {
  std::vector<Array> values;
  for (const auto& named : arrays) values.push_back(named.second);
  return values;
}

}  // namespace

void detail::FlatBuilder::add_bytes(std::string_view bytes) {
  bytes_ += bytes;
  ends_.push_back(bytes_.size());
  valid_.push_back(true);
}

void detail::FlatBuilder::add_null() {
  ends_.push_back(bytes_.size());
  valid_.push_back(false);
}

Array detail::FlatBuilder::finish(TypeId natural, const Type& type) const {
  if (!can_mean(natural, type)) {
    fail<InvalidArgument>("values of {} cannot make an array of {}", to_string({.id = natural}),
                          to_string(type));
  }
  const auto value = [&](std::size_t row) {
    const std::size_t begin = row == 0 ? 0 : ends_[row - 1];
    return std::string_view(bytes_).substr(begin, ends_[row] - begin);
  };
  ArrayData data = start_array(type, ends_.size(), valid_);
  if (type.id == TypeId::Boolean) {
    data.values = bitmap_of(data.length, [&](auto row) { return value(row) == "\1"; });
  } else if (is_string_like(type.id)) {
    for (std::size_t row = 0; is_text(type.id) && row < data.length; ++row) {
      if (!kernels::is_utf8(value(row))) fail<InvalidArgument>("row {} is not UTF-8", row);
    }
    data.values = offsets_of(ends_, offset_width(type.id));
    data.heaps.push_back(Buffer::copy_of(bytes_of(bytes_)));
  } else {
    const std::size_t width = slot_width(type);
    MutableBuffer slots;
    for (std::size_t row = 0; row < data.length; ++row) {
      if (!valid_[row]) {
        std::memset(slots.extend(width), 0, width);
      } else if (value(row).size() == width) {
        slots.append(bytes_of(value(row)));
      } else {
        fail<InvalidArgument>("row {} has {} bytes, not {}", row, value(row).size(), width);
      }
    }
    data.values = std::move(slots).freeze();
  }
  return make_array(std::move(data));
}

Array list_of(const Array& elements, std::span<const std::int32_t> offsets,
              const std::vector<bool>& valid) {
  if (offsets.empty() || offsets.front() < 0 || !std::ranges::is_sorted(offsets) ||
      static_cast<std::size_t>(offsets.back()) > elements.size()) {
    fail<InvalidArgument>("a list's offsets must rise, within its {} elements", elements.size());
  }
  ArrayData data = start_array({.id = TypeId::List, .children = {{"element", elements.type()}}},
                               offsets.size() - 1, valid);
  data.values = Buffer::copy_of(
      {reinterpret_cast<const std::uint8_t*>(offsets.data()), offsets.size_bytes()});
  data.children.push_back(elements);
  return make_array(std::move(data));
}

Array struct_of(const NamedArrays& fields, const std::vector<bool>& valid) {
  ArrayData data = start_array({.id = TypeId::Struct, .children = fields_of(fields)},
                               fields.empty() ? valid.size() : fields[0].second.size(), valid);
  data.children = without_names(fields);
  return make_array(std::move(data));
}

Batch batch_of(const NamedArrays& columns) {
  return {std::make_shared<const Schema>(Schema{fields_of(columns)}), without_names(columns),
          columns.empty() ? 0 : columns[0].second.size()};
}

}  // namespace lamella
