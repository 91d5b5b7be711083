// Reading Parquet.
//
//     auto trips = lamella::scan("trips.parquet", {.columns = {"city", "fare"}});
//     for (const lamella::Batch& batch : trips.batches()) consume(batch);
//     trips.group_by({"city"}).aggregate({{"total", "sum(fare)"}}).write("totals.parquet");
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lamella/batch.h"
#include "lamella/expression.h"
#include "lamella/options.h"
#include "lamella/report.h"
#include "lamella/source.h"
#include "lamella/type.h"
#include "lamella/write.h"

// Internal, and so outside the region that is exported.
namespace lamella {
namespace internal::query {
struct PlannedQuery;
struct TakeCache;
}  // namespace internal::query
namespace internal::table {
class Table;
}
}  // namespace lamella

#pragma GCC visibility push(default)
namespace lamella {

class GroupedScan;
class Loader;
struct LoaderOptions;

/// A column of a result. Text that is exactly a column's name means that column. Any other is SQL,
/// which may be `*` or end in `AS name` unless a name is given here.
///
///     {"city", "fare * 2 AS twice", {"is_costly", col("fare") > 50}}
class ResultColumn {
 public:
  using Variant = std::variant<std::string, Expr>;

  ResultColumn(const char* text) : ResultColumn(std::string(text)) {}
  ResultColumn(std::string text) : value_(std::in_place_type<std::string>, std::move(text)) {}
  ResultColumn(Expr expr) : value_(std::in_place_type<Expr>, std::move(expr)) {}
  ResultColumn(std::string name, ResultColumn column)
      : name_(std::move(name)), value_(std::move(column.value_)) {}

  const std::optional<std::string>& name() const { return name_; }
  const Variant& value() const { return value_; }

 private:
  std::optional<std::string> name_;
  Variant value_;
};

/// A checked request for rows. It is lazy and immutable: each call that reads runs it afresh, and
/// several threads may do so at once.
class Scan {
 public:
  /// For the library's own use.
  explicit Scan(std::shared_ptr<const internal::query::PlannedQuery> planned)
      : planned_(std::move(planned)) {}
  /// For the library's own use.
  const internal::query::PlannedQuery& planned() const { return *planned_; }

  const Schema& schema() const;
  /// Returns the schema with all of the table's pandas metadata, so that a caller who builds a data
  /// frame can ask for the index columns that were not selected.
  Schema frame_schema() const;
  /// Returns whether the rows are read with keys, so that a write of them must set `encrypt`.
  bool has_keys() const;

  // Each of these steps sees this scan's columns and gives a new scan. They throw InvalidArgument
  // or Unsupported for what does not fit those columns, and read nothing.

  /// `params` are the values of the question marks in `where`.
  Scan filter(const Filter& where, const std::vector<Value>& params = {}) const;
  Scan select(const std::vector<ResultColumn>& columns) const;
  GroupedScan group_by(std::vector<ResultColumn> keys) const;
  /// Returns one row of aggregates over all rows.
  Scan aggregate(const std::vector<ResultColumn>& columns) const;
  /// Returns each different row once, in no particular order.
  Scan distinct() const;
  /// A key is a column's name, or else SQL such as "total DESC NULLS FIRST". Nulls go last by
  /// default, and rows that tie keep their order.
  Scan order_by(const std::vector<std::string>& keys) const;
  /// Returns at most `count` rows, after the first `offset`.
  Scan limit(std::optional<std::uint64_t> count, std::uint64_t offset = 0) const;
  /// Returns the first `count` rows.
  Scan head(std::uint64_t count = 10) const { return limit(count); }
  /// Returns the last `count` rows. Of Parquet files it reads only their pages, and the filter's
  /// columns from the end back until enough rows have passed.
  Scan tail(std::uint64_t count = 10) const;
  /// Returns `count` rows at random, or all if there are fewer, in their order. Of Parquet files it
  /// reads only their pages and the filter's columns. The same seed picks the same rows of the same
  /// scan. Without one, a seed is drawn now, and so every run of the result has the same rows.
  Scan sample(std::uint64_t count, std::optional<std::uint64_t> seed = {}) const;
  /// Returns a row for each column and struct field, with its nulls, bounds, number of distinct
  /// values, mean, quartiles, histogram and commonest values. docs/exploring.md lists the columns.
  /// It takes one pass, which skips a column that statistics prove to have one value or none.
  Scan describe() const;

  /// Returns a scan of the same values, for a consumer that would otherwise convert them. Columns
  /// that come straight from files are decoded as the `strings` and `narrow_decimals` of `layout`
  /// say. A scan that groups its rows, or that has a `strings` option of its own, keeps its layout.
  Scan preferring(const ReadOptions& layout) const;

