// Reading arrays of any layout as vectors, a block of rows at a time.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "expr/vector/vector.h"
#include "kernels/fixed_width.h"
#include "query/aggregate/forms.h"

namespace lamella::internal::query::aggregate {

using expr::Mask;
using expr::Vector;

/// Rows are worked on in blocks of at most this many, whose scratch arrays stay in cache.
inline constexpr std::size_t kBlockRows = 8192;

/// Some consecutive rows of an aggregation's inputs.
struct Block {
  Array input(std::size_t position) const { return inputs[position].slice(first, count); }
  /// Returns the rows where a boolean input is true.
  Mask rows_where(std::size_t position) const;

  std::span<const Array> inputs;
  std::size_t first;
  std::size_t count;
};

/// An input in one form. Rows where the filter is not true read as null.
struct Column {
  std::size_t input = 0;
  std::optional<std::size_t> filter{};
  Form form = Form::None;
  std::size_t width = 0;

  auto operator<=>(const Column& other) const = default;
};

/// Calls `loop(value)`, where `value(i)` is row i as a T.
template <class T, class Loop>
void with_values(const Vector& vector, Loop loop) {
  const std::uint8_t* data = vector.values.data();
  if (const auto* codes = vector.codes.as<std::uint32_t>()) {
    loop([=](std::size_t i) { return load<T>(data + (codes[i] * sizeof(T))); });
  } else {
    loop([=](std::size_t i) { return load<T>(data + (i * sizeof(T))); });
  }
}

/// Copies row i to `place(i)`, null or not.
template <class Place>
void copy_values(const Vector& vector, std::size_t width, std::size_t count, Place place) {
  if (width == 0) return;
  const std::uint8_t* data = vector.values.data();
  kernels::with_fixed_width(width, [=, codes = vector.codes.as<std::uint32_t>()](auto size) {
    if (codes != nullptr) {
      for (std::size_t i = 0; i < count; ++i) std::memcpy(place(i), data + (codes[i] * size), size);
    } else {
      for (std::size_t i = 0; i < count; ++i) std::memcpy(place(i), data + (i * size), size);
    }
  });
}

/// Copies row `rows[i]` to `place(i)`, null or not.
template <class Place>
void copy_rows(const Vector& vector, std::size_t width, std::span<const std::uint32_t> rows,
               Place place) {
  if (width == 0) return;
  const std::uint8_t* data = vector.values.data();
  kernels::with_fixed_width(width, [=, codes = vector.codes.as<std::uint32_t>()](auto size) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::memcpy(place(i), data + ((codes != nullptr ? codes[rows[i]] : rows[i]) * size), size);
    }
  });
}

/// Reads one column. A dictionary's entries are converted once, and its rows stay codes, unless the
/// entries are strings that far outnumber the rows.
class ColumnReader {
 public:
  explicit ColumnReader(const Column& column) : column_(column) {}

  /// Returns a block in the column's form. Its texts last as long as it and the inputs do.
  Vector read(const Block& block);

 private:
  Column column_;
  std::optional<Array> entries_;
  /// The rows that have come with these entries.
  std::size_t coded_rows_ = 0;
  Buffer converted_entries_;
};

}  // namespace lamella::internal::query::aggregate
