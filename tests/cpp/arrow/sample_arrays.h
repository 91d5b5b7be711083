// Arrays for tests: small ones spelled out, and seeded ones of every type in the most awkward
// form that Arrow allows, with offsets at every level and junk under nulls.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/string_view.h"
#include "arrow/type_traits.h"
#include "lamella/build.h"

namespace lamella::samples {

template <class T>
Buffer buffer_of(const std::vector<T>& values) {
  return Buffer::copy_of(
      {reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)});
}

inline Buffer bits_of(const std::vector<bool>& bits) {
  std::vector<std::uint8_t> bytes(divide_up(bits.size(), 8));
  for (std::size_t i = 0; i < bits.size(); ++i) bytes[i / 8] |= (bits[i] ? 1 : 0) << (i % 8);
  return buffer_of(bytes);
}

/// Unsigned numbers, each cut to `width` bytes.
inline Buffer numbers_of(const std::vector<std::size_t>& numbers, std::size_t width) {
  std::string bytes;
  for (const std::size_t& number : numbers) {
    bytes.append(reinterpret_cast<const char*>(&number), width);
  }
  return Buffer::copy_of(bytes_of(bytes));
}

/// An array that lacks all but its type, length and validity.
inline ArrayData shell(const Type& type, const std::vector<bool>& valid) {
  ArrayData data{.type = std::make_shared<const Type>(type), .length = valid.size()};
  for (const bool bit : valid) data.null_count += bit ? 0 : 1;
  if (data.null_count != 0 && type.id != TypeId::Null) data.validity = bits_of(valid);
  return data;
}

template <class T>
Array fixed(const Type& type, const std::vector<std::optional<T>>& values) {
  std::vector<bool> valid;
  std::vector<T> slots;
  for (const std::optional<T>& value : values) {
    valid.push_back(value.has_value());
    slots.push_back(value.value_or(T{}));
  }
  ArrayData data = shell(type, valid);
  data.values = buffer_of(slots);
  return make_array(std::move(data));
}

/// Text or binary in any layout. Views take turns between two heaps.
inline Array strings(TypeId id, const std::vector<std::optional<std::string>>& values) {
  std::vector<bool> valid;
  std::vector<std::string> heaps(is_view(id) ? 2 : 1);
  std::vector<std::size_t> offsets = {0};
  std::vector<StringView> views;
  for (const std::optional<std::string>& value : values) {
    const std::size_t heap = valid.size() % heaps.size();
    valid.push_back(value.has_value());
    views.push_back(value ? StringView::of(*value, heap, heaps[heap].size())
                          : StringView{99, 1, 12345, 67890});
    heaps[heap] += value.value_or("junk");
    offsets.push_back(heaps[0].size());
  }
  ArrayData data = shell({.id = id}, valid);
  data.values = is_view(id) ? buffer_of(views) : numbers_of(offsets, offset_width(id));
  for (const std::string& heap : heaps) data.heaps.push_back(Buffer::copy_of(bytes_of(heap)));
  return make_array(std::move(data));
}

inline Type list_of(TypeId id, const Type& element, bool nullable = true) {
  return {.id = id,
          .fixed_size = id == TypeId::FixedList ? 3 : 0,
          .children = {{"element", element, nullable}}};
}

inline Type map_of(const Type& key, const Type& value) {
  const Type entry{.id = TypeId::Struct, .children = {{"key", key, false}, {"value", value}}};
  return {.id = TypeId::Map, .children = {{"entries", entry, false}}};
}

inline Type dictionary_of(const Type& values, TypeId index = TypeId::Int32) {
  return {.id = TypeId::Dictionary, .index = index, .children = {{"", values}}};
}

inline std::vector<Type> flat_types() {
  std::vector<Type> types;
  for (int id = 0; id <= static_cast<int>(TypeId::FixedBinary); ++id) {
    Type& type = types.emplace_back(Type{.id = static_cast<TypeId>(id)});
    if (is_decimal(type.id)) type.precision = 9, type.scale = 2;
    if (type.id == TypeId::Time64) type.unit = TimeUnit::Nano;
    if (type.id == TypeId::FixedBinary) type.fixed_size = 5;
  }
  return types;
}

/// The flat types, and every kind of nesting around each of several, two levels deep.
inline std::vector<Type> all_types() {
  std::vector<Type> types = flat_types();
  std::vector<Type> inner = {{TypeId::Null},   {TypeId::Boolean},    {TypeId::Int16},
                             {TypeId::String}, {TypeId::BinaryView}, {TypeId::Struct}};
  for (int level = 0; level < 2; ++level) {
    std::vector<Type> outer;
    for (const Type& type : inner) {
      const bool is_null = value_type(type).id == TypeId::Null;
      outer.push_back(list_of(level == 0 ? TypeId::List : TypeId::LargeList, type));
      outer.push_back(list_of(TypeId::FixedList, type, is_null));
      outer.push_back({.id = TypeId::Struct, .children = {{"a", type, is_null}, {"b", type}}});
      outer.push_back(map_of({TypeId::String}, type));
      if (type.id == TypeId::Dictionary) continue;
      outer.push_back(dictionary_of(type, level == 0 ? TypeId::Int32 : TypeId::UInt8));
    }
    types.insert(types.end(), outer.begin(), outer.end());
    inner = outer;
  }
  return types;
}

