// Planning a grouped stage.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "expr/bound/constant.h"
#include "expr/vector/arrays.h"
#include "query/from_statistics.h"
#include "query/operators/top_groups.h"
#include "query/stage_work.h"
#include "sql/analysis.h"
#include "sql/sql_text.h"

namespace lamella::internal::query {
namespace {

std::optional<ColumnAggregate::Function> recorded_as(aggregate::AggregateFunction function) {
  switch (function) {
    case aggregate::AggregateFunction::CountRows: return ColumnAggregate::Function::CountRows;
    case aggregate::AggregateFunction::Count: return ColumnAggregate::Function::Count;
    case aggregate::AggregateFunction::Min: return ColumnAggregate::Function::Min;
    case aggregate::AggregateFunction::Max: return ColumnAggregate::Function::Max;
    default: return std::nullopt;
  }
}

/// The result is empty unless every call is one that statistics might answer.
KnownAggregates look_up_in_statistics(const StageWork& work) {
  if (!work.whole_request || !work.stage.outputs.empty()) return {};
  std::vector<ColumnAggregate> asked;
  for (const BoundAggregate* bound : work.calls) {
    const std::optional<ColumnAggregate::Function> function = recorded_as(bound->call.function);
    if (!function || bound->call.distinct || bound->filter) return {};
    if (bound->argument && !work.is_stored(*bound->argument)) return {};
    asked.push_back({*function, bound->argument ? bound->argument->path : sql::FieldPath()});
  }
  if (asked.empty()) asked.push_back({ColumnAggregate::Function::CountRows});
  return [table = work.query.table(), request = *work.whole_request, asked,
          options = work.query.options()](scan::ScanRecorder* recorder) {
    return aggregate_from_statistics(table, request, asked, options, recorder);
  };
}

bool is_sum(const aggregate::AggregateCall& call) {
  return call.function == aggregate::AggregateFunction::Sum ||
         call.function == aggregate::AggregateFunction::Avg;
}

/// An exact value of the form `x + constant` or `x - constant`.
struct Shift {
  sql::NodePtr base;
  /// The stored value that is added.
  Int256 addend;
};

std::optional<Shift> as_shift(const expr::BoundExpr& value) {
  const sql::ExprNode& source = *value.source;
  const auto has_its_type = [&](const expr::BoundPtr& each) {
    return each->type() == value.type();
  };
  if (source.kind != sql::ExprNode::Kind::Call || (source.name != "+" && source.name != "-") ||
      source.operands.size() != 2 || value.operands.size() != 2 ||
      !expr::is_exact_number(value.id()) || !std::ranges::all_of(value.operands, has_its_type)) {
    return std::nullopt;
  }
  const std::size_t side = value.operand(0).constant && source.name == "+" ? 0 : 1;
  if (!value.operand(side).constant || value.operand(side).is_always_null()) return std::nullopt;
  const Int128 stored = *expr::stored_value(*value.operand(side).constant, value.type());
  const Int256 addend = Int256::load(&stored, sizeof(stored));
  return Shift{source.operands[1 - side], source.name == "+" ? addend : -addend};
}

/// Sums of one value plus different constants differ by multiples of their count, so they can all
/// read the argument with the greatest constant. The argument with the least is still computed if
/// it may overflow, since one of those two overflows whenever any does.
void share_shifted_sums(std::span<BoundAggregate> calls, const Schema& input) {
  using Member = std::pair<Int256, BoundAggregate*>;
  sql::ExpressionSet bases(input);
  std::map<std::pair<std::size_t, std::string>, std::vector<Member>> families;
  for (BoundAggregate& bound : calls) {
    const std::optional<Shift> shift =
        is_sum(bound.call) ? as_shift(*bound.argument) : std::nullopt;
    if (!shift) continue;
    families[{bases.add(shift->base), to_string(bound.argument->type())}].emplace_back(
        shift->addend, &bound);
  }
  for (auto& [key, members] : families) {
    std::ranges::sort(members, {}, &Member::first);
    const std::size_t computed = members[0].second->argument->may_fail ? 1 : 0;
    for (const auto& [addend, bound] : std::span(members).subspan(computed)) {
      bound->argument = members.back().second->argument;
      bound->call.addend = addend - members.back().first;
    }
  }
}

/// Returns which keys are functions of the keys that are columns. Such keys tell no more groups
/// apart, so they are computed once for each group. Floats are no such columns, since one group
/// holds both zeros, and nor are nested values, which may hold floats.
std::vector<bool> dependent_keys(std::span<const expr::BoundPtr> keys) {
  std::set<sql::FieldPath> columns;
  for (const expr::BoundPtr& key : keys) {
    if (key->is_column() && !is_floating(key->id()) && !is_nested(key->id())) {
      columns.insert(key->path);
    }
  }
  const auto is_key = [&](const sql::FieldPath& path) { return columns.contains(path); };
  std::vector<bool> is_dependent(keys.size());
  for (std::size_t i = 0; i < keys.size() && !columns.empty(); ++i) {
    // Only the grouping gives a nested key the layout that the stage's schema states.
    is_dependent[i] = !keys[i]->is_column() && !is_nested(keys[i]->id()) &&
                      std::ranges::all_of(expr::fields_of(*keys[i]), is_key);
  }
  return is_dependent;
}

/// The values that an aggregation reads of each row, without repeats.
class AggregationInputs {
 public:
  explicit AggregationInputs(const Schema& input) : sources_(input) {}

