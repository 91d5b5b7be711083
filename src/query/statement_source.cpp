#include "query/statement_source.h"

#include <cstdlib>
#include <string>
#include <utility>

#include "arrow/batch_source.h"
#include "base/secrets.h"
#include "lamella/option_table.h"
#include "query/planned_query.h"
#include "sql/field_path.h"
#include "sql/suggestion.h"

namespace lamella::internal::query {
namespace {

constexpr std::size_t kShownPathBytes = 400;

/// No shell sees a path within a statement, so a leading ~ is expanded here.
std::string with_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  const bool starts_at_home = path == "~" || path.starts_with("~/");
  return starts_at_home && home != nullptr && *home != '\0' ? home + path.substr(1) : path;
}

/// Returns the name under which the inputs have the table. Tables are named by the rules for
/// columns.
std::string table_name(const sql::SelectStatement& select, const QueryOptions& inputs) {
  Schema names;
  for (const auto& [name, source] : inputs.tables) names.fields.push_back({.name = name});
  for (const auto& [name, view] : inputs.views) {
    if (inputs.tables.contains(name)) {
      fail<InvalidArgument>("\"{}\" names both a table and a view", clipped(name));
    }
    names.fields.push_back({.name = name});
  }
  try {
    return sql::field_at(names, sql::resolve_reference(names, col(select.from))).name;
  } catch (const InvalidArgument&) {
    const std::string near = sql::suggestion(names.fields, select.from);
    if (!near.empty())
      sql::fail_at(select.from_location, "unknown table \"{}\"{}", clipped(select.from), near);
    sql::fail_at(select.from_location,
                 "unknown table \"{0}\"; a file's path goes in single quotes: FROM '{0}'",
                 clipped(select.from, kShownPathBytes));
  }
}

}  // namespace

const Scan* find_view(const sql::SelectStatement& select, const QueryOptions& inputs) {
  if (select.from_is_path) return nullptr;
  const auto view = inputs.views.find(table_name(select, inputs));
  return view == inputs.views.end() ? nullptr : &view->second;
}

Source find_source(const sql::SelectStatement& select, const QueryOptions& inputs) {
  if (select.from_is_path) return with_home(select.from);
  if (const Scan* view = find_view(select, inputs)) {
    return Source::batches([rows = *view] { return rows.batches(); }, "<Scan>");
  }
  return inputs.tables.at(table_name(select, inputs));
}

std::optional<LogicalQuery> query_of_view(const Scan& view, const ReadOptions& options) {
  LogicalQuery query = view.planned().query;
  ReadOptions merged = query.options();
  const ReadOptions defaults;
  for (const Option<ReadOptions>& option : option_table(defaults)) {
    const OptionValue value = option.get(options);
    if (value == option.get(defaults)) continue;
    if (option.group == OptionGroup::Table || option.group == OptionGroup::Columns) {
      return std::nullopt;
    }
    option.set(merged, value);
  }
  for (const Option<Limits>& limit : option_table(defaults.limits)) {
    const OptionValue value = limit.get(options.limits);
    if (value != limit.get(defaults.limits)) limit.set(merged.limits, value);
  }
  if (!merged.keys) merged.keys = options.keys;
  if (options.interrupted) merged.interrupted = options.interrupted;
  if (options.progress) merged.progress = options.progress;
  if (options.warn) merged.warn = options.warn;
  query.set_options(std::move(merged));
  return query;
}

Keys keys_among(const QueryOptions& inputs) {
  for (const auto& [name, view] : inputs.views) {
    if (view.has_keys()) return view.batches().origin()->keys();
  }
  for (const auto& [name, source] : inputs.tables) {
    for (const Source::Part& part : source.parts()) {
      const table::Origin* origin = part.batches ? part.batches->origin.get() : nullptr;
      if (origin != nullptr && origin->keys()) return origin->keys();
    }
  }
  return {};
}

}  // namespace lamella::internal::query
