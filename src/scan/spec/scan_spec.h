// A request for rows, checked against a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/per_process.h"
#include "expr/predicate.h"
#include "format/value_converter.h"
#include "scan/spec/match_fields.h"
#include "scan/spec/table_view.h"
#include "variant/extraction.h"

namespace lamella::internal::scan {

/// A column to return, and its name there if that is not its own.
struct TableColumn {
  sql::FieldPath path;
  std::optional<std::string> alias{};
  /// If the column is a Variant and there are extractions, it is returned as their `extracts_type`.
  std::vector<variant::Extraction> extractions{};
};

/// `rows` applies first, then `where`, `offset` and `limit`.
struct TableRequest {
  std::vector<TableColumn> columns{};
  /// A condition that is bound to the table's schema, or null.
  expr::BoundPtr where{};
  std::optional<RowSelection> rows{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit{};
  /// The name of a last column that holds each row's number in the table, or empty for none. The
  /// scan goes by this, and not by the option of the same name.
  std::string row_number_column{};
  /// Whether every Variant that is returned whole is checked against the specification.
  bool validates_variants = false;
};

/// A checked request, which is immutable. The filter is bound once, to the table's types, and each
/// file is read as those.
class ScanSpec {
 public:
  /// Throws InvalidArgument.
  ScanSpec(TableView table, const TableRequest& request, ReadOptions options);

  bool prunes_by(Pruning evidence) const;
  bool has_filter() const { return predicate.kind != expr::Predicate::Kind::Constant; }
  bool has_row_numbers() const { return output_schema->fields.size() > outputs.size(); }

  /// Returns the first of `conflicts` that is in a column which the scan reads, or null. Without
  /// `returns_values`, only the filter's columns are read.
  const ColumnConflict* find_conflict(std::span<const ColumnConflict> conflicts,
                                      bool returns_values) const;
  /// Throws InvalidArgument if `find_conflict` finds one.
  void refuse_conflicts(std::span<const ColumnConflict> conflicts, bool returns_values) const;

  /// Pairs the table's columns with a file's. Thread-safe.
  std::vector<FieldPair> match_columns(std::span<const Field> stored) const;

  /// Returns the hashes of all stored values that may pass one of the filter's tests, or null if
  /// those cannot be listed. Files that store the column alike share them. Thread-safe.
  const std::vector<std::uint64_t>* bloom_hashes(const filter::ValueTest& test,
                                                 const format::ValueConverter& converter) const;

  const TableView table;
  const ReadOptions options;

  const bool validates_variants;
  std::vector<TableColumn> outputs;
  /// Ends with the row numbers, if those are asked for; `outputs` does not.
  std::shared_ptr<const Schema> output_schema;

  expr::Predicate predicate;
  /// The table's rows that the scan asks for. Without a filter, the offset and limit are applied.
  RowSelection rows;
  std::uint64_t offset;
  std::uint64_t limit;

 private:
  struct Hashes {
    format::ValueConverter converter;
    std::optional<std::vector<std::uint64_t>> hashes;
  };

  SharedCache<std::multimap<const filter::ValueTest*, Hashes>> hashes_;
  SharedCache<FieldMatcher> column_names_;
};

/// Throws InvalidArgument if the row is past the end.
void check_row_exists(std::uint64_t row, std::uint64_t row_count);

/// Throws InvalidArgument for a number that is out of range.
void check_options(const ReadOptions& options);

/// Returns every top-level column.
std::vector<TableColumn> all_columns(const Schema& table);

}  // namespace lamella::internal::scan