  /// Returns the value's position. A number that is computed only to be summed stays in its lane.
  std::size_t add(const expr::BoundPtr& value, bool is_summed = false) {
    const std::size_t position = sources_.add(value->source);
    if (position == values_.size()) {
      values_.push_back(value);
      stays_in_lane_.push_back(!value->is_column() && expr::is_number(value->id()));
    }
    if (!is_summed) stays_in_lane_[position] = false;
    return position;
  }

  aggregate::AggregateCall add(const BoundAggregate& bound) {
    aggregate::AggregateCall call = bound.call;
    if (bound.argument) call.argument = add(bound.argument, is_sum(call) && !call.distinct);
    if (bound.second_argument) call.second_argument = add(bound.second_argument);
    if (bound.filter) call.filter = add(bound.filter);
    for (std::size_t i = 0; i < call.order.size(); ++i) {
      call.order[i].column = add(bound.order_keys[i]);
    }
    return call;
  }

  std::vector<Type> types() const {
    std::vector<Type> types;
    types.reserve(values_.size());
    for (const expr::BoundPtr& value : values_) {
      const Type& own = value->is_column() ? *value->stored : value->type();
      types.push_back(stays_in_lane_[types.size()] ? expr::lane_type(own) : own);
    }
    return types;
  }

  std::vector<Computation> computations(const Flow& flow) const {
    return flow.computations(values_, stays_in_lane_);
  }