inline Array random_array(const Type& type, std::size_t length, std::mt19937& random,
                          bool nullable = true);

inline void fill_randomly(ArrayData& data, const std::vector<bool>& valid, std::mt19937& random) {
  const Type& type = *data.type;
  const auto add_child = [&](const Field& field, std::size_t length) {
    data.children.push_back(random_array(field.type, length, random, field.nullable));
  };
  if (type.id == TypeId::Struct || type.id == TypeId::FixedList) {
    const std::size_t size = type.id == TypeId::Struct ? 1 : type.fixed_size;
    for (const Field& field : type.children) add_child(field, data.length * size);
  } else if (is_list_like(type.id)) {
    std::vector<std::size_t> offsets = {random() % 3};
    while (offsets.size() <= data.length) offsets.push_back(offsets.back() + (random() % 4));
    data.values = numbers_of(offsets, offset_width(type.id));
    add_child(type.children[0], offsets.back());
  } else if (type.id == TypeId::Dictionary) {
    add_child(type.children[0], data.null_count == data.length ? 0 : 1 + (random() % 9));
    std::vector<std::size_t> indices;
    indices.reserve(valid.size());
    for (const bool bit : valid) indices.push_back(bit ? random() % data.children[0].size() : 111);
    data.values = numbers_of(indices, slot_width(type));
  } else if (type.id != TypeId::Null) {
    std::vector<std::uint8_t> bytes(type.id == TypeId::Boolean ? divide_up(data.length, 8)
                                                               : data.length * slot_width(type));
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    data.values = buffer_of(bytes);
  }
}

inline Array random_array(const Type& type, std::size_t length, std::mt19937& random,
                          bool nullable) {
  const std::size_t offset = random() % 2 == 0 ? 0 : random() % 11;
  const std::size_t nulls_in_four = nullable ? random() % 5 : 0;
  std::vector<bool> valid(offset + length + (random() % 2));
  for (auto&& bit : valid) bit = type.id != TypeId::Null && random() % 4 >= nulls_in_four;

  if (is_string_like(type.id)) {
    std::vector<std::optional<std::string>> values(valid.size());
    for (std::size_t i = 0; i < valid.size(); ++i) {
      if (valid[i]) values[i] = std::string(random() % 30, static_cast<char>('a' + (random() % 3)));
    }
    return strings(type.id, values).slice(offset, length);
  }
  ArrayData data = shell(type, valid);
  fill_randomly(data, valid, random);
  return make_array(std::move(data)).slice(offset, length);
}

/// A value as text that differs for different values, by the public accessors alone.
inline std::string describe(const Array& array, std::size_t row) {
  const Type& type = array.type();
  if (array.is_null(row)) return "null";
  if (type.id == TypeId::Boolean) return array.boolean(row) ? "true" : "false";
  if (type.id == TypeId::Dictionary) return describe(array.child(), array.dictionary_index(row));
  if (!is_nested(type.id)) return "'" + std::string(array.bytes(row)) + "'";
  std::string text = "(";
  if (type.id == TypeId::Struct) {
    for (std::size_t i = 0; i < type.children.size(); ++i) text += describe(array.child(i), row);
  } else {
    const auto [first, end] = array.elements(row);
    for (std::size_t i = first; i < end; ++i) text += describe(array.child(), i);
  }
  return text + ")";
}

inline std::vector<std::string> describe(const Array& array) {
  std::vector<std::string> rows;
  rows.reserve(array.size());
  for (std::size_t row = 0; row < array.size(); ++row) rows.push_back(describe(array, row));
  return rows;
}

/// Gives the batches and then ends, or throws `failure` if there is one.
inline BatchReader reader_of(std::vector<Batch> batches, const std::exception_ptr& failure = {}) {
  struct Producer : BatchReader::Producer {
    std::optional<Batch> next() override {
      if (position < batches.size()) return batches[position++];
      if (failure) std::rethrow_exception(failure);
      return std::nullopt;
    }
    std::vector<Batch> batches;
    std::exception_ptr failure;
    std::size_t position = 0;
  };
  auto schema = std::make_shared<const Schema>(batches[0].schema());
  auto producer = std::make_unique<Producer>();
  producer->batches = std::move(batches);
  producer->failure = failure;
  return {schema, std::move(producer)};
}

}  // namespace lamella::samples
