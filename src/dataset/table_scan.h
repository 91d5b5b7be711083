// A request for rows, checked against a table, and the ways to run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/table.h"
#include "expr/field_path.h"

namespace lamella {

/// A column to return, and its name there if that is not its own.
struct TableColumn {
  FieldPath path;
  std::optional<std::string> alias{};
};

/// `rows` applies first, then `where`, `offset` and `limit`.
struct TableRequest {
  std::vector<TableColumn> columns{};
  std::optional<Expr> where{};
  std::optional<RowSelection> rows{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit{};
};

/// Sums the work of the runs that it is given to, once each has ended or been destroyed.
class ScanRecorder;

/// Immutable; each call runs it afresh. Copies are cheap.
class TableScan {
 public:
  /// Paths are into `table->schema(options)`. Throws InvalidArgument.
  TableScan(std::shared_ptr<const Table> table, const TableRequest& request, ReadOptions options);

  /// The request's columns, then row numbers if the options ask for those.
  const std::shared_ptr<const Schema>& schema() const;

  BatchReader batches(ScanRecorder* recorder = nullptr) const;
  std::uint64_t count(ScanRecorder* recorder = nullptr) const;
  ReadPlan plan(ScanRecorder* recorder = nullptr) const;

  /// Hands all rows to `consume` in cache-sized pieces, in any order and on several threads, no two
  /// of which have the same `worker` at once; that is below the number of threads. Flat columns
  /// come as they are cheapest: strings in any layout, and any type as a Dictionary with Int32
  /// indices, whose entries hold no null and are the same array for every piece of a column chunk.
  using Consumer =
      std::function<void(unsigned worker, std::span<const Array> columns, std::size_t row_count)>;
  void for_each_piece(const Consumer& consume, ScanRecorder* recorder = nullptr) const;
};

}  // namespace lamella
