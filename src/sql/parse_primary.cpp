//   primary  literal | "?" | name | name "(" ... ")" | "(" disjunction ")" | "(" statement ")"
//            | CASE ... | INTERVAL ...
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/secrets.h"
#include "format/carried_annotation.h"
#include "sql/analysis.h"
#include "sql/grammar.h"
#include "sql/interval.h"
#include "sql/literal.h"
#include "sql/parser.h"
#include "sql/sql_type.h"
#include "sql/suggestion.h"

namespace lamella::internal::sql {
namespace {

using Kind = ExprNode::Kind;

constexpr auto kAggregates = std::to_array<std::string_view>({"any_value",
                                                              "approx_count_distinct",
                                                              "approx_quantile",
                                                              "arbitrary",
                                                              "arg_max",
                                                              "arg_max_null",
                                                              "arg_min",
                                                              "arg_min_null",
                                                              "argmax",
                                                              "argmin",
                                                              "array_agg",
                                                              "avg",
                                                              "bool_and",
                                                              "bool_or",
                                                              "corr",
                                                              "count",
                                                              "count_if",
                                                              "countif",
                                                              "covar_pop",
                                                              "covar_samp",
                                                              "first",
                                                              "group_concat",
                                                              "last",
                                                              "list",
                                                              "listagg",
                                                              "max",
                                                              "max_by",
                                                              "mean",
                                                              "median",
                                                              "min",
                                                              "min_by",
                                                              "mode",
                                                              "quantile",
                                                              "quantile_cont",
                                                              "quantile_disc",
                                                              "stddev",
                                                              "stddev_pop",
                                                              "stddev_samp",
                                                              "string_agg",
                                                              "sum",
                                                              "var_pop",
                                                              "var_samp",
                                                              "variance"});

/// SQL calls these without parentheses.
constexpr auto kBareClocks = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtimestamp"});
constexpr auto kOtherClocks = std::to_array<std::string_view>(
    {"get_current_timestamp", "now", "today", "transaction_timestamp"});

/// What may follow a statement in parentheses, within a larger statement.
constexpr auto kAfterTerm = std::to_array<std::string_view>(
    {")", "EXCEPT", "INTERSECT", "LIMIT", "OFFSET", "ORDER", "UNION"});

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// `CASE x WHEN` repeats x for each WHEN, so nesting it would otherwise grow without bound.
void check_repeats(const ExprNode& subject, std::size_t times) {
  std::size_t left = 1'000'000 / times;
  if (find_node(subject, [&](const ExprNode& /*node*/) { return left-- == 0; }) != nullptr) {
    fail_at(subject.location, "the expression is too large");
  }
}

/// Returns a literal that is written with a type, as in `DATE '2024-01-31'` or `0.1::FLOAT`: its
/// text is read as that type. The result is empty if a conversion is needed, which binding does.
std::optional<Value> typed_value(const Value& literal, const Field& field) {
  const Family from = family_of(literal);
  const TypeId to = field.type.id;
  if (is_nested(to) || format::is_json(field)) return {};
  if (from == Family::Text) return parse_literal(literal, field);
  if (is_numeric(from)) {
    const bool has_digits = from == Family::Exact
                                ? type_of(literal).id != TypeId::Boolean
                                : is_decimal(to) && std::isfinite(double_value(literal));
    if (!has_digits || to == TypeId::Boolean || !is_numeric(family_of(field.type))) return {};
    return parse_literal(exact_value(literal).to_string(), field);
  }
  const bool drops_time = type_of(literal).id == TypeId::Timestamp && to == TypeId::Date32;
  if (from == Family::Null || (from == family_of(field.type) && !drops_time)) return literal;
  return {};
}

[[noreturn]] void refuse_aggregate(const Location& location, std::string_view name) {
  fail_at<Unsupported>(location, "the aggregate {}() is unknown or not supported{}", clipped(name),
                       suggestion(kAggregates, name));
}

}  // namespace

std::span<const std::string_view> aggregate_names() { return kAggregates; }

Direction parse_direction(TokenStream& tokens) {
  Direction direction{.descending = !tokens.accept("ASC") && tokens.accept("DESC")};
  if (tokens.accept("NULLS")) {
    direction.nulls_first = tokens.accept("FIRST");
    if (!direction.nulls_first && !tokens.accept("LAST")) tokens.fail_expecting("FIRST or LAST");
  }
  return direction;
}

// WITH is not reserved, so it may be the name of a column.
bool starts_statement(const TokenStream& tokens, std::size_t ahead) {
  const Token& first = tokens.peek(ahead);
  if (!first.is("WITH")) return first.is("SELECT") || first.is("FROM");
  return tokens.peek(ahead + 1).is("RECURSIVE") ||
         (tokens.peek(ahead + 1).is_name() &&
          (tokens.peek(ahead + 2).is("AS") || tokens.peek(ahead + 2).is("(")));
}

NodePtr Grammar::cast(const NodePtr& value, Field target, Kind kind) {
  NodeLabel label{.kind = kind,
                  .location = value->location,
                  .type = std::make_shared<const Field>(std::move(target))};
  std::optional<Value> typed;
  // A literal that has a type already must be checked against it first.
  const bool is_checked_later = value->type && is_numeric(family_of(value->value));
  if (kind == Kind::Cast && value->kind == Kind::Literal && !is_checked_later) {
    typed = blaming(value->location, [&] { return typed_value(value->value, *label.type); });
  }
  if (!typed) return make_node(std::move(label), {value});
  label.kind = Kind::Literal;
  label.value = std::move(*typed);
  return make_node(std::move(label), {});
}

NodePtr Grammar::primary() {
  const Location location = tokens_.location();
  if (std::optional<Value> value = literal()) return make_literal(std::move(*value), location);
  if (at_subquery()) return subquery(Kind::ScalarSubquery);
  if (tokens_.accept("(")) {
    NodePtr inner = disjunction();
    if (tokens_.peek().is(",")) tokens_.refuse("a row value such as (a, b)");
    tokens_.expect(")");
    return inner;
  }
  if (tokens_.peek().is("CASE")) return case_of();
  if (at_interval()) return interval();
  if (at_typed_literal(tokens_)) return typed_literal();
  if (!tokens_.peek().is_name()) tokens_.fail_expecting("a column or a value");
  return tokens_.peek(1).is("(") ? call() : name();
}

// Only a schema tells whether `current_date` is a column or a call: see `clarified`.
NodePtr Grammar::name() {
  NodeLabel label{.kind = Kind::Column, .location = tokens_.location()};
  const Token& token = tokens_.take();
  label.name = token.text;
  if (token.kind == Token::Kind::Word && is_among(kBareClocks, to_lower(token.text))) {
    label.value = tokens_.now();
  }
  return make_node(std::move(label), {});
}

// What follows the inner parentheses tells `((SELECT 1) UNION ...)` from `((SELECT 1) + 2)`.
bool Grammar::at_subquery() const {
  std::size_t ahead = 0;
  while (tokens_.peek(ahead).is("(")) ++ahead;
  if (ahead == 0 || !starts_statement(tokens_, ahead)) return false;
  for (std::size_t open = ahead, least_open = ahead; least_open > 1; ++ahead) {
    const Token& token = tokens_.peek(ahead);
    if (token.kind == Token::Kind::End) break;
    if (token.is("(")) ++open;
    if (!token.is(")") || --open >= least_open) continue;
    least_open = open;
    const auto comes_next = [&](std::string_view word) { return tokens_.peek(ahead + 1).is(word); };
    if (std::ranges::none_of(kAfterTerm, comes_next)) return false;
  }
  return true;
}

NodePtr Grammar::subquery(Kind kind) {
  constexpr std::size_t kShownBytes = 200;
  NodeLabel label{.kind = kind, .location = tokens_.location()};
  tokens_.take();
  // A filter may come from someone who is not meant to open other files.
  if (!statement_) {
    fail_at<Unsupported>(tokens_.location(),
                         "a subquery is not supported here; give query() a whole SELECT statement");
  }
  const Location start = tokens_.location();
  label.subquery = std::make_shared<const Subquery>(Subquery{statement_()});
  label.name = clipped(tokens_.text_since(start), kShownBytes);
  tokens_.expect(")");
  return make_node(std::move(label), {});
}

bool Grammar::at_signed_number() const {
  return (tokens_.peek().is("-") || tokens_.peek().is("+")) &&
         tokens_.peek(1).kind == Token::Kind::Number;
}

std::optional<Value> Grammar::literal() {
  const Token& token = tokens_.peek();
  if (token.kind == Token::Kind::String) return Value(tokens_.take().text);
  if (token.kind == Token::Kind::Number) return number_literal(tokens_.take().text);
  if (token.kind == Token::Kind::Parameter) return tokens_.take_parameter();
  if (at_signed_number()) {
    const std::string sign = tokens_.take().is("-") ? "-" : "";
    return number_literal(sign + tokens_.take().text);
  }
  if (tokens_.accept("[")) return list_literal();
  if (tokens_.accept("NULL")) return Value();
  if (tokens_.accept("TRUE")) return Value(true);
  if (tokens_.accept("FALSE")) return Value(false);
  return std::nullopt;
}

Value Grammar::list_literal() {
  std::vector<Value> members;
  while (!tokens_.accept("]")) {
    if (!members.empty()) tokens_.expect(",");
    std::optional<Value> member = tokens_.peek().is("[") ? std::nullopt : literal();
    if (!member) tokens_.refuse("a list of anything but literals");
    members.push_back(*std::move(member));
  }
  return {std::move(members)};
}

NodePtr Grammar::typed_literal() {
  Field type = parse_type(tokens_);
  if (tokens_.peek().kind != Token::Kind::String) tokens_.fail_expecting("a string");
  return cast(primary(), std::move(type), Kind::Cast);
}

bool Grammar::at_interval() const {
  const Token& next = tokens_.peek(1);
  return tokens_.peek().is("INTERVAL") &&
         (next.kind == Token::Kind::String || next.kind == Token::Kind::Number ||
          next.kind == Token::Kind::Parameter || next.is("("));
}

NodePtr Grammar::interval() {
  const Location location = tokens_.location();
  const auto node_of = [&](const std::optional<Interval>& interval) {
    if (!interval) fail_at(location, "expected an interval such as '1 month 2 days' or 90 MINUTE");
    return make_node({.kind = Kind::Interval, .location = location, .interval = *interval}, {});
  };
  tokens_.take();
  const NodePtr count = primary();
  const auto* text = std::get_if<std::string>(&count->value.variant());
  const std::optional<Interval> unit =
      tokens_.peek().kind == Token::Kind::Word ? interval_unit(tokens_.peek().text) : std::nullopt;
  if (!unit) {
    if (text == nullptr) tokens_.fail_expecting("a unit such as DAY");
    return node_of(parse_interval(*text));
  }
  const std::string& unit_name = tokens_.take().text;
  if (text != nullptr) return node_of(parse_interval(*text + " " + unit_name));
  if (const auto* whole = std::get_if<std::int64_t>(&count->value.variant())) {
    return node_of(multiplied(*unit, *whole));
  }
  return make_call("*", {count, node_of(unit)}, location);
}

NodePtr Grammar::case_of() {
  const Location location = tokens_.location();
  tokens_.take();
  const NodePtr subject = tokens_.peek().is("WHEN") ? nullptr : disjunction();
  std::vector<NodePtr> operands;
  while (operands.empty() || tokens_.peek().is("WHEN")) {
    tokens_.expect("WHEN");
    const NodePtr test = disjunction();
    operands.push_back(subject ? make_comparison(Comparison::Equal, subject, test, test->location)
                               : test);
    tokens_.expect("THEN");
    operands.push_back(disjunction());
  }
  if (subject) check_repeats(*subject, operands.size() / 2);
  operands.push_back(tokens_.accept("ELSE") ? disjunction() : make_literal(Value(), location));
  tokens_.expect("END");
  return make_node(Kind::Case, std::move(operands), location);
}

NodePtr Grammar::call() {
  if (tokens_.peek(2).is("SELECT")) {
    refuse_join(tokens_.location(), clipped(to_upper(tokens_.peek().text)) + " (SELECT ...)");
  }
  NodeLabel label{.kind = Kind::Call, .location = tokens_.location()};
  label.name = to_lower(tokens_.take().text);
  if (label.name == "values") fail_at<Unsupported>(label.location, "VALUES is not supported");
  if (label.name == "any") {
    fail_at<Unsupported>(label.location, "ANY of a list is not supported; write x IN list");
  }
  tokens_.expect("(");
  NodePtr node;
  if (label.name == "cast" || label.name == "try_cast") {
    node = cast_call(label.name == "cast" ? Kind::Cast : Kind::TryCast);
  } else if (is_among(kAggregates, label.name)) {
    node = aggregate(std::move(label));
  } else {
    std::vector<NodePtr> operands = arguments(label.name);
    if (label.name == "unnest" && operands.size() == 2 && tokens_.peek().is(":=") &&
        operands[1]->kind == Kind::Column && equal_without_case(operands[1]->name, "recursive")) {
      operands.pop_back();
      tokens_.take();
      if (!tokens_.peek().is("TRUE") && !tokens_.peek().is("FALSE")) {
        tokens_.fail_expecting("TRUE or FALSE");
      }
      if (tokens_.take().is("TRUE")) label.value = true;
    }
    // Only an aggregate has these clauses.
    if (tokens_.peek().is("ORDER") || (tokens_.peek(1).is("FILTER") && tokens_.peek(2).is("("))) {
      refuse_aggregate(label.location, label.name);
    }
    tokens_.expect(")");
    if (is_among(kBareClocks, label.name) || is_among(kOtherClocks, label.name)) {
      label.value = tokens_.now();
    }
    if (label.name == "unnest" && operands.size() == 1) label.kind = Kind::Unnest;
    const bool is_length = label.name == "len" || label.name == "length";
    if (is_length && operands.size() == 1) label.kind = Kind::Length;
    if (label.name == "list_contains" && operands.size() == 2) label.kind = Kind::ListContains;
    node = make_node(std::move(label), std::move(operands));
  }
  if (tokens_.peek().is("WITHIN") && tokens_.peek(1).is("GROUP")) tokens_.refuse("WITHIN GROUP");
  return tokens_.peek().is("OVER") ? window(*node) : node;
}

NodePtr Grammar::window(const ExprNode& call) {
  if (call.name != "row_number" || !call.operands.empty()) refuse_window(tokens_.location());
  if (!tokens_.peek(1).is("(")) refuse_window(tokens_.location(), "a named window");
  tokens_.take();
  tokens_.take();
  NodeLabel label{.kind = Kind::RowNumber, .location = call.location, .name = call.name};
  std::vector<NodePtr> keys;
  if (tokens_.accept("PARTITION")) {
    tokens_.expect("BY");
    keys = listed_arguments({disjunction()});
  }
  order_keys(label, keys);
  if (tokens_.peek().is("ROWS") || tokens_.peek().is("RANGE")) {
    refuse_window(tokens_.location(), "a window frame");
  }
  tokens_.expect(")");
  return make_node(std::move(label), std::move(keys));
}

void Grammar::order_keys(NodeLabel& label, std::vector<NodePtr>& operands) {
  if (!tokens_.accept("ORDER")) return;
  tokens_.expect("BY");
  do {
    operands.push_back(disjunction());
    label.directions.push_back(parse_direction(tokens_));
  } while (tokens_.accept(","));
}

NodePtr Grammar::cast_call(Kind kind) {
  const NodePtr value = disjunction();
  tokens_.expect("AS");
  NodePtr result = cast(value, parse_type(tokens_), kind);
  tokens_.expect(")");
  return result;
}

NodePtr Grammar::aggregate(NodeLabel label) {
  label.kind = Kind::Aggregate;
  label.is_distinct = tokens_.accept("DISTINCT");
  std::vector<NodePtr> operands;
  const bool counts_rows = label.name == "count" && !label.is_distinct &&
                           (tokens_.accept("*") || tokens_.peek().is(")"));
  if (!counts_rows) operands = listed_arguments({disjunction()});
  if (!counts_rows) order_keys(label, operands);
  tokens_.expect(")");
  if (tokens_.peek().is("FILTER") && tokens_.peek(1).is("(")) {
    tokens_.take();
    tokens_.take();
    tokens_.accept("WHERE");
    operands.push_back(disjunction());
    label.has_filter = true;
    tokens_.expect(")");
  }
  if (tokens_.peek().is("OVER")) refuse_window(tokens_.location());
  for (const NodePtr& operand : operands) {
    if (const ExprNode* inner = find_aggregate(*operand)) {
      fail_at(inner->location, "an aggregate cannot hold another");
    }
  }
  return make_node(std::move(label), std::move(operands));
}

// The standard's forms with keywords become the plain calls that they stand for.
std::vector<NodePtr> Grammar::arguments(std::string& function) {
  if (tokens_.peek().is(")")) return {};
  if (tokens_.peek().is("DISTINCT") || tokens_.peek().is("*")) {
    refuse_aggregate(tokens_.location(), function);
  }
  if (function == "trim") return trim_arguments(function);
  if (function == "substring") return substring_arguments();
  if (function == "extract") {
    function = "date_part";
    const Location location = tokens_.location();
    if (!tokens_.peek(1).is("FROM")) tokens_.fail_expecting("a part and FROM");
    const NodePtr part = make_literal(tokens_.take().text, location);
    tokens_.take();
    return {part, disjunction()};
  }
  if (function == "position") {
    function = "strpos";
    const NodePtr needle = operation();
    tokens_.expect("IN");
    return {operation(), needle};
  }
  return listed_arguments({disjunction()});
}

std::vector<NodePtr> Grammar::listed_arguments(std::vector<NodePtr> taken) {
  while (tokens_.accept(",")) taken.push_back(disjunction());
  return taken;
}

std::vector<NodePtr> Grammar::trim_arguments(std::string& function) {
  if (!tokens_.peek(1).is(")") && !tokens_.peek(1).is(",") && !tokens_.accept("BOTH")) {
    if (tokens_.accept("LEADING")) function = "ltrim";
    if (function == "trim" && tokens_.accept("TRAILING")) function = "rtrim";
  }
  if (tokens_.accept("FROM")) return {disjunction()};
  const NodePtr first = disjunction();
  if (tokens_.accept("FROM")) return {disjunction(), first};
  return listed_arguments({first});
}

std::vector<NodePtr> Grammar::substring_arguments() {
  std::vector<NodePtr> taken{disjunction()};
  if (tokens_.accept("FROM")) taken.push_back(disjunction());
  if (!tokens_.accept("FOR")) return listed_arguments(std::move(taken));
  if (taken.size() == 1) taken.push_back(make_literal(1));
  taken.push_back(disjunction());
  return taken;
}

}  // namespace lamella::internal::sql
