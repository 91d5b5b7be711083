// The ways to make a Scan from options.
#include <algorithm>
#include <map>
#include <utility>

#include "arrow/process_bound_reader.h"
#include "arrow/trim.h"
#include "exchange/text_table.h"
#include "io/open/storage_for.h"
#include "query/planned_query.h"
#include "query/result_metadata.h"
#include "scan/lookup/lookup_cache.h"
#include "table/inputs/sources.h"
#include "table/take.h"

namespace lamella {

using namespace internal;
using namespace internal::query;

/// What a Dataset keeps between calls of `take`.
struct internal::query::TakeCache {
  struct Request {
    table::PreparedTake take;
    /// The columns that were asked for, with the metadata that is true of rows in any order.
    std::shared_ptr<const Schema> schema;
    /// The place of each of those among the columns of `take`, which has any row numbers last.
    std::vector<std::size_t> places;
  };
  struct Contents {
    std::map<std::optional<std::vector<std::string>>, std::shared_ptr<const Request>> requests;
    std::shared_ptr<scan::LookupCache> lookups;
  };

  SharedCache<Contents> contents;
};

namespace {

/// The row numbers, if they are named, have the place after the table's last column.
std::vector<scan::TableColumn> resolve_columns(const Schema& table, const Columns& columns,
                                               const ReadOptions& how) {
  if (!columns.names()) return scan::all_columns(table);
  const sql::Scope scope(table);
  std::vector<scan::TableColumn> resolved;
  for (const std::string& name : *columns.names()) {
    const bool is_numbers =
        !name.empty() && name == how.row_number_column && scope.find(name).empty();
    resolved.push_back(
        {is_numbers ? sql::FieldPath{table.fields.size()} : sql::resolve_column(scope, name)});
  }
  if (const std::string& name = how.filename_column;
      !name.empty() && std::ranges::count(*columns.names(), name) == 0) {
    resolved.push_back({sql::resolve_name(scope, name)});
  }
  return resolved;
}

std::shared_ptr<const TakeCache::Request> prepare_take(
    const std::shared_ptr<const table::Table>& table, const Columns& columns,
    const ReadOptions& how) {
  const std::shared_ptr<const Schema> whole = table->schema(how);
  std::vector<scan::TableColumn> asked = resolve_columns(*whole, columns, how);
  const sql::FieldPath numbers = {whole->fields.size()};
  const auto is_numbers = [&](const scan::TableColumn& column) { return column.path == numbers; };
  std::vector<scan::TableColumn> stored = asked;
  if (std::erase_if(stored, is_numbers) == 0 && !how.row_number_column.empty()) {
    asked.push_back({numbers});
  }
  table::PreparedTake take(table, {.columns = stored, .row_number_column = how.row_number_column},
                           how);

  std::vector<std::size_t> places;
  std::vector<Field> fields;
  std::vector<sql::FieldPath> origins;
  for (std::size_t next = 0; const scan::TableColumn& column : asked) {
    places.push_back(is_numbers(column) ? stored.size() : next++);
    fields.push_back(take.schema()->fields[places.back()]);
    origins.push_back(is_numbers(column) ? sql::FieldPath() : column.path);
  }
  auto schema =
      std::make_shared<const Schema>(Schema{fields, taken_metadata(*whole, fields, origins)});
  return std::make_shared<const TakeCache::Request>(
      TakeCache::Request{std::move(take), std::move(schema), std::move(places)});
}

Batch as_asked(const Batch& taken, const TakeCache::Request& request) {
  std::vector<Array> columns;
  columns.reserve(request.places.size());
  for (const std::size_t place : request.places) columns.push_back(taken.columns()[place]);
  return {request.schema, std::move(columns), taken.row_count()};
}

Scan scan_table(LogicalQuery query, const ScanOptions& what, const std::optional<Expr>& where,
                bool opened_table) {
  const ReadOptions& how = query.options();
  if (where) query.filter(sql::share(*where));
  if (what.columns.names() || !how.row_number_column.empty()) {
    std::vector<ResultItem> items;
    for (const scan::TableColumn& column :
         resolve_columns(query.table_schema(), what.columns, how)) {
      items.push_back({sql::reference_to(*query.schema(), column.path)});
    }
    query.select_numbered(std::move(items));
  }
  query.limit(what.limit, what.offset);
  return make_scan(std::move(query), opened_table);
}

}  // namespace

Dataset::Dataset(const Source& source, ReadOptions options)
    : table_(table::Table::open(source, options)),
      options_(std::move(options)),
      take_cache_(std::make_shared<const TakeCache>()) {}

Dataset::Dataset(std::shared_ptr<const table::Table> table, ReadOptions options)
    : table_(std::move(table)),
      options_(std::move(options)),
      take_cache_(std::make_shared<const TakeCache>()) {}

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
  constexpr std::size_t kMostRequests = 32;
  auto [request, lookups] = take_cache_->contents.with_lock([&](TakeCache::Contents& kept) {
    if (!kept.lookups) kept.lookups = std::make_shared<scan::LookupCache>(options_);
    const auto known = kept.requests.find(columns.names());
    return std::pair(known == kept.requests.end() ? nullptr : known->second, kept.lookups);
  });
  if (!request) {
    request = prepare_take(table_, columns, options_);
    take_cache_->contents.with_lock([&, &request = request](TakeCache::Contents& kept) {
      if (kept.requests.size() >= kMostRequests) kept.requests.clear();
      kept.requests[columns.names()] = request;
    });
  }
  const auto taken = std::make_shared<BatchReader>(request->take.rows(rows, std::move(lookups)));
  const auto next = [taken, request = request] {
    const std::optional<Batch> batch = taken->next();
    return batch ? std::optional(as_asked(*batch, *request)) : std::nullopt;
  };
  BatchReader reader = bound_to_process(
      trimmed(reader_of(request->schema, next), options_.strings == Strings::Plain));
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
