// Reading Parquet.
//
//     auto trips = lamella::scan("trips.parquet",
//                                {.columns = {"city", "fare"}, .where = lamella::col("fare") >
//                                50});
//     for (const lamella::Batch& batch : trips.batches()) consume(batch);
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lamella/batch.h"
#include "lamella/options.h"
#include "lamella/report.h"
#include "lamella/source.h"
#include "lamella/type.h"

namespace lamella {

class Table;
class TableScan;

/// A checked request for rows. It is lazy and immutable: each call below runs it afresh, and
/// several threads may do so at once.
class Scan {
 public:
  /// For the library's own use.
  Scan(std::shared_ptr<const TableScan> scan, bool opened_table)
      : scan_(std::move(scan)), opened_table_(opened_table) {}

  const Schema& schema() const;

  /// Streams the rows in file order. The reader may outlive the scan.
  BatchReader batches() const;
  /// The number of rows. Reads only what the filter needs, and no page where metadata settles it.
  std::uint64_t count() const;

  /// Prunes, and says what is left to read.
  ReadPlan plan() const;
  /// Runs the scan, discards the rows and reports the work. Without `run`, it only prunes.
  Report explain(bool run = true) const;

 private:
  std::shared_ptr<const TableScan> scan_;
  /// Whether the footers were read for this scan, and so count in its report.
  bool opened_table_;
};

/// What a file's footer says of the whole.
struct FileMetadata {
  std::uint64_t row_count = 0;
  std::uint64_t row_group_count = 0;
  std::uint64_t bytes = 0;
  std::string created_by{};
  Metadata key_values{};
};

/// A table whose footer has been read, for any number of scans. Safe to share between threads.
class Dataset {
 public:
  /// Reads the footer. `options` serve every later call that is not given its own.
  explicit Dataset(const Source& source, ReadOptions options = {});

  Schema schema() const;
  FileMetadata metadata() const;
  const ReadOptions& options() const { return options_; }

  Scan scan(const ScanOptions& what = {}) const;
  Scan scan(const ScanOptions& what, const ReadOptions& how) const;

  /// The given rows in the given order, repeats included. Reads only the pages that hold them.
  BatchReader take(std::span<const std::uint64_t> rows, const Columns& columns = {}) const;

 private:
  std::shared_ptr<const Table> table_;
  ReadOptions options_;
};

inline Dataset open(const Source& source, ReadOptions options = {}) {
  return Dataset(source, std::move(options));
}

/// Reads the footer and checks the request against it; no rows are read yet.
Scan scan(const Source& source, const ScanOptions& what = {}, const ReadOptions& how = {});

struct QueryOptions {
  /// The values of the statement's question marks.
  std::vector<Value> params{};
  /// The sources that FROM may name.
  std::map<std::string, Source> tables{};
};

/// The scan for `SELECT columns FROM 'path' [WHERE ...] [LIMIT n] [OFFSET n]`.
Scan query(std::string_view statement, const QueryOptions& inputs = {},
           const ReadOptions& how = {});

}  // namespace lamella
