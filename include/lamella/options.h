// What to read, and how. Options are aggregates: name the members that you want to change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lamella/encryption.h"
#include "lamella/expression.h"
#include "lamella/limits.h"
#include "lamella/row_selection.h"
#include "lamella/source.h"
#include "lamella/type.h"

#pragma GCC visibility push(default)
namespace lamella {

struct InputOptions;

/// The columns to return: all by default. A dotted name, such as "device.os", is a struct's field.
class Columns {
 public:
  Columns() = default;
  Columns(std::initializer_list<std::string> names) : names_(names) {}
  /// An empty vector asks for rows without columns.
  Columns(std::vector<std::string> names) : names_(std::move(names)) {}

  const std::optional<std::vector<std::string>>& names() const { return names_; }

 private:
  std::optional<std::vector<std::string>> names_;
};

/// A condition, given as SQL text or as an expression. By default every row passes.
class Filter {
 public:
  using Variant = std::variant<std::monostate, std::string, Expr>;

  Filter() = default;
  Filter(const char* text) : Filter(std::string(text)) {}
  Filter(std::string text) : variant_(std::in_place_type<std::string>, std::move(text)) {}
  Filter(Expr expr) : variant_(std::in_place_type<Expr>, std::move(expr)) {}

  const Variant& variant() const { return variant_; }

 private:
  Variant variant_;
};

/// What a scan returns. `rows` applies first, then `where`, `offset` and `limit`.
struct ScanOptions {
  Columns columns{};
  /// Rows for which this condition is false or null are dropped.
  Filter where{};
  /// The values of the question marks in `where`.
  std::vector<Value> params{};
  /// Selects rows by number. Selecting a row past the end of the table is an error.
  std::optional<RowSelection> rows{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit{};
};

/// The Arrow layout of string and binary columns.
enum class Strings : std::uint8_t {
  /// Offsets and bytes, or whichever layout the file's stored Arrow schema names.
  Plain,
  /// Views into the decompressed pages, which saves copying the bytes.
  View,
  /// Indices into the file's own dictionaries. Batches then also end with each row group.
  Dictionary,
};

/// How a filter of several predicates is run. The rows are the same under each.
enum class Strategy : std::uint8_t {
  Auto,
  /// One predicate after another, each on the survivors of the last.
  Pipelined,
  /// All predicates at once, on several cores.
  Parallel,
  /// Decode every column, then filter.
  Eager,
};

/// How a window of partly selected rows is decoded. The rows are the same under each.
enum class SelectionForm : std::uint8_t {
  Auto,
  /// Skip and read, run by run.
  Runs,
  /// Decode the window, then mask it.
  Bitmap,
};

/// Evidence by which rows are ruled out without being read.
enum class Pruning : std::uint8_t { Statistics, Bloom, PageIndex, Dictionary };

/// What to do with early dates in a file that Spark or Hive wrote under the Julian calendar: days
/// before 1582-10-15, and timestamps before 1900.
enum class LegacyCalendar : std::uint8_t {
  /// Throw Unsupported on meeting one.
  Error,
  /// Return the same year, month, day and time in the Gregorian calendar. Times are those of the
  /// zone that the file records, or else of UTC.
  Rebase,
  /// Return the stored number.
  Ignore,
  /// Rebase where the footer settles the calendar and the zone, and otherwise throw Unsupported.
  Auto,
};

/// How the files of a directory or glob are chosen.
enum class TableFormat : std::uint8_t {
  /// Reads a Delta or Iceberg table by its log. Throws Unsupported for a directory inside such a
  /// table, and for the logs of Hudi and of Spark's streaming sink.
  Auto,
  /// Reads every data file, whatever a log says. Deleted and replaced rows are then read too.
  None,
};

/// How a scan is run. option_table.h lists these options by name, with their groups.
struct ReadOptions {
  /// Threads at work, the caller's included; 0 for all usable cores.
  unsigned threads = 0;
  /// The rows of every batch but the last and those cut by a byte limit. By default 65,536, or as
  /// many as make about 32 MiB.
  std::optional<std::size_t> batch_rows{};
  /// Bounds the bytes that the scan holds at once, not counting batches already returned.
  std::optional<std::uint64_t> memory_limit{};
  /// Bounds the decoded values kept between testing a column and returning it.
  std::uint64_t cache_bytes = std::uint64_t{64} << 20;
  /// Bounds the page indexes, dictionaries and pages that a Dataset keeps between calls of `take`.
  /// A quarter of `memory_limit` bounds them too.
  std::uint64_t page_cache_bytes = std::uint64_t{256} << 20;
  Strings strings = Strings::Plain;
  Strategy strategy = Strategy::Auto;
  SelectionForm selection = SelectionForm::Auto;
  std::vector<Pruning> pruning = {Pruning::Statistics, Pruning::Bloom, Pruning::PageIndex,
                                  Pruning::Dictionary};
  /// The unit in which INT96 timestamps are returned, without any finer digits. By default it is
  /// microseconds or nanoseconds, by what the footer tells, and a finer digit is an error. A
  /// timestamp beyond the unit's range is always an error.
  std::optional<TimeUnit> int96_unit{};
  LegacyCalendar legacy_calendar = LegacyCalendar::Auto;
  /// Whether a page that has a checksum is compared with it.
  bool verify_checksums = true;
  /// Returns text columns as binary, for files whose text is not UTF-8.
  bool text_as_binary = false;
  /// Returns decimals of up to 9 digits as Decimal32, and of up to 18 as Decimal64.
  bool narrow_decimals = false;
  /// The name of an extra, last column of int64 row numbers; empty for none.
  std::string row_number_column{};
  /// Polled by the thread that waits for the scan. Returning true ends the scan with Cancelled.
  std::function<bool()> interrupted{};
  /// Called now and then, by the thread that waits, with how many of the table's rows are done.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress{};
  /// Called for what is suspect but no error, such as a damaged file that was skipped.
  std::function<void(const std::string& message)> warn{};
  /// Where sorts and aggregations spill, and streams are copied. By default TMPDIR, or else /tmp.
  std::string temp_directory{};

