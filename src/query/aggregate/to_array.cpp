#include <cstring>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/float16.h"
#include "base/float_order.h"
#include "kernels/bitmap.h"
#include "kernels/fixed_width.h"
#include "kernels/pack_tests.h"
#include "query/aggregate/forms.h"
#include "query/aggregate/nested_values.h"
#include "query/aggregate/text.h"

namespace lamella::internal::query::aggregate {
namespace {

/// The first bytes of a little-endian integer are those of any narrower one that can hold it.
void write_first_bytes(StridedValues values, std::size_t width, MutableBuffer& out) {
  std::uint8_t* to = out.extend(values.count * width);
  if (width == 0) return;
  kernels::with_fixed_width(width, [=](auto size) {
    for (std::size_t i = 0; i < values.count; ++i) {
      std::memcpy(to + (i * size), values.at(i), size);
    }
  });
}

void write_booleans(StridedValues values, MutableBuffer& out) {
  kernels::pack_tests(values.count, out.extend<std::uint64_t>(kernels::words_for(values.count)),
                      [=](std::size_t i) { return (*values.at(i) & 1) != 0; });
}

void write_floats(StridedValues values, Form form, TypeId id, MutableBuffer& out) {
  for (std::size_t i = 0; i < values.count; ++i) {
    const std::uint8_t* from = values.at(i);
    const double value =
        form == Form::Real ? load<double>(from) : from_ordered(load<std::int64_t>(from));
    if (id == TypeId::Float64) {
      *out.extend<double>(1) = value;
    } else if (id == TypeId::Float32) {
      *out.extend<float>(1) = static_cast<float>(value);
    } else {
      *out.extend<std::uint16_t>(1) = float_to_half(static_cast<float>(value));
    }
  }
}

void write_fixed_texts(StridedValues values, std::size_t width, MutableBuffer& out) {
  std::uint8_t* to = out.extend(values.count * width);
  if (width == 0) return;
  std::memset(to, 0, values.count * width);  // a null is an empty text
  for (std::size_t i = 0; i < values.count; ++i) {
    load<Text>(values.at(i)).view().copy(reinterpret_cast<char*>(to) + (i * width), width);
  }
}

Buffer write_strings(StridedValues values, MutableBuffer& offsets) {
  auto* ends = offsets.extend<std::uint32_t>(values.count + 1);
  std::size_t size = 0;
  *ends++ = 0;
  for (std::size_t i = 0; i < values.count; ++i) {
    size += load<Text>(values.at(i)).size();
    ends[i] = static_cast<std::uint32_t>(size);
  }
  if (size > INT32_MAX) fail<ArrayTooLarge>("{} bytes of strings do not fit one array", size);
  MutableBuffer heap(size + Text::kInlineBytes);
  std::uint8_t* to = heap.data();
  for (std::size_t i = 0; i < values.count; ++i) {
    const auto text = load<Text>(values.at(i));
    if (text.is_inline()) {
      std::memcpy(to, values.at(i) + sizeof(std::uint32_t), Text::kInlineBytes);
    } else {
      std::memcpy(to, reinterpret_cast<const void*>(text.tail), text.size());
    }
    to += text.size();
  }
  heap.resize(size);
  return std::move(heap).freeze();
}

}  // namespace

ArrayData start_array(std::shared_ptr<const Type> type, std::size_t size, MutableBuffer validity) {
  ArrayData data{.type = std::move(type), .length = size};
  if (data.type->id == TypeId::Null) {
    data.null_count = size;
  } else if (validity.size() != 0) {
    data.null_count = size - kernels::count_bits(validity.as<std::uint64_t>(), 0, size);
    if (data.null_count != 0) data.validity = std::move(validity).freeze();
  }
  return data;
}

Array to_array(std::shared_ptr<const Type> type, Form form, StridedValues values,
               MutableBuffer validity) {
  if (is_nested(type->id)) return unpack_nested(std::move(type), values);
  ArrayData data = start_array(std::move(type), values.count, std::move(validity));
  const TypeId id = data.type->id;
  if (id == TypeId::Null) return make_array(std::move(data));
  MutableBuffer slots;
  if (id == TypeId::Boolean) {
    write_booleans(values, slots);
  } else if (is_string_like(id)) {
    data.heaps = {write_strings(values, slots)};
  } else if (is_text(form)) {
    write_fixed_texts(values, slot_width(*data.type), slots);
  } else if (form == Form::Real || form == Form::OrderedFloat) {
    write_floats(values, form, id, slots);
  } else {
    write_first_bytes(values, slot_width(*data.type), slots);
  }
  data.values = std::move(slots).freeze();
  return make_array(std::move(data));
}

}  // namespace lamella::internal::query::aggregate
