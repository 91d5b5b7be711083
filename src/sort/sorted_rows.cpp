#include "sort/sorted_rows.h"

#include <algorithm>

#include "arrow/array_data.h"
#include "arrow/change_layout.h"
#include "base/thread_pool.h"
#include "sort/held_rows.h"

namespace lamella {

SortedRows::SortedRows(std::span<const Batch> batches, std::span<const RowRef> order)
    : order_(order) {
  if (order.empty()) return;
  for (std::size_t i = 0; i < batches[0].columns().size(); ++i) {
    columns_.push_back(column_of(batches, i));
  }
  std::uint64_t total = 0;
  std::uint32_t widest = 0;
  for (const Batch& batch : batches) {
    for (const std::uint32_t bytes : row_bytes(batch)) {
      total += bytes;
      widest = std::max(widest, bytes);
    }
  }
  mean_row_bytes_ = (total / order.size()) + kSortingBytesPerRow;
  // Sorting may bring all the long rows together.
  if (widest > 2 * mean_row_bytes_) {
    for (const Batch& batch : batches) row_bytes_.push_back(row_bytes(batch));
  }
}

std::vector<Batch> SortedRows::take_batches(const BatchShape& shape) {
  std::vector<std::span<const RowRef>> cuts;
  while (cuts.size() < shape.count && !is_empty()) cuts.push_back(cut(shape));
  std::vector<std::vector<Batch>> gathered(cuts.size());
  parallel_for(cuts.size(), shape.threads,
               [&](std::size_t i) { gather(cuts[i], shape, gathered[i]); });
  if (is_empty()) *this = {};
  std::vector<Batch> batches;
  for (const std::vector<Batch>& some : gathered) {
    batches.insert(batches.end(), some.begin(), some.end());
  }
  return batches;
}

std::span<const RowRef> SortedRows::cut(const BatchShape& shape) {
  const std::size_t most = std::min(shape.rows, order_.size());
  std::size_t count = 0;
  if (row_bytes_.empty()) {
    count = std::clamp<std::size_t>(shape.bytes / mean_row_bytes_, 1, most);
  } else {
    for (std::uint64_t bytes = 0; count < most && bytes < shape.bytes; ++count) {
      bytes += row_bytes_[order_[count].array][order_[count].row] + kSortingBytesPerRow;
    }
  }
  return std::exchange(order_, order_.subspan(count)).first(count);
}

void SortedRows::gather(std::span<const RowRef> rows, const BatchShape& shape,
                        std::vector<Batch>& out) const {
  try {
    std::vector<Array> columns;
    columns.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns.push_back(change_layout(take(columns_[i], rows), field_type(shape.schema, i)));
    }
    out.emplace_back(shape.schema, std::move(columns), rows.size());
  } catch (const ArrayTooLarge&) {
    if (rows.size() == 1) throw;
    gather(rows.first(rows.size() / 2), shape, out);
    gather(rows.subspan(rows.size() / 2), shape, out);
  }
}

}  // namespace lamella
