// The ways to make a Scan from options.
#include <algorithm>
#include <utility>

#include "arrow/process_bound_reader.h"
#include "arrow/trim.h"
#include "exchange/text_table.h"
#include "io/open/storage_for.h"
#include "query/planned_query.h"
#include "query/result_metadata.h"
#include "table/inputs/sources.h"
#include "table/take.h"

namespace lamella {

using namespace internal;
using namespace internal::query;

namespace {

std::vector<scan::TableColumn> resolve_columns(const Schema& table, const Columns& columns,
                                               const ReadOptions& how) {
  if (!columns.names()) return scan::all_columns(table);
  const sql::Scope scope(table);
  std::vector<scan::TableColumn> resolved;
  for (const std::string& name : *columns.names())
    resolved.push_back({sql::resolve_column(scope, name)});
  if (const std::string& name = how.filename_column;
      !name.empty() && std::ranges::count(*columns.names(), name) == 0) {
    resolved.push_back({sql::resolve_name(scope, name)});
  }
  return resolved;
}

Scan scan_table(LogicalQuery query, const ScanOptions& what, const std::optional<Expr>& where,
                bool opened_table) {
  const ReadOptions& how = query.options();
  if (where) query.filter(sql::share(*where));
  if (what.columns.names() || !how.row_number_column.empty()) {
    std::vector<ResultItem> items;
    for (const scan::TableColumn& column :
         resolve_columns(query.table_schema(), what.columns, how)) {
      items.push_back({sql::reference_to(query.table_schema(), column.path)});
    }
    query.select_numbered(std::move(items));
  }
  query.limit(what.limit, what.offset);
  return make_scan(std::move(query), opened_table);
}

}  // namespace

Dataset::Dataset(const Source& source, ReadOptions options)
    : table_(table::Table::open(source, options)), options_(std::move(options)) {}

Schema Dataset::schema() const { return *table_->schema(options_); }

FileMetadata Dataset::metadata() const { return table_->metadata(); }

Scan Dataset::scan(const ScanOptions& what) const { return scan(what, options_); }

Scan Dataset::scan(const ScanOptions& what, const ReadOptions& given) const {
  ReadOptions how = given;
  how.keys = options_.keys;
  how.aad_prefix = options_.aad_prefix;
  return scan_table({table_, how, what.rows}, what,
                    parse_filter(what.where, what.params, how.limits), false);
}

BatchReader Dataset::take(std::span<const std::uint64_t> rows, const Columns& columns) const {
  const std::shared_ptr<const Schema> whole = table_->schema(options_);
  const std::vector<scan::TableColumn> resolved = resolve_columns(*whole, columns, options_);
  const scan::TableRequest request{.columns = resolved,
                                   .row_number_column = options_.row_number_column};
  const auto taken =
      std::make_shared<BatchReader>(table::take_rows(table_, request, options_, rows));

  const std::vector<Field>& fields = taken->schema().fields;
  std::vector<sql::FieldPath> origins(fields.size());
  std::ranges::transform(resolved, origins.begin(), &scan::TableColumn::path);
  const auto schema =
      std::make_shared<const Schema>(Schema{fields, taken_metadata(*whole, fields, origins)});
  const auto next = [taken] { return taken->next(); };
  BatchReader reader =
      bound_to_process(trimmed(reader_of(schema, next), options_.strings == Strings::Plain));
  reader.set_origin(table::with_keys(table_->origin(), options_.keys));
  return reader;
}

Scan scan(const Source& given, const ScanOptions& what, const ReadOptions& options) {
  ReadOptions how = options;
  how.storage_options = io::given_for_source(options.storage_options, given);
  const std::optional<Expr> where = parse_filter(what.where, what.params, how.limits);
  const auto make = [&](const auto& table) {
    return scan_table({table, how, what.rows}, what, where, true);
  };
  const Source source = table::with_formats(given, how, what);
  if (const auto batches = table::BatchTable::open(source, how)) return make(batches);
  if (how.input) exchange::refuse_text_options(*how.input);
  // Rows that are chosen by number count every file.
  return table::with_table(source, how, what.rows ? std::nullopt : where, make);
}

}  // namespace lamella
