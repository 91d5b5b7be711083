// One scan of the table finds the rows by number, with all its pruning. The filter is not run
// again, so what is removed is exactly what was counted.
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "expr/binder.h"
#include "lamella/maintain.h"
#include "query/planned_query.h"
#include "sql/analysis.h"
#include "table/table_scan.h"
#include "tools/maintain/dead_categories.h"
#include "tools/maintain/replace_files.h"

namespace lamella {

using namespace internal;
using namespace internal::tools;

namespace {

/// Returns a replacement for each file that holds a row of the scan, which gives only row numbers.
std::vector<Replacement> plan_deletion(const table::TableScan& doomed) {
  std::vector<Replacement> replacements;
  auto file = doomed.table()->files().begin();
  std::vector<RowRange> ranges;
  const auto end_file = [&] {
    if (ranges.empty()) return;
    const auto rows = RowSelection::from_ranges(std::exchange(ranges, {}), file->rows().size());
    replacements.push_back({.files = {*file}, .rows = rows.complement()});
  };
  for (const Batch& batch : doomed.batches()) {
    for (const std::uint64_t row : batch.columns().back().values<std::int64_t>()) {
      for (; row >= file->rows().end; ++file) end_file();
      const std::uint64_t own = row - file->first_row;
      if (ranges.empty() || ranges.back().end != own) ranges.push_back({own, own});
      ++ranges.back().end;
    }
  }
  end_file();
  return replacements;
}

}  // namespace

WriteResult delete_rows(const Source& source, const Filter& where, const DeleteOptions& given) {
  ReplaceOptions options = replace_options(given.dry_run, given.read, given.write, given.keep);
  const InterruptionScope scope(options.read.interrupted);
  const std::optional<Expr> filter = query::parse_filter(where, given.params, options.read.limits);
  if (!filter)
    fail<InvalidArgument>("deleting needs a filter; the filter \"true\" takes every row");
  if (!options.read.row_number_column.empty()) {
    fail<InvalidArgument>("row_number_column cannot be given for deleting");
  }
  const auto find_rows = [&](const auto& table) {
    refuse_logged_table(source, *table, options.read);
    const std::shared_ptr<const Schema> schema = table->schema(options.read);
    const expr::BoundPtr condition =
        expr::bind_condition(*sql::clarified(sql::share(*filter), *schema), *schema);
    return table::TableScan(table, {.where = condition, .row_number_column = "row"}, options.read);
  };
  const table::TableScan doomed =
      table::with_table(source, options.read, filter, find_rows, table::Footers::Kept);
  std::vector<Replacement> replacements = plan_deletion(doomed);
  options.dead_categories =
      plan_dead_categories(source, doomed.table(), options.read, replacements);
  WriteResult result = replace_files(source, *doomed.table(), replacements, options);
  result.removed_rows -= std::exchange(result.rows, 0);
  return result;
}

}  // namespace lamella
