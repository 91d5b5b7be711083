#include "query/operators/passed_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "arrow/change_layout.h"
#include "arrow/combine.h"
#include "expr/vector/arrays.h"
#include "query/aggregate/aggregation.h"
#include "sort/held_rows.h"

namespace lamella::internal::query {

PassedRows::PassedRows(const Schema& schema, std::uint64_t most_bytes) : most_bytes_(most_bytes) {
  for (const Field& field : schema.fields) {
    types_.push_back(std::make_shared<const Type>(aggregate::group_key_type(field.type)));
  }
}

void PassedRows::add(std::span<const Array> columns) {
  // This is about what an array takes besides its values.
  constexpr std::uint64_t kArrayBytes = 256;
  if (!is_complete() || columns[0].size() == 0) return;
  const std::vector<std::uint32_t> sizes = sort::row_bytes(columns, columns[0].size());
  bytes_ += std::accumulate(sizes.begin(), sizes.end(), kArrayBytes * columns.size());
  Piece piece;
  for (std::size_t i = 0; i < columns.size() && is_complete(); ++i) {
    piece.push_back(change_layout(columns[i], types_[i]));
  }
  const std::scoped_lock lock(mutex_);
  is_complete() ? pieces_.push_back(std::move(piece)) : pieces_.clear();
}

std::vector<Array> PassedRows::select(const Computation& test, const Scheduler& scheduler) && {
  std::vector<Piece> pieces = std::move(pieces_);
  std::ranges::sort(pieces, {},
                    [](const Piece& piece) { return piece.back().raw_values<std::uint64_t>()[0]; });
  std::vector<expr::Mask> passing(pieces.size());
  scheduler.for_each(pieces.size(), [&](std::size_t i) {
    const expr::Vector result = expr::to_vector(test.evaluate(pieces[i], pieces[i][0].size()));
    passing[i] = result.valid.is_empty() ? result.valid : result.valid & result.truth;
  });
  std::vector<RowRef> rows;
  for (std::uint32_t i = 0; i < pieces.size(); ++i) {
    passing[i].for_each([&](std::uint32_t row) { rows.push_back({i, row}); });
  }
  std::vector<Array> columns;
  for (std::size_t column = 0; column < types_.size() && !rows.empty(); ++column) {
    std::vector<Array> parts;
    parts.reserve(pieces.size());
    for (const Piece& piece : pieces) parts.push_back(piece[column]);
    columns.push_back(take(parts, rows));
  }
  return columns;
}

}  // namespace lamella::internal::query
