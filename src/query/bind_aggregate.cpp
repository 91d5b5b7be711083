#include "query/bind_aggregate.h"

#include "arrow/type_traits.h"
#include "expr/binder.h"
#include "expr/bound/cast.h"
#include "expr/bound/constant.h"
#include "format/carried_annotation.h"
#include "format/file_values.h"
#include "variant/type.h"

namespace lamella::internal::query {
namespace {

using aggregate::AggregateFunction;

/// Returns the value of an expression as `type`, or `std::nullopt` if it is no constant.
std::optional<Value> constant_as(TypeId type, const sql::NodePtr& node, const sql::Scope& scope) {
  const expr::BoundPtr value = expr::bind_value(*sql::make_cast(node, {.id = type}), scope);
  if (value->reads != expr::BoundExpr::Reads::Nothing) return std::nullopt;
  return expr::fold(value)->constant;
}

double bind_quantile(const sql::NodePtr& node, const sql::Scope& scope) {
  const Value value = constant_as(TypeId::Float64, node, scope).value_or(Value());
  const auto* quantile = std::get_if<double>(&value.variant());
  if (quantile != nullptr && *quantile >= 0 && *quantile <= 1) return *quantile;
  sql::fail_at(node->location, "a quantile must be a constant from 0 to 1");
}

void bind_quantiles(const sql::NodePtr& node, const sql::Scope& scope,
                    aggregate::AggregateCall& call) {
  const auto* list = std::get_if<std::vector<Value>>(&node->value.variant());
  if (list == nullptr) {
    call.quantiles = {bind_quantile(node, scope)};
    return;
  }
  if (list->empty()) sql::fail_at(node->location, "the list of quantiles is empty");
  call.gives_list = true;
  call.quantiles.clear();
  for (const Value& member : *list) {
    call.quantiles.push_back(bind_quantile(sql::make_literal(member, node->location), scope));
  }
}

bool takes_quantiles(AggregateFunction function) {
  return function == AggregateFunction::QuantileCont ||
         function == AggregateFunction::QuantileDisc ||
         function == AggregateFunction::ApproxQuantile;
}

void check_argument_count(const sql::ExprNode& call, AggregateFunction function) {
  const std::size_t count = call.arguments().size();
  if (function == AggregateFunction::StringAgg) {
    if (count > 2) sql::fail_at(call.location, "{} takes one or two arguments", call.name);
  } else if (takes_quantiles(function) || aggregate::takes_two_values(function)) {
    if (count != 2) sql::fail_at(call.location, "{} takes two arguments", call.name);
  } else if (count != 1) {
    sql::fail_at(call.location, "{} takes one argument", call.name);
  }
}

expr::BoundPtr as_type(TypeId type, const expr::BoundPtr& value, const sql::Scope& scope) {
  const Type& stored = value->is_column() ? value_type(*value->stored) : value->type();
  if (value->id() == type && !is_decimal(stored.id)) return value;
  return expr::bind_value(*sql::make_cast(value->source, {.id = type}), scope);
}

expr::BoundPtr bind_sort_key(const sql::NodePtr& node, const sql::Scope& scope) {
  expr::BoundPtr key = expr::bind_value(*node, scope);
  if (!is_nested(key->id())) return key;
  if (variant::is_variant(key->field)) expr::require_flat(*key);
  sql::fail_at<Unsupported>(node->location, "cannot order by a value of the nested type {}",
                            to_string(key->type()));
}

/// Binds string_agg's separator, and makes its values text. A null separator makes them all null.
void bind_separator(const sql::ExprNode& call, const sql::Scope& scope, BoundAggregate& bound) {
  if (call.arguments().size() == 2) {
    const sql::NodePtr& node = call.arguments()[1];
    const std::optional<Value> separator = constant_as(TypeId::String, node, scope);
    if (!separator) sql::fail_at(node->location, "the separator must be a constant");
    if (const auto* text = std::get_if<std::string>(&separator->variant())) {
      bound.call.separator = *text;
    } else {
      bound.argument = expr::bind_value(*sql::make_literal(Value(), node->location), scope);
    }
  }
  bound.argument = as_type(TypeId::String, bound.argument, scope);
}

void bind_arguments(const sql::ExprNode& call, const sql::Scope& scope, BoundAggregate& bound) {
  const AggregateFunction function = bound.call.function;
  const std::span<const sql::NodePtr> arguments = call.arguments();
  check_argument_count(call, function);
  bound.argument = expr::bind_value(*arguments[0], scope);
  if (variant::is_variant(bound.argument->field)) {
    bound.argument = expr::bind_value(
        *sql::make_call("variant_normalize", {arguments[0]}, arguments[0]->location), scope);
  }
  if (takes_quantiles(function)) bind_quantiles(arguments[1], scope, bound.call);
  if (function == AggregateFunction::StringAgg) bind_separator(call, scope, bound);
  if (!aggregate::takes_two_values(function)) return;
  if (aggregate::follows_row_order(function)) {
    bound.second_argument = bind_sort_key(arguments[1], scope);
    return;
  }
  bound.second_argument = expr::bind_value(*arguments[1], scope);
  for (expr::BoundPtr* value : {&bound.argument, &bound.second_argument}) {
    sql::blaming(call.location,
                 [&] { return aggregate::aggregate_result_type(bound.call, (*value)->type()); });
    *value = as_type(TypeId::Float64, *value, scope);
  }
}

/// The keys are checked for every function, and kept for those whose result they can change.
void bind_order(const sql::ExprNode& call, const sql::Scope& scope, BoundAggregate& bound) {
  const AggregateFunction function = bound.call.function;
  for (std::size_t i = 0; i < call.directions.size(); ++i) {
    const sql::NodePtr& node = call.order_keys()[i];
    // DuckDB may count a quantile from the top under a descending order, so this is not ignored.
    if (takes_quantiles(function) || function == AggregateFunction::Median) {
      sql::fail_at<Unsupported>(node->location, "ORDER BY within {} is not supported", call.name);
    }
    expr::BoundPtr key = bind_sort_key(node, scope);
    if (!aggregate::follows_row_order(function)) continue;
    bound.order_keys.push_back(std::move(key));
    bound.call.order.push_back({0, call.directions[i].descending, call.directions[i].nulls_first});
  }
}

}  // namespace

std::vector<expr::BoundPtr> BoundAggregate::inputs() const {
  std::vector<expr::BoundPtr> values = {argument, second_argument, filter};
  std::erase(values, nullptr);
  values.insert(values.end(), order_keys.begin(), order_keys.end());
  return values;
}

BoundAggregate bind_aggregate(const sql::ExprNode& call, const sql::Scope& scope) {
  const std::optional<AggregateFunction> function = aggregate::find_aggregate_function(call.name);
  if (!function) {
    sql::fail_at<Unsupported>(call.location, "the aggregate {} is not supported", call.name);
  }
  BoundAggregate bound{
      .source = call.shared_from_this(),
      .call = aggregate::AggregateCall{.function = *function, .distinct = call.is_distinct}};
  Field argument;
  if (function == AggregateFunction::Count && call.arguments().empty()) {
    bound.call.function = AggregateFunction::CountRows;
  } else {
    bind_arguments(call, scope, bound);
    argument = expr::result_field(*bound.argument);
  }
  bind_order(call, scope, bound);
  if (const sql::NodePtr filter = call.filter()) {
    bound.filter = expr::bind_value(
        *sql::make_node(sql::ExprNode::Kind::IsTrue, {filter}, filter->location), scope);
  }
  // JSON, a geometry, a Variant or a FILE stays one. A writer must know of a FILE's offsets.
  const bool is_annotated = format::is_json(argument) || is_geometry(argument) ||
                            format::is_file_type(argument) || variant::is_variant(argument);
  if (is_annotated) bound.call.element_metadata = format::metadata_of_result(argument);
  try {
    bound.type = sql::blaming(
        call.location, [&] { return aggregate::aggregate_result_type(bound.call, argument.type); });
  } catch (const Error&) {
    if (variant::is_variant(argument)) expr::require_flat(*bound.argument);
    throw;
  }
  if (bound.type == value_type(argument.type) && function != AggregateFunction::StringAgg)
    bound.metadata = format::metadata_of_result(argument);
  if (is_annotated && bound.type.id == TypeId::Struct) bound.metadata = bound.call.element_metadata;
  return bound;
}

}  // namespace lamella::internal::query
