// The planner works back from the last stage, and asks each earlier one only for what is used.
#include "query/planner.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

#include "expr/binder.h"
#include "expr/monotonic.h"
#include "query/any_groups.h"
#include "query/stage_work.h"
#include "query/subqueries.h"
#include "sql/analysis.h"

namespace lamella::internal::query {
namespace {

/// A top-k that passes the memory limit is slower than a sort, so where the limit does not allow
/// this many bytes for each of its rows, all rows are sorted instead.
constexpr std::uint64_t kTopRowBytes = 8 << 10;
constexpr std::uint64_t kAlwaysTopRows = 64;

/// Returns the lists of the field at `path` within `lists`.
expr::BoundPtr lists_below(const expr::BoundPtr& lists, const sql::FieldPath& path,
                           const Schema& input) {
  if (path.size() <= 1) return lists;
  return expr::bind_value(*sql::member_at(lists->source, lists->type(), path), input);
}

Flow sorted_rows(StageWork& work) {
  Flow flow = read_input(work);
  flow.filter(work.conditions);
  if (!work.order.empty()) {
    flow.sort(work.order, work.top_count());
    if (work.top_count() && work.stage.offset == 0) work.has_slice = false;
  }
  if (work.has_slice)
    flow.continue_with(make_limit(flow.last(), work.stage.offset, work.stage.limit));
  if (work.pick) flow.continue_with(make_pick(flow.last(), *work.pick));
  return flow;
}

/// Groups the rows. The least or greatest of times that are made from integers is made from the
/// least or greatest integer, which statistics may know.
void group_rows(StageWork& work, Flow& flow) {
  using enum aggregate::AggregateFunction;
  const std::shared_ptr<const Schema> wanted = work.schema;
  const auto grouped = std::make_shared<Schema>(*wanted);
  std::deque<BoundAggregate> of_counts;
  std::vector<Computation> columns;
  columns.reserve(wanted->fields.size());
  for (std::size_t i = 0; i < wanted->fields.size(); ++i) columns.emplace_back(i);
  for (std::size_t i = work.values.size(); i < columns.size(); ++i) {
    const BoundAggregate*& bound = work.calls[i - work.values.size()];
    const bool is_extreme = bound->call.function == Min || bound->call.function == Max;
    const expr::BoundPtr count = is_extreme ? expr::counting_column(*bound->argument) : nullptr;
    if (!count) continue;
    columns[i] = Computation(bound->argument, {{count->path, i}});
    BoundAggregate& of_count = of_counts.emplace_back(*bound);
    of_count.argument = count;
    grouped->fields[i].type = of_count.type = aggregate_result_type(bound->call, *count->stored);
    bound = &of_count;
  }
  work.schema = grouped;
  aggregate_rows(work, flow);
  if (of_counts.empty()) return;
  flow.continue_with(make_projection(flow.last(), std::move(columns), wanted, ""));
}

void unnest_rows(const StageWork& work, Flow& flow) {
  std::string lists;
  for (const expr::BoundPtr& value : std::span(work.values).last(work.list_count)) {
    add_to_list(lists, text_of(*value));
  }
  flow.project(work.values, work.schema);
  flow.continue_with(make_unnest(flow.last(), work.values.size() - work.list_count, lists));
  flow.tie_breakers.clear();
}

/// Tells whether the query's batches are still those that the scan cut.
bool keeps_batches(const LogicalQuery& query) {
  const QueryStage& stage = query.stages()[0];
  return query.table() && query.stages().size() == 1 && stage.order.empty() &&
         (stage.conditions.empty() || query.options().row_number_column.empty());
}

OperatorPtr plan_last_stage(const LogicalQuery& query, const Demand& demand) {
  return plan_for_any_groups(query, [demand](const LogicalQuery& narrowed) {
    return plan_stage({narrowed, narrowed.stages().size() - 1, demand}).last();
  });
}

}  // namespace

void add_fields(const expr::BoundPtr& value, std::vector<sql::FieldPath>& fields) {
  if (value) std::ranges::move(expr::fields_of(*value), std::back_inserter(fields));
}

StageWork::StageWork(const LogicalQuery& query, std::size_t index, Demand demand)
    : query(query),
      index(index),
      stage(query.stages()[index]),
      demand(std::move(demand)),
      conditions(stage.conditions),
      has_slice(stage.offset != 0 || stage.limit.has_value()),
      pick(stage.pick) {
  choose_values();
  // Without columns, only the number of rows can be seen.
  is_order_used =
      !schema->fields.empty() && (has_slice || pick || stage.ranking || follows_row_order() ||
                                  (this->demand.is_order_used && !stage.is_grouped));
  if (is_order_used && stage.limit != 0) order = stage.order;
  // Only the order of a column can be told by its statistics.
  for (Ordering<expr::BoundPtr>& term : order) {
    if (expr::BoundPtr count = expr::counting_column(*term.value)) term.value = std::move(count);
  }
}

void StageWork::choose_values() {
  const std::size_t own_count = stage.passes_through() ? SIZE_MAX : stage.outputs.size();
  Schema used{.metadata = stage.schema->metadata};
  std::vector<bool> is_unnested(stage.unnested.size());
  const auto add_lists = [&](std::size_t position, const sql::FieldPath& below) {
    values.push_back(lists_below(stage.unnested[position], below, *stage.input));
    used.fields.push_back(expr::result_field(*values.back()));
    is_unnested[position] = true;
    ++list_count;
  };
  for (sql::FieldPath path : demand.outputs) {
    if (path[0] >= own_count && !stage.is_grouped) {
      const std::size_t position = std::exchange(path[0], 0) - own_count;
      if (!stage.ranking) add_lists(position, path);
      continue;
    }
    used.fields.push_back(sql::projected_field(*stage.schema, path));
    path[0] < own_count ? values.push_back(stage.output(path))
                        : calls.push_back(&stage.calls[path[0] - own_count]);
  }
  // A list whose elements are not used still decides how many rows there are.
  for (std::size_t i = 0; i < stage.unnested.size(); ++i) {
    if (is_unnested[i]) continue;
    add_lists(i, sql::cheapest_leaf(stage.unnested[i]->type()));
  }
  schema = std::make_shared<const Schema>(std::move(used));
}

std::optional<std::size_t> StageWork::top_count() const {
  if (order.empty() || !stage.limit) return std::nullopt;
  const std::uint64_t most =
      std::clamp(query.options().memory_limit.value_or(UINT64_MAX) / kTopRowBytes, kAlwaysTopRows,
                 kMostTopRows);
  if (*stage.limit > most || stage.offset > most - *stage.limit) return std::nullopt;
  return stage.offset + *stage.limit;
}

std::vector<expr::BoundPtr> StageWork::expressions() const {
  std::vector<expr::BoundPtr> all = values;
  all.insert(all.end(), conditions.begin(), conditions.end());
  for (const BoundAggregate* call : calls)
    std::ranges::move(call->inputs(), std::back_inserter(all));
  for (const Ordering<expr::BoundPtr>& key : order) all.push_back(key.value);
  return all;
}

std::vector<sql::FieldPath> StageWork::fields_read() const {
  std::vector<sql::FieldPath> fields;
  for (const expr::BoundPtr& value : expressions()) add_fields(value, fields);
  if ((reads_files() && top_count()) || scan_numbers_rows()) fields.push_back(row_numbers());
  return fields;
}

Flow plan_stage(StageWork work) {
  Flow flow = work.stage.ranking ? ranked_rows(work) : sorted_rows(work);
  if (work.stage.is_grouped) {
    group_rows(work, flow);
  } else if (work.stage.ranking) {
    flow.project(work.values, work.schema, {flow.column_count() - 1});
  } else if (work.list_count != 0) {
    unnest_rows(work, flow);
  } else {
    if (!work.demand.is_sorted_later) flow.tie_breakers.clear();
    flow.tie_breakers = flow.project(work.values, work.schema, flow.tie_breakers);
  }
  return flow;
}

OperatorPtr plan_rows(const LogicalQuery& query, const Demand& demand) {
  return plan_after_subqueries(
      query, [demand](const LogicalQuery& answered) { return plan_last_stage(answered, demand); });
}

OperatorPtr plan_query(const LogicalQuery& query, Wanted wanted) {
  Demand demand;
  for (std::size_t i = 0; wanted == Wanted::Rows && i < query.schema()->fields.size(); ++i) {
    demand.outputs.push_back({i});
  }
  const OperatorPtr last = plan_rows(query, demand);
  return keeps_batches(query) ? last : make_rebatch(last);
}

}  // namespace lamella::internal::query
