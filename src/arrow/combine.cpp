#include "arrow/combine.h"

#include <algorithm>
#include <cassert>
#include <vector>

#include "arrow/splice.h"
#include "arrow/trim.h"

namespace lamella {
namespace {

Array splice_arrays(std::span<const Array> arrays, std::span<const Splice::Piece> pieces,
                    std::size_t length) {
  assert(!arrays.empty());
  Splice recipe{.type = arrays[0].data().type, .pieces = pieces, .length = length};
  recipe.inputs.reserve(arrays.size());
  for (const Array& array : arrays) recipe.inputs.push_back({&array.data(), array.data().offset});
  return splice(recipe);
}

/// A merge of different ordered dictionaries would make up an order of their entries.
bool has_same_order(const Array& a, const Array& b) {
  if (is_ordered_dictionary(a.type())) return has_same_strings(a.child(), b.child());
  return std::ranges::equal(a.data().children, b.data().children, has_same_order);
}

}  // namespace

Array concatenate(std::span<const Array> arrays) {
  std::vector<Splice::Piece> pieces;
  pieces.reserve(arrays.size());
  std::size_t length = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    append_piece(pieces, {i, 0, arrays[i].size()});
    length += arrays[i].size();
  }
  return splice_arrays(arrays, pieces, length);
}

Array take(std::span<const Array> arrays, std::span<const RowRef> rows) {
  if (std::optional<Array> taken = take_scattered(arrays, rows)) return std::move(*taken);
  std::vector<Splice::Piece> pieces;
  pieces.reserve(rows.size());
  for (const RowRef& ref : rows) {
    if (ref.array == RowRef::kNull) {
      append_piece(pieces, {Splice::Piece::kFiller, 0, 1});
    } else {
      assert(ref.array < arrays.size() && ref.row < arrays[ref.array].size());
      append_piece(pieces, {ref.array, ref.row, 1});
    }
  }
  return splice_arrays(arrays, pieces, rows.size());
}

std::vector<Array> column_of(std::span<const Batch> batches, std::size_t column) {
  std::vector<Array> arrays;
  arrays.reserve(batches.size());
  for (const Batch& batch : batches) arrays.push_back(batch.columns()[column]);
  return arrays;
}

std::optional<Batch> join_batches(const std::shared_ptr<const Schema>& schema,
                                  std::span<const Batch> batches) {
  std::size_t rows = 0;
  for (const Batch& batch : batches) {
    if (!std::ranges::equal(batch.columns(), batches[0].columns(), has_same_order)) return {};
    rows += batch.row_count();
  }
  std::vector<Array> columns;
  try {
    for (std::size_t i = 0; i < schema->fields.size(); ++i) {
      columns.push_back(concatenate(column_of(batches, i)));
    }
  } catch (const ArrayTooLarge&) {
    return std::nullopt;
  }
  return Batch(schema, std::move(columns), rows);
}

std::size_t retained_bytes(const Array& array) {
  const ArrayData& data = array.data();
  std::size_t bytes = data.validity.size() + data.values.size();
  for (const Buffer& heap : data.heaps) bytes += heap.size();
  if (data.type->id != TypeId::Dictionary) {
    for (const Array& child : data.children) bytes += retained_bytes(child);
  }
  return bytes;
}

Array with_nulls_of(const Array& parent, const Array& child) {
  if (parent.null_count() == 0) return child;
  const std::uint32_t per_row =
      parent.type().id == TypeId::FixedList ? parent.type().fixed_size : 1;
  std::vector<RowRef> rows(child.size());
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    rows[row] = {parent.is_null(row / per_row) ? RowRef::kNull : 0, row};
  }
  return take({&child, 1}, rows);
}

}  // namespace lamella
