// What a scan needs to know of the table that it reads.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lamella/batch.h"
#include "scan/spec/absent_columns.h"
#include "scan/spec/table_file.h"

namespace lamella::internal::scan {

class WalkCache;

/// A column or field to which a file gives a type that does not go with the table's.
struct ColumnConflict {
  std::string file;
  /// The names from the column down, joined by dots.
  std::string column;
  std::string reason;

  [[noreturn]] void refuse() const {
    InvalidArgument error(reason);
    error.set_column(column);
    fail_in_file(file, std::move(error));
  }
};

/// A schema and a list of files. Each file's columns are found by name and read as the table's
/// types, and those that it lacks are null.
struct TableView {
  std::shared_ptr<const Schema> schema;
  /// There is at least one file, unless the table has a log.
  std::shared_ptr<const std::vector<TableFile>> files;
  /// The values of each column that is the same throughout each file, with a row for each file.
  /// Other columns have no value here, and may be missing from the end.
  std::vector<std::optional<Array>> constants{};
  /// The columns that cannot be read. The others still can.
  std::vector<ColumnConflict> conflicts{};
  /// This is set if no footer has been read yet, so that neither counts nor conflicts are known. A
  /// scan calls it, on any thread, with each file that it opens. It returns the file's conflicts,
  /// and throws if the file cannot be a part of the table.
  std::function<std::vector<ColumnConflict>(std::size_t index, const TableFile& file)> admit{};
  /// What `admit` has seen of the declared columns, for a scan to report at its end. It may be
  /// null.
  std::shared_ptr<AbsentColumns> absent_columns{};
  /// How the files of a table with a log store its columns. It is null for any other table.
  std::shared_ptr<const ColumnMapping> mapping{};
  /// Where scans keep the pages that they find by their headers, or null if they forget those.
  std::shared_ptr<const WalkCache> walks{};

  bool is_counted() const { return !admit; }
  /// Returns the number of rows, or the most that a table can have if this one is not counted.
  std::uint64_t row_count() const {
    if (!is_counted()) return INT64_MAX;
    return files->empty() ? 0 : files->back().rows().end;
  }
  const Array* constants_of(std::size_t column) const {
    return column < constants.size() && constants[column] ? &*constants[column] : nullptr;
  }
};

}  // namespace lamella::internal::scan
