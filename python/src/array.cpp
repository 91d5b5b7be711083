// The pieces of a column from which lamella/_numpy.py builds an array.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <cstdint>
#include <optional>

#include "bindings.h"
#include "lamella/batch.h"

namespace lamella::python {
namespace {

/// `item(row)` for every row, packed.
template <class T, class Item>
nb::bytearray pack(const Array& array, const Item& item) {
  nb::bytearray packed(nullptr, array.size() * sizeof(T));
  T* out = static_cast<T*>(packed.data());
  for (std::size_t row = 0; row < array.size(); ++row) out[row] = item(row);
  return packed;
}

const void* fixed_width_data(const Array& array, std::size_t width) {
  switch (width) {
    case 1: return array.raw_values<std::uint8_t>().data();
    case 2: return array.raw_values<std::uint16_t>().data();
    case 4: return array.raw_values<std::uint32_t>().data();
    default: return array.raw_values<std::uint64_t>().data();
  }
}

nb::ndarray<nb::numpy, const std::uint8_t> values(const Array& array, std::size_t width) {
  return {fixed_width_data(array, width), {array.size() * width}, nb::find(array)};
}

nb::bytearray nulls(const Array& array) {
  return pack<bool>(array, [&](std::size_t row) { return array.is_null(row); });
}

nb::bytearray booleans(const Array& array) {
  return pack<bool>(array, [&](std::size_t row) { return array.boolean(row); });
}

nb::bytearray dictionary_indices(const Array& array) {
  return pack<std::size_t>(
      array, [&](std::size_t row) { return array.is_null(row) ? 0 : array.dictionary_index(row); });
}

std::size_t first_element(const Array& lists) {
  return lists.size() == 0 ? 0 : lists.elements(0).first;
}

/// Returns the elements of these lists alone. Their child may hold those of other batches too.
Array flattened(const Array& lists) {
  const std::size_t first = first_element(lists);
  const std::size_t end = lists.size() == 0 ? 0 : lists.elements(lists.size() - 1).second;
  return lists.child().slice(first, end - first);
}

/// Returns each list's place in `flattened`.
nb::list elements(const Array& lists) {
  const std::size_t first = first_element(lists);
  nb::list spans;
  for (std::size_t row = 0; row < lists.size(); ++row) {
    const auto [begin, end] = lists.elements(row);
    spans.append(nb::slice(begin - first, end - first));
  }
  return spans;
}

/// Returns the length of the lists, if none is null and all have the same.
std::optional<std::size_t> common_length(const Array& lists) {
  if (lists.null_count() != 0) return std::nullopt;
  if (lists.type().id == TypeId::FixedList) return lists.type().fixed_size;
  std::optional<std::size_t> length;
  for (std::size_t row = 0; row < lists.size(); ++row) {
    const auto [begin, end] = lists.elements(row);
    if (length.value_or(end - begin) != end - begin) return std::nullopt;
    length = end - begin;
  }
  return length;
}

template <auto convert>
nb::list objects(const Array& array) {
  nb::list items;
  for (std::size_t row = 0; row < array.size(); ++row) {
    items.append(array.is_null(row) ? nb::object(nb::none()) : convert(array.bytes(row)));
  }
  return items;
}

nb::list child_names(const Array& array) {
  nb::list names;
  for (const Field& child : array.type().children) names.append(to_str(child.name));
  return names;
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def("type", [](const Array& array) { return to_str(to_string(array.type())); })
      .def("scale", [](const Array& array) { return array.type().scale; })
      .def("size", &Array::size)
      .def("null_count", &Array::null_count)
      .def("nulls", nulls)
      .def("values", values)
      .def("booleans", booleans)
      .def("strings", objects<to_str>)
      .def("blobs", objects<to_bytes>)
      .def("dictionary_indices", dictionary_indices)
      .def("flattened", flattened)
      .def("elements", elements)
      .def("common_length", common_length)
      .def("child_names", child_names)
      .def("child", &Array::child);
}

}  // namespace lamella::python
