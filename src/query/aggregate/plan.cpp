#include "query/aggregate/plan.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "arrow/type_traits.h"
#include "base/fail.h"

namespace lamella::internal::query::aggregate {
namespace {

using enum AggregateFunction;

std::optional<StateKind> state_kind(AggregateFunction function) {
  switch (function) {
    case CountRows:
    case Count: return std::nullopt;
    case Sum:
    case Avg:
    case CountIf: return StateKind::Sum;
    case Min:
    case BoolAnd: return StateKind::Least;
    case Max:
    case BoolOr: return StateKind::Greatest;
    case StddevSamp:
    case StddevPop:
    case VarSamp:
    case VarPop: return StateKind::Moments;
    case Corr:
    case CovarPop:
    case CovarSamp: return StateKind::Comoments;
    case Median:
    case QuantileCont:
    case QuantileDisc: return StateKind::Samples;
    case ApproxCountDistinct:
    case ApproxQuantile: return StateKind::Sketch;
    case List:
    case StringAgg: return StateKind::AllRows;
    default: return StateKind::FirstRow;
  }
}

/// Returns the form in which a function reads its arguments and the keys of its order.
Form argument_form(AggregateFunction function, const Type& type) {
  const std::optional<StateKind> kind = state_kind(function);
  if (!kind) return Form::None;
  switch (*kind) {
    case StateKind::Moments:
    case StateKind::Comoments: return Form::Real;
    case StateKind::Sketch: return function == ApproxQuantile ? Form::Real : Form::Hash;
    case StateKind::Least:
    case StateKind::Greatest:
    case StateKind::Samples: return is_floating(type.id) ? Form::OrderedFloat : exact_form(type);
    default: return exact_form(type);
  }
}

bool keeps_nulls(AggregateFunction function) {
  return function == First || function == Last || function == ArgMinNull ||
         function == ArgMaxNull || function == List;
}

bool needs_distinct_feed(const AggregateCall& call) {
  const std::optional<StateKind> kind = state_kind(call.function);
  const bool ignores_repeats = call.function == CountRows || call.function == ApproxCountDistinct ||
                               kind == StateKind::Least || kind == StateKind::Greatest;
  return call.function == Mode || (call.distinct && !ignores_repeats);
}

std::vector<std::size_t> arguments_of(const AggregateCall& call) {
  if (call.function == CountRows) return {};
  if (!takes_two_values(call.function)) return {call.argument};
  return {call.argument, call.second_argument};
}

/// Returns the order in which a call wants its rows, given one whose `order` has no ties.
std::vector<sort::SortKey> wanted_order(const AggregateCall& call) {
  std::vector<sort::SortKey> order = call.order;
  if (call.function == Last) {
    for (sort::SortKey& key : order) key = {key.column, !key.descending, !key.nulls_first};
  } else if (!order.empty() && takes_two_values(call.function)) {
    const bool descending = call.function == ArgMax || call.function == ArgMaxNull;
    order.insert(order.begin(), {call.second_argument, descending});
  }
  return order;
}

const Type& input_type(const AggregationSpec& spec, std::size_t input) {
  if (input >= spec.inputs.size()) fail<InvalidArgument>("there is no input {}", input);
  return value_type(spec.inputs[input]);
}

Column key_column(std::size_t input, const Type& type) {
  return {.input = input, .form = key_form(type), .width = form_width(key_form(type), type)};
}

class Planner {
 public:
  Planner(const AggregationSpec& spec, std::vector<Column> keys, std::vector<Field> key_fields)
      : spec_(spec), key_fields_(std::move(key_fields)) {
    plan_.layout = RecordLayout(keys);
    plan_.feeds.push_back({.keys = std::move(keys)});
  }

  Plan plan(std::span<const AggregateCall> calls) && {
    auto schema = std::make_shared<Schema>(Schema{.fields = key_fields_});
    for (const AggregateCall& call : calls) {
      const Output& output = plan_.outputs.emplace_back(describe(call));
      schema->fields.push_back({.name = call.name, .type = *output.type});
    }
    plan_.schema = std::move(schema);
    // Counts go last, as any operand that reads the same rows will do for them.
    for (const bool counts : {false, true}) {
      for (Output& output : plan_.outputs) {
        if (state_kind(output.call.function).has_value() != counts) connect(output);
      }
    }
    return std::move(plan_);
  }

