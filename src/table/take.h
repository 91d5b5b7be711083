// Rows by number, in any order.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/context.h"
#include "table/table_scan.h"

namespace lamella::internal::scan {

class LookupCache;

}  // namespace lamella::internal::scan

namespace lamella::internal::table {

/// Scans the distinct rows once. Unless they were asked for in ascending order, it holds them all
/// and rearranges them batch by batch, or sorts them on disk if they would pass the memory limit.
/// Without a `context`, it makes one from the options. The request gives only columns.
BatchReader take_rows(const std::shared_ptr<const Table>& table, scan::TableRequest request,
                      const ReadOptions& options, std::span<const std::uint64_t> rows,
                      scan::ScanRecorder* recorder = nullptr,
                      std::shared_ptr<Context> context = {});

/// A request for columns that is checked once, for any number of takes. It is immutable.
class PreparedTake {
 public:
  /// The request gives only columns. Throws InvalidArgument.
  PreparedTake(const std::shared_ptr<const Table>& table, scan::TableRequest request,
               const ReadOptions& options);

  const std::shared_ptr<const Schema>& schema() const { return no_rows_->schema(); }

  /// Returns what `take_rows` does, but looks the rows up through `cache` unless they are too many.
  /// The cache serves only this table, with these options.
  BatchReader rows(std::span<const std::uint64_t> numbers,
                   std::shared_ptr<scan::LookupCache> cache) const;

 private:
  std::shared_ptr<const scan::TableRequest> request_;
  std::shared_ptr<const TableScan> no_rows_;
};

}  // namespace lamella::internal::table
