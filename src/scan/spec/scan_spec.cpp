#include "scan/spec/scan_spec.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/limit_checks.h"
#include "format/bloom_filter.h"

namespace lamella::internal::scan {
namespace {

RowSelection rows_of(const TableRequest& request, std::uint64_t row_count) {
  if (!request.rows) return RowSelection::all(row_count);
  RowSelection rows = request.rows->slice({0, row_count});
  if (rows.selected_count() != request.rows->selected_count()) {
    check_row_exists(request.rows->offset(request.rows->selected_count() - 1).ranges()[0].begin,
                     row_count);
  }
  return rows;
}

std::optional<std::vector<std::uint64_t>> list_hashes(const filter::ValueTest& test,
                                                      const format::ValueConverter& converter) {
  const auto values = test.passing_values();
  if (!values || values->size() > filter::kMaxPassingValues) return std::nullopt;
  std::vector<std::uint64_t> hashes;
  for (const std::string& value : *values) {
    const std::vector<std::string> forms = converter.stored_forms(value);
    if (forms.empty()) return std::nullopt;
    for (const std::string& form : forms) hashes.push_back(format::bloom::hash(bytes_of(form)));
  }
  return hashes;
}

std::shared_ptr<const Schema> schema_of(const Schema& table, std::span<const TableColumn> columns,
                                        const std::string& row_number_column) {
  auto schema = std::make_shared<Schema>(Schema{.metadata = table.metadata});
  std::map<std::string_view, int> uses;
  for (const auto& [path, alias, extractions] : columns)
    ++uses[alias ? *alias : sql::field_at(table, path).name];
  for (const auto& [path, alias, extractions] : columns) {
    Field& field = schema->fields.emplace_back(sql::projected_field(table, path));
    if (!extractions.empty()) field = {field.name, variant::extracts_type(extractions)};
    if (alias) {
      field.name = *alias;
    } else if (uses[field.name] > 1) {
      field.name = sql::dotted_name(table, path);
    }
  }
  if (const std::string& name = row_number_column; !name.empty()) {
    if (uses.contains(name)) {
      fail<InvalidArgument>("row_number_column \"{}\" is already the name of a column", name);
    }
    schema->fields.push_back({.name = name, .type = {.id = TypeId::Int64}, .nullable = false});
  }
  return schema;
}

bool overlaps(const ColumnConflict& conflict, const Schema& table, const sql::FieldPath& path) {
  // A conflict does not tell a map's keys from its values.
  sql::FieldPath known{path[0]};
  while (known.size() < path.size() && sql::field_at(table, known).type.id != TypeId::Map) {
    known.push_back(path[known.size()]);
  }
  const std::string name = sql::dotted_name(table, known) + '.';
  const std::string other = conflict.column + '.';
  return name.starts_with(other) || other.starts_with(name);
}

bool tests_column(const expr::Predicate& predicate, const ColumnConflict& conflict,
                  const Schema& table) {
  return std::ranges::any_of(
             predicate.fields,
             [&](const sql::FieldPath& path) { return overlaps(conflict, table, path); }) ||
         std::ranges::any_of(predicate.children, [&](const expr::Predicate& child) {
           return tests_column(child, conflict, table);
         });
}

}  // namespace

ScanSpec::ScanSpec(TableView view, const TableRequest& request, ReadOptions how)
    : table(std::move(view)),
      options(std::move(how)),
      validates_variants(request.validates_variants),
      outputs(request.columns),
      output_schema(schema_of(*table.schema, request.columns, request.row_number_column)),
      rows(rows_of(request, table.row_count())),
      offset(request.offset),
      limit(request.limit.value_or(UINT64_MAX)) {
  check_options(options);
  if (request.where) predicate = expr::make_predicate(request.where);
  if (limit == 0 || (!has_filter() && !predicate.value)) rows = rows.limit(0);
  if (!has_filter()) rows = rows.offset(std::exchange(offset, 0)).limit(limit);
}

bool ScanSpec::prunes_by(Pruning evidence) const {
  return std::ranges::count(options.pruning, evidence) > 0;
}

const ColumnConflict* ScanSpec::find_conflict(std::span<const ColumnConflict> conflicts,
                                              bool returns_values) const {
  for (const ColumnConflict& conflict : conflicts) {
    const auto is_in_conflict = [&](const sql::FieldPath& path) {
      return overlaps(conflict, *table.schema, path);
    };
    if (tests_column(predicate, conflict, *table.schema) ||
        (returns_values && std::ranges::any_of(outputs, is_in_conflict, &TableColumn::path))) {
      return &conflict;
    }
  }
  return nullptr;
}

void ScanSpec::refuse_conflicts(std::span<const ColumnConflict> conflicts,
                                bool returns_values) const {
  if (const ColumnConflict* conflict = find_conflict(conflicts, returns_values)) {
    conflict->refuse();
  }
}

std::vector<FieldPair> ScanSpec::match_columns(std::span<const Field> stored) const {
  const std::vector<Field>& columns = table.schema->fields;
  if (auto pairs = match_in_order(columns, stored)) return std::move(*pairs);
  return column_names_.with_lock([&](FieldMatcher& names) {
    if (names.size() == 0) {
      FieldMatcher all;
      for (const Field& column : columns) {
        all.add(column.name, table.constants_of(all.size()) != nullptr);
      }
      names = std::move(all);
    }
    return names.match(stored);
  });
}

const std::vector<std::uint64_t>* ScanSpec::bloom_hashes(
    const filter::ValueTest& test, const format::ValueConverter& converter) const {
  return hashes_.with_lock([&](auto& cached) {
    const auto [first, end] = cached.equal_range(&test);
    auto known = std::find_if(
        first, end, [&](const auto& entry) { return entry.second.converter == converter; });
    if (known == end) {
      known = cached.emplace(&test, Hashes{converter, list_hashes(test, converter)});
    }
    const auto& hashes = known->second.hashes;
    return hashes ? &*hashes : nullptr;
  });
}

void check_row_exists(std::uint64_t row, std::uint64_t row_count) {
  if (row >= row_count) {
    fail<InvalidArgument>("row {} is asked for, but the table has {} rows", row, row_count);
  }
}

void check_options(const ReadOptions& options) {
  constexpr unsigned kMostThreads = 4096;
  if (options.batch_rows && (*options.batch_rows == 0 || *options.batch_rows > INT32_MAX)) {
    fail<InvalidArgument>("batch_rows must be from 1 to {}", INT32_MAX);
  }
  if (options.threads > kMostThreads) {
    fail<InvalidArgument>("threads must be at most {}", kMostThreads);
  }
  if (options.concurrent_requests == 0 || options.concurrent_requests > kMostThreads) {
    fail<InvalidArgument>("concurrent_requests must be from 1 to {}", kMostThreads);
  }
  if (options.request_bytes == 0) fail<InvalidArgument>("request_bytes must be at least 1");
  validate(options.limits);
}

std::vector<TableColumn> all_columns(const Schema& table) {
  std::vector<TableColumn> columns;
  columns.reserve(table.fields.size());
  for (std::size_t i = 0; i < table.fields.size(); ++i) columns.push_back({{i}});
  return columns;
}

}  // namespace lamella::internal::scan
