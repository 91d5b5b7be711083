// The rows that a loader deals out, and the scans that read them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/context.h"
#include "lamella/loader.h"
#include "query/logical_query.h"

namespace lamella::internal::loader {

/// What a table's footers say.
struct Survey {
  /// The table's rows, row group by row group. No range is empty.
  std::vector<RowRange> row_groups{};
  /// The mean bytes of a decoded row.
  double row_bytes = 0;
  /// Whether some strings may be far longer than their stored size suggests.
  bool may_hide_bytes = false;
  /// A hash of the footers and the deleted rows.
  std::uint64_t hash = 0;
};

/// Some columns of a table, under a filter that is bound once. It is immutable.
class RowSource {
 public:
  /// Throws as `Dataset::scan` does, and InvalidArgument for a filter that reads the clock.
  RowSource(const Dataset& dataset, const LoaderOptions& options);

  const std::shared_ptr<const Schema>& schema() const { return schema_; }
  const ReadOptions& options() const { return query_.options(); }
  bool has_filter() const { return !conditions_.empty(); }
  /// Returns the columns and the filter as text.
  std::string description() const;

  Survey survey() const;
  /// Streams one column with the numbers of the rows that pass the filter, ascending.
  BatchReader passing_row_numbers() const;
  /// Streams the rows that pass the filter within `ranges`, which ascend. The scan joins `run`, and
  /// reports neither progress nor warnings, so any thread may read it.
  BatchReader read(std::vector<RowRange> ranges, const Context& run,
                   std::function<bool()> interrupted) const;

 private:
  query::LogicalQuery query_;
  std::vector<sql::NodePtr> conditions_;
  /// Where each column is in the table. The path of the row numbers is empty.
  std::vector<sql::FieldPath> origins_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace lamella::internal::loader
