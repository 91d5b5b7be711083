#include "query/any_groups.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "arrow/type_traits.h"
#include "query/operators/key_filter.h"
#include "query/operators/operators.h"
#include "query/planner.h"

namespace lamella::internal::query {
namespace {

constexpr std::uint64_t kMostAnyGroups = 1024;
constexpr std::uint64_t kLeadingRows = 16'384;
/// In a smaller table, a search that finds too few keys would add too much.
constexpr std::uint64_t kFewestRowsToSearch = 16 * kLeadingRows;

/// Returns how many groups are used, or 0 unless those are few and may be any.
std::uint64_t count_of_any_groups(const LogicalQuery& query) {
  const QueryStage& first = query.stages()[0];
  if (!query.table() || query.rows() || !first.is_grouped || first.has_offset_or_limit()) return 0;
  const QueryStage& next = query.stages()[1];
  if (!next.conditions.empty() || !next.order.empty() || !next.limit ||
      *next.limit > kMostAnyGroups || next.offset > kMostAnyGroups - *next.limit) {
    return 0;
  }
  const bool is_large =
      query.table()->has_counts() && query.table()->row_count() >= kFewestRowsToSearch;
  return is_large ? next.offset + *next.limit : 0;
}

bool can_filter_by(const expr::BoundPtr& key) {
  return key->is_column() && !key->is_always_null() && !is_nested(key->id()) &&
         key->lane() != expr::Lane::Real && key->lane() != expr::Lane::Truth;
}

LogicalQuery of_leading_rows(const LogicalQuery& query, std::vector<QueryStage> stages) {
  return {query.table(), query.options(),
          RowSelection::from_ranges({{0, kLeadingRows}}, query.table()->row_count()),
          std::move(stages)};
}

/// Returns how many different values a column of the groups has.
std::size_t count_values_of_key(std::span<const Batch> groups, std::size_t column) {
  std::set<std::optional<std::string_view>> values;
  for (const Batch& batch : groups) {
    const Array& keys = batch.columns()[column];
    for (std::size_t row = 0; row < keys.size(); ++row) {
      values.insert(keys.is_null(row) ? std::nullopt : std::optional(keys.bytes(row)));
    }
  }
  return values.size();
}

/// Returns a query that has at least these groups. A test of a key passes all of a group's rows or
/// none, and the key with the most values is likely to pass the fewest.
LogicalQuery narrowed_to_groups(const LogicalQuery& query, std::span<const Batch> groups) {
  std::vector<QueryStage> stages = query.stages();
  QueryStage& first = stages[0];
  if (first.calls.empty()) return of_leading_rows(query, std::move(stages));
  std::vector<std::size_t> counts(first.outputs.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (can_filter_by(first.outputs[i])) counts[i] = count_values_of_key(groups, i);
  }
  const std::size_t best = std::ranges::max_element(counts) - counts.begin();
  first.conditions.push_back(is_key_of(groups, best, first.outputs[best]));
  return query.with_stages(std::move(stages));
}

}  // namespace

OperatorPtr plan_for_any_groups(const LogicalQuery& query,
                                const std::function<OperatorPtr(const LogicalQuery&)>& plan) {
  const std::uint64_t count = count_of_any_groups(query);
  const QueryStage& first = query.stages()[0];
  if (count == 0 || (!first.calls.empty() && std::ranges::none_of(first.outputs, can_filter_by))) {
    return plan(query);
  }
  Demand keys;
  for (std::size_t i = 0; i < first.outputs.size(); ++i) keys.outputs.push_back({i});
  const QueryStage enough{.input = first.schema, .limit = count, .schema = first.schema};
  LogicalQuery leading = of_leading_rows(query, {first, enough});
  ReadOptions without_progress = query.options();
  without_progress.progress = nullptr;
  leading.set_options(std::move(without_progress));
  const OperatorPtr search = plan_rows(leading, keys);
  const OperatorPtr whole = plan(query);
  const auto plan_for_keys = [=](const SubqueryRows& rows_of, const Context& /*context*/) {
    std::vector<Batch> groups;
    std::uint64_t found = 0;
    for (const Batch& batch : rows_of(0)) found += groups.emplace_back(batch).row_count();
    return found < count ? whole : plan(narrowed_to_groups(query, groups));
  };
  return make_after_subqueries({make_step(search, "subquery", "keys of the first rows")}, whole,
                               plan_for_keys);
}

}  // namespace lamella::internal::query