 private:
  using Positions = std::vector<std::size_t>;
  using Filter = std::optional<std::size_t>;

  const Type& type_of(Feed feed, std::size_t input) const {
    return feed == 0 ? input_type(spec_, input)
                     : plan_.distinct_plans[feed - 1].schema->fields[input].type;
  }

  Output describe(const AggregateCall& call) const {
    for (const double quantile : call.quantiles) {
      if (quantile >= 0 && quantile <= 1) continue;
      fail<InvalidArgument>("a quantile lies between 0 and 1, and {} does not", quantile);
    }
    if (call.filter) {
      const Type& type = type_of(0, *call.filter);
      if (type.id != TypeId::Boolean && type.id != TypeId::Null) {
        fail<InvalidArgument>("FILTER takes a condition, not {}", to_string(type));
      }
    }
    Output output{.call = call};
    if (call.function != CountRows) output.argument = type_of(0, call.argument);
    if (call.function == Median) output.call.quantiles = {0.5};
    output.type = std::make_shared<Type>(aggregate_result_type(call, output.argument));
    return output;
  }

  void connect(Output& output) {
    AggregateCall call = output.call;
    if (follows_row_order(call.function)) {
      if (!spec_.row_numbers) fail<InvalidArgument>("\"{}\" needs row numbers", call.name);
      call.order.push_back({*spec_.row_numbers});
    } else {
      call.order.clear();
    }
    output.counts_a_key = call.function == Count && call.distinct &&
                          std::ranges::count(spec_.keys, call.argument, &GroupKey::input) != 0;
    if (output.counts_a_key) call.distinct = false;
    const Feed feed = needs_distinct_feed(call) ? move_to_distinct_feed(call) : 0;

    Positions inputs = arguments_of(call);
    std::vector<sort::SortKey> order = wanted_order(call);
    for (sort::SortKey& key : order) {
      const std::size_t part =
          std::find(inputs.begin() + 1, inputs.end(), key.column) - inputs.begin();
      if (part == inputs.size()) inputs.push_back(key.column);
      key.column = part;
    }
    output.operand = operand_for(call, feed, inputs);

    const std::optional<StateKind> kind = state_kind(call.function);
    if (!kind) return;
    Positions& states = plan_.operands[output.operand].states;
    const auto shared = std::ranges::find(
        states, *kind, [&](std::size_t state) { return plan_.states[state].kind; });
    if (shared != states.end() && order.empty()) {
      output.state = *shared;
      return;
    }
    output.state = states.emplace_back(plan_.states.size());
    plan_.states.push_back({*kind, output.operand, std::move(order)});
  }

  std::size_t column_for(AggregateFunction function, Feed feed, std::size_t input) {
    const Type& type = type_of(feed, input);
    const Form form = argument_form(function, type);
    std::vector<Column>& columns = plan_.feeds[feed].columns;
    const Column column{.input = input, .form = form, .width = form_width(form, type)};
    const auto [entry, is_new] = columns_.emplace(std::pair(feed, column), columns.size());
    if (is_new) columns.push_back(column);
    return entry->second;
  }

  std::size_t operand_for(const AggregateCall& call, Feed feed, const Positions& inputs) {
    const auto rows = std::tuple(feed, call.filter, inputs);
    if (!state_kind(call.function) && operands_by_rows_.contains(rows)) {
      return operands_by_rows_[rows];
    }
    const auto column = [&](std::size_t input) { return column_for(call.function, feed, input); };
    Operand operand{.feed = feed, .filter = call.filter};
    std::vector<Column> parts;
    for (const std::size_t input : inputs) {
      const std::size_t position = operand.columns.emplace_back(column(input));
      parts.push_back(plan_.feeds[feed].columns[position]);
    }
    if (!inputs.empty() && !keeps_nulls(call.function)) operand.required = {operand.columns[0]};
    if (takes_two_values(call.function)) operand.required.push_back(operand.columns[1]);
    // A distinct feed has no row number for values that only filtered rows have.
    if (!call.order.empty()) operand.required.push_back(column(call.order.back().column));
    operand.layout = RecordLayout(parts);
    if (!parts.empty()) {
      operand.form = parts[0].form;
      operand.width = operand.is_record() ? operand.layout.stride() : parts[0].width;
    }
    const auto [entry, is_new] = operands_.emplace(
        std::tuple(feed, call.filter, operand.columns, operand.required), plan_.operands.size());
    if (is_new) plan_.operands.push_back(std::move(operand));
    operands_by_rows_.emplace(rows, entry->second);
    return entry->second;
  }