  /// Streams the rows, which are in file order until they are grouped or ordered. The reader may
  /// outlive the scan.
  BatchReader batches() const;
  /// Streams the rows into Parquet, as `lamella::write` does.
  WriteResult write(const std::string& destination, const WriteOptions& options = {}) const;
  /// Returns the number of rows. Reads only what the filter needs, and no page where metadata
  /// settles it.
  std::uint64_t count() const;
  /// Returns the number of rows, if the scan has every row of files whose footers have been read.
  /// It reads nothing, and is meant for the planner of another engine.
  std::optional<std::uint64_t> known_count() const;
  /// Returns one row with the "min" and "max" of the column at this position, and the "count" of
  /// its values that are not null, if there is a `known_count` and statistics prove all three.
  std::optional<Batch> known_bounds(std::size_t column) const;

  /// Prunes, and says what is left to read.
  ReadPlan plan() const;
  /// Runs the scan, discards the rows and reports the work. Without `run`, it only prunes.
  Report explain(bool run = true) const;

  /// Prunes, and divides what is left into scans that give this one's rows, one after another, and
  /// that read about as many bytes each. There are from one to `count`; by default one for each
  /// 64 MiB, or up to 16 of whole row groups if that is more. A scan stays in one piece if it
  /// aggregates, sorts, or has an offset or limit after a filter.
  std::vector<Scan> splits(std::optional<std::size_t> count = {}) const;

  /// Returns the scan as bytes, for another process with the same version of lamella. They name its
  /// files, hold those that are in memory, and hold the `storage_options` that were given, secrets
  /// included. Of `keys` they hold only the path of a file. Throws Unsupported for a callback in a
  /// filter, or a ByteSource of your own.
  std::string serialize() const;
  /// Returns the `credentials` function with which the scan reads remote files, if it has both. The
  /// bytes of `serialize` cannot hold that, so `deserialize` must be given it again.
  std::function<Credentials()> credentials() const;
  /// Reads the footers of the scan's files. Throws InvalidArgument for bytes that are damaged or
  /// from another version, and IoError if a file has changed. The scan has the options that it had,
  /// with the `interrupted`, `progress`, `warn` and `storage_options.credentials` of `callbacks`.
  /// If it had keys, it now has those of `callbacks`, or else those of the file that it had them
  /// from.
  ///
  /// Like a pickle, the bytes must come from someone you trust: they say which files to open, and
  /// only a checksum guards them.
  static Scan deserialize(std::string_view bytes, const ReadOptions& callbacks = {});

 private:
  friend class Dataset;
  friend class GroupedScan;

  std::shared_ptr<const internal::query::PlannedQuery> planned_;
};

/// Rows and the keys to group them by.
class GroupedScan {
 public:
  /// Returns a row for each group, in no particular order: its keys, and then `columns`, which are
  /// expressions of aggregates and keys.
  Scan aggregate(const std::vector<ResultColumn>& columns) const;

 private:
  friend class Scan;

  GroupedScan(Scan rows, std::vector<ResultColumn> keys)
      : rows_(std::move(rows)), keys_(std::move(keys)) {}

  Scan rows_;
  std::vector<ResultColumn> keys_;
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

  /// Returns the given rows in the given order, repeats included. It reads only the pages that hold
  /// them, and keeps those for later calls, with their indexes and dictionaries, up to
  /// `page_cache_bytes`. Copies of a dataset share that cache, and a forked child starts afresh.
  BatchReader take(std::span<const std::uint64_t> rows, const Columns& columns = {}) const;

  /// Returns a loader of batches for training, which lamella/loader.h declares. It reads the
  /// filter's columns now, to count the rows. Throws as `scan` does, and InvalidArgument for an
  /// option that is out of range.
  Loader loader(const LoaderOptions& options) const;

  /// Returns the table behind the bytes of `Scan::serialize`, with that scan's options and exactly
  /// its files. Throws as `Scan::deserialize` does.
  static Dataset deserialize(std::string_view bytes, const ReadOptions& callbacks = {});

 private:
  Dataset(std::shared_ptr<const internal::table::Table> table, ReadOptions options);

  std::shared_ptr<const internal::table::Table> table_;
  ReadOptions options_;
  std::shared_ptr<const internal::query::TakeCache> take_cache_;
};

inline Dataset open(const Source& source, ReadOptions options = {}) {
  return Dataset(source, std::move(options));
}

/// Reads the footer and checks the request against it; no rows are read yet. A path may also name
/// CSV, JSON or Arrow IPC, as for `as_source`. Text has no footer, and is read now for its types.
Scan scan(const Source& source, const ScanOptions& what = {}, const ReadOptions& how = {});

struct QueryOptions {
  /// The values of the statement's question marks.
  std::vector<Value> params{};
  /// The sources that FROM may name.
  std::map<std::string, Source> tables{};
  /// The scans that FROM may name. Each acts as a subquery, so that the statement's columns and
  /// filters reach its files.
  std::map<std::string, Scan> views{};
};

/// Returns the scan for a SELECT statement over one table, such as `SELECT * FROM 'sales/'`.
Scan query(std::string_view statement, const QueryOptions& inputs = {},
           const ReadOptions& how = {});

}  // namespace lamella
#pragma GCC visibility pop