  // The next options define the table, so a Dataset's scans keep those that it was opened with.

  /// The table's columns. By default, the union of the files' by name.
  std::optional<Schema> schema{};
  /// Refuses files whose columns differ, instead of taking their union.
  bool strict_schema = false;
  /// Reads byte arrays that have no annotation as text, for writers that do not mark their strings.
  bool binary_as_text = false;
  /// The types of partition columns. By default those that lamella's writer recorded, else
  /// inferred.
  std::map<std::string, Type> partition_types{};
  /// The value in a directory's name that stands for null.
  std::string partition_null = "__HIVE_DEFAULT_PARTITION__";
  /// The name of an extra column that holds each row's file, or empty. A scan may change it.
  std::string filename_column{};
  /// Leaves out files whose footers are damaged, with a warning for each.
  bool skip_damaged = false;
  TableFormat table_format = TableFormat::Auto;
  /// The version of a Delta table, or the snapshot id of an Iceberg table. By default the latest.
  std::optional<std::int64_t> version{};
  /// Reads a Delta or Iceberg table as it was at this time, such as "2024-05-01 12:00:00+02". A
  /// time without an offset is in UTC.
  std::string as_of{};
  StorageOptions storage_options{};
  /// The keys of encrypted files. Without any, only the unencrypted columns of a file with a
  /// plaintext footer can be read, and that footer's signature is not checked.
  Keys keys{};
  /// The AAD prefix that every file must have been encrypted with. A file that does not store its
  /// prefix cannot be read without this.
  std::string aad_prefix{};
  /// Refuses a file that is not encrypted, which anyone could have put in the place of one that is.
  bool require_encryption = false;

  // The next options apply only to remote sources.

  /// Ranges that lie at most this far apart are fetched by one request.
  std::uint64_t request_gap_bytes = std::uint64_t{512} << 10;
  /// The most bytes of one request.
  std::uint64_t request_bytes = std::uint64_t{4} << 20;
  /// The most requests in flight.
  unsigned concurrent_requests = 64;

  /// Bounds on untrusted input. The bounds on footers apply when a Dataset is opened.
  Limits limits{};

  /// How `scan`, `query` and `diff` read CSV and JSON, or null to find that from the content. The
  /// member `read` of these options is not used.
  std::shared_ptr<const InputOptions> input{};
};

}  // namespace lamella
#pragma GCC visibility pop
