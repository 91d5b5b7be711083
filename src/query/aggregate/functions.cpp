// The names of the aggregate functions, and the types that they take and give.
#include <algorithm>
#include <array>
#include <utility>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "query/aggregate/aggregation.h"

namespace lamella::internal::query::aggregate {
namespace {

using enum AggregateFunction;
using NamedFunction = std::pair<std::string_view, AggregateFunction>;

/// A function's own name comes before its synonyms.
constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"count", Count},
    {"sum", Sum},
    {"avg", Avg},
    {"mean", Avg},
    {"min", Min},
    {"max", Max},
    {"stddev", StddevSamp},
    {"stddev_samp", StddevSamp},
    {"stddev_pop", StddevPop},
    {"variance", VarSamp},
    {"var_samp", VarSamp},
    {"var_pop", VarPop},
    {"median", Median},
    {"quantile_cont", QuantileCont},
    {"bool_and", BoolAnd},
    {"bool_or", BoolOr},
    {"count_if", CountIf},
    {"countif", CountIf},
    {"quantile_disc", QuantileDisc},
    {"quantile", QuantileDisc},
    {"approx_quantile", ApproxQuantile},
    {"approx_count_distinct", ApproxCountDistinct},
    {"corr", Corr},
    {"covar_pop", CovarPop},
    {"covar_samp", CovarSamp},
    {"arg_min", ArgMin},
    {"argmin", ArgMin},
    {"min_by", ArgMin},
    {"arg_max", ArgMax},
    {"argmax", ArgMax},
    {"max_by", ArgMax},
    {"arg_min_null", ArgMinNull},
    {"arg_max_null", ArgMaxNull},
    {"first", First},
    {"arbitrary", First},
    {"last", Last},
    {"any_value", AnyValue},
    {"mode", Mode},
    {"list", List},
    {"array_agg", List},
    {"string_agg", StringAgg},
    {"group_concat", StringAgg},
    {"listagg", StringAgg},
});

bool is_number(TypeId id) {
  return is_integer(id) || is_floating(id) || is_decimal(id) || id == TypeId::Null;
}

/// Returns the type without dictionaries, and with strings as String or Binary, at any depth.
Type plain_type(const Type& given) {
  Type type = value_type(given);
  if (is_string_like(type.id)) return {.id = is_text(type.id) ? TypeId::String : TypeId::Binary};
  for (Field& child : type.children) {
    // The metadata of a dictionary may list its categories.
    if (child.type.id == TypeId::Dictionary) child.metadata = metadata_of_values(child);
    child.type = plain_type(child.type);
  }
  return type;
}

std::optional<Type> sum_type(const Type& type) {
  if (is_floating(type.id)) return Type{.id = TypeId::Float64};
  if (type.id == TypeId::Decimal256) {
    return Type{.id = TypeId::Decimal256, .precision = 76, .scale = type.scale};
  }
  if (is_decimal(type.id)) {
    return Type{.id = TypeId::Decimal128, .precision = 38, .scale = type.scale};
  }
  if (is_number(type.id) || type.id == TypeId::Boolean) return Type{.id = TypeId::Int64};
  return std::nullopt;
}

/// Times get at least microseconds, since a quantile or an average may lie between two values.
std::optional<Type> quantile_type(const Type& type) {
  const TimeUnit unit = std::max(type.unit, TimeUnit::Micro);
  switch (type.id) {
    case TypeId::Float16:
    case TypeId::Float32: return Type{.id = TypeId::Float32};
    case TypeId::Date32:
    case TypeId::Date64:
    case TypeId::Timestamp:
      return Type{.id = TypeId::Timestamp, .unit = unit, .timezone = type.timezone};
    case TypeId::Time32:
    case TypeId::Time64: return Type{.id = TypeId::Time64, .unit = unit};
    case TypeId::Duration: return Type{.id = TypeId::Duration, .unit = unit};
    default: break;
  }
  if (is_decimal(type.id)) return type;
  return is_number(type.id) ? std::optional(Type{.id = TypeId::Float64}) : std::nullopt;
}

std::optional<Type> average_type(const Type& type) {
  return is_number(type.id) ? Type{.id = TypeId::Float64} : quantile_type(type);
}

std::optional<Type> estimate_type(const Type& type) {
  if (is_floating(type.id) || type.id == TypeId::Decimal256) return Type{.id = TypeId::Float64};
  return quantile_type(type) ? std::optional(type) : std::nullopt;
}

/// The type of a function's values, or else a description of the arguments that it wants.
struct Typing {
  std::optional<Type> result;
  std::string_view wanted;
};

Typing typing(AggregateFunction function, const Type& type) {
  const auto only_if = [](bool is_taken, TypeId result) {
    return is_taken ? std::optional(Type{.id = result}) : std::nullopt;
  };
  constexpr std::string_view kMeasures = "numbers, dates or times";
  constexpr std::string_view kFlat = "values that are not nested";
  const bool is_boolean = type.id == TypeId::Boolean || type.id == TypeId::Null;
  switch (function) {
    case CountRows:
    case Count:
    case ApproxCountDistinct: return {Type{.id = TypeId::Int64}, ""};
    case CountIf: return {only_if(is_boolean, TypeId::Int64), "booleans"};
    case BoolAnd:
    case BoolOr: return {only_if(is_boolean, TypeId::Boolean), "booleans"};
    case Sum: return {sum_type(type), "numbers"};
    case Avg: return {average_type(type), kMeasures};
    case Median:
    case QuantileCont: return {quantile_type(type), kMeasures};
    case ApproxQuantile: return {estimate_type(type), kMeasures};
    case StddevSamp:
    case StddevPop:
    case VarSamp:
    case VarPop:
    case Corr:
    case CovarPop:
    case CovarSamp: return {only_if(is_number(type.id), TypeId::Float64), "numbers"};
    case StringAgg: return {only_if(is_text(type.id), TypeId::String), "text"};
    case Min:
    case Max:
    case QuantileDisc:
      return {is_nested(type.id) ? std::nullopt : std::optional(plain_type(type)), kFlat};
    default: return {plain_type(type), ""};
  }
}

}  // namespace

std::optional<AggregateFunction> find_aggregate_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &NamedFunction::first);
  return found == kFunctions.end() ? std::nullopt : std::optional(found->second);
}

bool follows_row_order(AggregateFunction function) {
  return function >= ArgMin && function <= StringAgg;
}

bool takes_two_values(AggregateFunction function) {
  return function >= Corr && function <= ArgMaxNull;
}

Type aggregate_result_type(const AggregateCall& call, const Type& argument) {
  auto [result, wanted] = typing(call.function, value_type(argument));
  if (!result) {
    fail<InvalidArgument>(
        "{} takes {}, not {}",
        std::ranges::find(kFunctions, call.function, &NamedFunction::second)->first, wanted,
        to_string(value_type(argument)));
  }
  if (call.function != List && !call.gives_list) return *std::move(result);
  Type list{.id = TypeId::List};
  list.children.push_back(
      {.name = "element", .type = *std::move(result), .metadata = call.element_metadata});
  return list;
}

Type group_key_type(const Type& key) { return plain_type(key); }

}  // namespace lamella::internal::query::aggregate