  /// Plans a grouping by the keys and the call's arguments, and makes the call read its result.
  Feed move_to_distinct_feed(AggregateCall& call) {
    const Positions arguments = arguments_of(call);
    const Filter filter = std::exchange(call.filter, std::nullopt);
    const std::vector<AggregateCall> calls = rank_distinct_values(call, arguments, filter);
    call.argument = plan_.key_count();
    call.second_argument = plan_.key_count() + 1;
    const Feed feed = plan_.feeds.size();
    if (calls.empty()) {
      const auto [entry, is_new] = plain_feeds_.emplace(std::pair(arguments, filter), feed);
      if (!is_new) return entry->second;
    }

    std::vector<Column> keys = plan_.feeds[0].keys;
    std::vector<Field> fields = key_fields_;
    plan_.feeds.push_back({.keys = keys});
    for (std::size_t i = 0; i < keys.size(); ++i) plan_.feeds[feed].keys[i].input = i;
    // Rows that fail the filter become nulls, which keep their group but are not counted.
    for (const std::size_t argument : arguments) {
      fields.push_back({.type = group_key_type(type_of(0, argument))});
      keys.emplace_back(key_column(argument, fields.back().type)).filter = filter;
    }
    plan_.distinct_plans.push_back(Planner(spec_, std::move(keys), std::move(fields)).plan(calls));
    return feed;
  }

  /// Returns the calls that give each distinct value the place of its first row in the call's
  /// order, and for mode its count before that. The call's order then refers to their results.
  std::vector<AggregateCall> rank_distinct_values(AggregateCall& call, const Positions& arguments,
                                                  const Filter& filter) const {
    if (call.order.empty()) return {};
    std::vector<sort::SortKey> written(call.order.begin(), call.order.end() - 1);
    std::erase_if(written, [&](const sort::SortKey& key) { return key.column == arguments[0]; });
    std::vector<AggregateCall> calls;
    const std::size_t first_result = plan_.key_count() + arguments.size();
    for (sort::SortKey& key : call.order) {
      if (key.column == arguments[0] && &key != &call.order.back()) {
        key.column = plan_.key_count();
        continue;
      }
      calls.push_back({.function = written.empty() ? Min : First,
                       .argument = key.column,
                       .filter = filter,
                       .order = written});
      key.column = first_result + calls.size() - 1;
    }
    if (call.function == Mode && !call.distinct) {
      call.order.insert(call.order.begin(), {first_result + calls.size(), true});
      calls.push_back({.function = Count, .argument = *spec_.row_numbers, .filter = filter});
    }
    return calls;
  }

  const AggregationSpec& spec_;
  std::vector<Field> key_fields_;
  Plan plan_;
  std::map<std::pair<Feed, Column>, std::size_t> columns_;
  std::map<std::tuple<Feed, Filter, Positions, Positions>, std::size_t> operands_;
  /// The first operand that reads some inputs, in whatever form.
  std::map<std::tuple<Feed, Filter, Positions>, std::size_t> operands_by_rows_;
  /// The distinct feeds that have no calls, by their arguments and their filter.
  std::map<std::pair<Positions, Filter>, Feed> plain_feeds_;
};

}  // namespace

Plan make_plan(const AggregationSpec& spec) {
  std::vector<Column> keys;
  std::vector<Field> fields;
  for (const GroupKey& key : spec.keys) {
    fields.push_back({.name = key.name, .type = group_key_type(input_type(spec, key.input))});
    keys.push_back(key_column(key.input, fields.back().type));
  }
  return Planner(spec, std::move(keys), std::move(fields)).plan(spec.calls);
}

}  // namespace lamella::internal::query::aggregate
