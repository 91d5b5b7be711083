// The ways to make a Scan from options.
#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "dataset/take.h"
#include "lamella/scan.h"

namespace lamella {
namespace {

std::vector<TableColumn> resolve_columns(const Schema& table, const Columns& columns,
                                         const ReadOptions& how) {
  if (!columns.names()) return all_columns(table);
  std::vector<TableColumn> resolved;
  for (const std::string& name : *columns.names()) resolved.push_back({resolve_name(table, name)});
  if (const std::string& name = how.filename_column;
      !name.empty() && std::ranges::count(*columns.names(), name) == 0) {
    resolved.push_back({resolve_name(table, name)});
  }
  return resolved;
}

std::optional<Expr> parse_where(const ScanOptions& what) {
  if (const auto* text = std::get_if<std::string>(&what.where.variant()))
    return sql(*text, what.params);
  if (!what.params.empty()) fail<InvalidArgument>("params are given, but no filter text uses them");
  if (const auto* expr = std::get_if<Expr>(&what.where.variant())) return *expr;
  return std::nullopt;
}

Scan make_scan(const std::shared_ptr<const Table>& table, const ScanOptions& what,
               const std::optional<Expr>& where, const ReadOptions& how, bool opened_table) {
  const TableRequest request{.columns = resolve_columns(*table->schema(how), what.columns, how),
                             .where = where,
                             .rows = what.rows,
                             .offset = what.offset,
                             .limit = what.limit};
  return {std::make_shared<const TableScan>(table, request, how), opened_table};
}

}  // namespace

Dataset::Dataset(const Source& source, ReadOptions options)
    : table_(Table::open(source, options)), options_(std::move(options)) {}

Schema Dataset::schema() const { return *table_->schema(options_); }

FileMetadata Dataset::metadata() const { return table_->metadata(); }

Scan Dataset::scan(const ScanOptions& what) const { return scan(what, options_); }

Scan Dataset::scan(const ScanOptions& what, const ReadOptions& how) const {
  return make_scan(table_, what, parse_where(what), how, false);
}

BatchReader Dataset::take(std::span<const std::uint64_t> rows, const Columns& columns) const {
  return take_rows(table_, resolve_columns(*table_->schema(options_), columns, options_), options_,
                   rows);
}

Scan scan(const Source& source, const ScanOptions& what, const ReadOptions& how) {
  const std::optional<Expr> where = parse_where(what);
  // Rows that are chosen by number count every file.
  return with_table(source, how, what.rows ? std::nullopt : where,
                    [&](const auto& table) { return make_scan(table, what, where, how, true); });
}

}  // namespace lamella