 private:
  sql::ExpressionSet sources_;
  std::vector<expr::BoundPtr> values_;
  std::vector<bool> stays_in_lane_;
};

/// Returns a column that rises from row to row, which is added unless the scan gives one.
std::size_t provide_row_numbers(const StageWork& work, Flow& flow) {
  if (work.scan_numbers_rows()) return flow.column_of(work.row_numbers());
  flow.continue_with(make_numbering(flow.last()));
  return flow.column_count() - 1;
}

/// Puts the keys that were left out of the grouping in their places among its columns.
void restore_keys(const StageWork& work, const std::vector<bool>& is_dependent, Flow& flow) {
  FlowPositions positions;
  for (std::size_t i = 0, column = 0; i < work.values.size(); ++i) {
    if (work.values[i]->is_column()) positions.emplace(work.values[i]->path, column);
    column += is_dependent[i] ? 0 : 1;
  }
  std::vector<Computation> columns;
  for (std::size_t i = 0, column = 0; i < work.schema->fields.size(); ++i) {
    const bool is_computed = i < is_dependent.size() && is_dependent[i];
    columns.push_back(is_computed ? Computation(work.values[i], positions) : Computation(column++));
  }
  flow.continue_with(make_projection(flow.last(), std::move(columns), work.schema, ""));
}

/// Returns the demand's top-k by a column of the grouping, which lacks the dependent keys.
std::optional<aggregate::Top> top_of(const StageWork& work, const std::vector<bool>& is_dependent) {
  std::optional<aggregate::Top> top = work.demand.top;
  if (!top) return top;
  const std::size_t column = top->key.column;
  if (column < is_dependent.size() && is_dependent[column]) return std::nullopt;
  top->key.column -= std::count(is_dependent.begin(),
                                is_dependent.begin() + std::min(column, is_dependent.size()), true);
  return top;
}

/// Returns whether the stage's rows can be scanned twice, cheaply and with the same result.
bool can_scan_twice(const StageWork& work) {
  if (!work.whole_request || work.whole_request->rows || work.stage.has_offset_or_limit()) {
    return false;
  }
  const expr::BoundPtr& where = work.whole_request->where;
  const auto is_callback = [](const sql::ExprNode& node) { return node.callback != nullptr; };
  const table::Table& table = *work.query.table();
  return !work.query.options().skip_damaged && table.has_counts() && !table.is_remote() &&
         (!where || sql::find_node(*where->source, is_callback) == nullptr);
}

/// Returns the groups that the next stage uses, if their keys and their counts of rows alone choose
/// those, and other aggregates read more than the keys.
std::optional<TopGroups> top_groups_of(const StageWork& work) {
  constexpr std::size_t kMostGroups = 128;
  const std::vector<expr::BoundPtr>& keys = work.values;
  const auto is_plain = [&](const expr::BoundPtr& key) {
    return work.is_stored(*key) && TopGroups::takes(*key->stored);
  };
  if (!work.demand.top || work.demand.top->count == 0 || work.demand.top->count > kMostGroups ||
      keys.empty() || !std::ranges::all_of(keys, is_plain)) {
    return std::nullopt;
  }
  TopGroups groups{.keys = keys, .count = work.demand.top->count};
  for (const auto& [value, descending, nulls_first] : work.query.stages()[work.index + 1].order) {
    if (!value->is_column() || value->path.size() != 1) return std::nullopt;
    const std::size_t column = value->path[0];
    if (column >= keys.size()) {
      const BoundAggregate& bound = work.stage.calls[column - keys.size()];
      if (!bound.inputs().empty()) return std::nullopt;
    }
    groups.order.push_back({std::min(column, keys.size()), descending, nulls_first});
  }
  for (std::size_t key = 0; key < keys.size(); ++key) {
    if (std::ranges::count(groups.order, key, &sort::SortKey::column) == 0) {
      groups.order.push_back({key});
    }
  }

  const auto is_no_key = [&](const sql::FieldPath& path) {
    return std::ranges::count(keys, path, &expr::BoundExpr::path) == 0;
  };
  bool saves_work = false;
  for (const BoundAggregate* bound : work.calls) {
    std::vector<sql::FieldPath> fields;
    for (const expr::BoundPtr& input : bound->inputs()) add_fields(input, fields);
    if (std::ranges::none_of(fields, is_no_key)) continue;
    saves_work = true;
    groups.keeps_values = groups.keeps_values || bound->call.distinct;
  }
  return saves_work ? std::optional(std::move(groups)) : std::nullopt;
}

/// Replaces the stage's scan by one that skips the groups whose aggregates nobody will see.
void scan_top_groups(const StageWork& work, Flow& flow) {
  std::optional<TopGroups> groups = top_groups_of(work);
  if (!groups || !can_scan_twice(work)) return;
  std::string keys;
  for (const expr::BoundPtr& key : work.values) add_to_list(keys, text_of(*key));
  std::string detail = fmt::format("rows of {} groups by {}", groups->count, keys);
  flow.continue_with(make_top_groups_scan(work.query.table(), *work.whole_request,
                                          std::move(*groups), work.query.options(),
                                          std::move(detail)));
}

std::string detail_of(const StageWork& work) {
  std::string keys;
  for (const expr::BoundPtr& key : work.values) add_to_list(keys, text_of(*key));
  std::string calls;
  for (const BoundAggregate* bound : work.calls) add_to_list(calls, sql::sql_text(*bound->source));
  return keys.empty() ? calls : (calls.empty() ? "distinct " : calls + " by ") + keys;
}

}  // namespace

bool StageWork::follows_row_order() const {
  return std::ranges::any_of(calls, [](const BoundAggregate* bound) {
    return aggregate::follows_row_order(bound->call.function);
  });
}

void aggregate_rows(const StageWork& work, Flow& flow) {
  scan_top_groups(work, flow);
  std::optional<std::size_t> row_numbers;
  if (work.follows_row_order()) row_numbers = provide_row_numbers(work, flow);
  const std::vector<bool> is_dependent = dependent_keys(work.values);
  std::vector<BoundAggregate> calls;
  calls.reserve(work.calls.size());
  for (const BoundAggregate* bound : work.calls) calls.push_back(*bound);
  share_shifted_sums(calls, *work.stage.input);

  aggregate::AggregationSpec spec{.top = top_of(work, is_dependent)};
  AggregationInputs inputs(*work.stage.input);
  auto field = work.schema->fields.begin();
  for (std::size_t i = 0; i < work.values.size(); ++i, ++field) {
    if (!is_dependent[i]) spec.keys.push_back({field->name, inputs.add(work.values[i])});
  }
  for (const BoundAggregate& bound : calls) {
    spec.calls.emplace_back(inputs.add(bound)).name = field++->name;
  }
  // There is one group, even if nothing is asked of it.
  if (work.schema->fields.empty()) spec.calls.emplace_back();
  spec.inputs = inputs.types();
  std::vector<Computation> computations = inputs.computations(flow);
  if (row_numbers) {
    spec.row_numbers = spec.inputs.size();
    spec.inputs.push_back({.id = TypeId::Int64});
    computations.emplace_back(*row_numbers);
  }

  const bool lacks_keys = spec.keys.size() < work.values.size();
  flow.continue_with(make_aggregate(flow.last(), std::move(computations), std::move(spec),
                                    look_up_in_statistics(work), detail_of(work)));
  if (lacks_keys) restore_keys(work, is_dependent, flow);
  flow.tie_breakers.clear();
  for (std::size_t key = 0; key < work.values.size(); ++key) {
    if (!is_nested(work.schema->fields[key].type.id)) flow.tie_breakers.push_back(key);
  }
}

}  // namespace lamella::internal::query
