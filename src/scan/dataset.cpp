// The ways to make a Scan from options.
#include <utility>

#include "base/fail.h"
#include "lamella/scan.h"
#include "scan/output/take.h"

namespace lamella {
namespace {

std::vector<OutputColumn> resolve_columns(const Schema& table, const Columns& columns) {
  if (!columns.names()) return all_columns(table);
  std::vector<OutputColumn> resolved;
  for (const std::string& name : *columns.names()) resolved.push_back({resolve_name(table, name)});
  return resolved;
}

std::optional<Expr> parse_where(const ScanOptions& what) {
  if (const auto* text = std::get_if<std::string>(&what.where.variant()))
    return sql(*text, what.params);
  if (!what.params.empty()) fail<InvalidArgument>("params are given, but no filter text uses them");
  if (const auto* expr = std::get_if<Expr>(&what.where.variant())) return *expr;
  return std::nullopt;
}

Scan make_scan(const std::shared_ptr<const ParquetFile>& file, const ScanOptions& what,
               const ReadOptions& how, bool opened_file) {
  const std::shared_ptr<const Schema> table = file->schema(how);
  const ScanRequest request{.columns = resolve_columns(*table, what.columns),
                            .where = parse_where(what),
                            .rows = what.rows,
                            .offset = what.offset,
                            .limit = what.limit,
                            .opened_file = opened_file};
  return Scan(std::make_shared<const ScanSpec>(file, table, request, how));
}

}  // namespace

Dataset::Dataset(const Source& source, ReadOptions options)
    : file_(ParquetFile::open(source)), options_(std::move(options)) {}

Schema Dataset::schema() const { return *file_->schema(options_); }

FileMetadata Dataset::metadata() const {
  const Footer& footer = file_->footer();
  return {.row_count = footer.row_count(),
          .row_group_count = footer.row_groups().size(),
          .bytes = file_->source().size(),
          .created_by = footer.created_by(),
          .key_values = footer.key_values()};
}

Scan Dataset::scan(const ScanOptions& what) const { return scan(what, options_); }

Scan Dataset::scan(const ScanOptions& what, const ReadOptions& how) const {
  return make_scan(file_, what, how, false);
}

BatchReader Dataset::take(std::span<const std::uint64_t> rows, const Columns& columns) const {
  const std::shared_ptr<const Schema> table = file_->schema(options_);
  return take_rows(file_, table, {.columns = resolve_columns(*table, columns)}, options_, rows);
}

Scan scan(const Source& source, const ScanOptions& what, const ReadOptions& how) {
  return make_scan(ParquetFile::open(source), what, how, true);
}

}  // namespace lamella
