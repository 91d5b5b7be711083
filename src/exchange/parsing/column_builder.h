// Values as text, parsed straight into an array's buffers.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "arrow/array_data.h"
#include "exchange/parsing/plan.h"
#include "text/variant_json.h"

namespace lamella::internal::exchange {

/// A value followed by padding, or null if its `data()` is.
using Cell = std::string_view;

/// The validity of an array under construction. Rows are valid until they are marked.
class NullMarks {
 public:
  void mark(std::size_t row) { rows_.push_back(static_cast<std::uint32_t>(row)); }
  /// Returns an array's type, length and validity.
  ArrayData finish(std::shared_ptr<const Type> type, std::size_t length) const;

 private:
  std::vector<std::uint32_t> rows_;
};

/// Builds an array of a flat type or of Variants. The plan must outlive the builder.
class ColumnBuilder {
 public:
  /// With `empty_is_null`, empty values are null in a column that is not text.
  ColumnBuilder(const ColumnPlan& plan, std::size_t expected_rows, bool empty_is_null);

  /// Returns how many cells it took, which is fewer than all if the next does not fit the plan.
  std::size_t append(std::span<const Cell> cells);
  /// Appends to a column of Variants. Its cells are JSON text, and this is a value already parsed.
  void append_variant(const text::JsonToken& value);

  Array finish(std::shared_ptr<const Type> type) &&;

 private:
  template <class T, bool (*kParse)(const ColumnPlan&, Cell, T&)>
  std::size_t append_values(std::span<const Cell> cells);
  std::size_t append_text(std::span<const Cell> cells);
  std::size_t append_json(std::span<const Cell> cells);

  const ColumnPlan& plan_;
  std::size_t expected_rows_;
  bool empty_is_null_;
  std::size_t length_ = 0;
  NullMarks nulls_;
  /// Booleans take a byte each until the end.
  MutableBuffer values_;
  MutableBuffer heap_;
  /// Null unless the column is of Variants, and then the only member that holds values.
  std::unique_ptr<variant::ArrayBuilder> variants_;
};

}  // namespace lamella::internal::exchange
