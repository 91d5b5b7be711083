#include "expr/functions/functions.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/secrets.h"
#include "expr/bound/cast.h"
#include "expr/bound/constant.h"
#include "sql/parser.h"
#include "sql/sql_text.h"
#include "sql/suggestion.h"

namespace lamella::internal::expr {
namespace {

std::string title_of(const sql::ExprNode& node) {
  if (node.kind == sql::ExprNode::Kind::Subscript) return "a subscript";
  if (node.name.empty()) return node.kind == sql::ExprNode::Kind::ILike ? "ILIKE" : "LIKE";
  return sql::operator_level(node.name) ? "the operator " + node.name : node.name + "()";
}

std::string expected_count(const Function& function) {
  const std::size_t least = function.least_arguments;
  const std::size_t most = function.most_arguments;
  const std::string_view noun =
      least == 1 && (most == 1 || most == Function::kAny) ? "argument" : "arguments";
  if (most == Function::kAny) return fmt::format("at least {} {}", least, noun);
  if (least == most) return fmt::format("{} {}", least, noun);
  return fmt::format("{} to {} {}", least, most, noun);
}

auto families() {
  return std::array{arithmetic_functions(),
                    choice_functions(),
                    date_part_functions(),
                    encoding_functions(),
                    formatting_functions(),
                    geometry_functions(),
                    json_functions(),
                    math_functions(),
                    nested_functions(),
                    pattern_functions(),
                    string_building_functions(),
                    string_functions(),
                    time_conversion_functions(),
                    time_span_functions(),
                    variant_functions()};
}

[[noreturn]] void refuse_unknown(const sql::ExprNode& call) {
  if (call.name == "list_contains")
    sql::fail_at(call.location, "list_contains() takes 2 arguments");
  if (call.name == "unnest") sql::fail_at(call.location, "unnest() takes 1 argument");
  if (call.name == "row_number") sql::fail_at(call.location, "row_number() needs OVER (...)");
  if (call.name == "random") {
    sql::fail_at<Unsupported>(call.location,
                              "random() is not supported, since a scan gives the same rows on "
                              "every run; use sample, or a filter such as hash(id) % 10 = 0");
  }
  if (call.name == "st_intersects" || call.name == "st_contains" || call.name == "st_within") {
    sql::fail_at<Unsupported>(call.location,
                              "{}() is not supported; filter by st_intersects_extent, which "
                              "compares extents, and test the rest with GeoPandas or DuckDB",
                              call.name);
  }
  std::vector<std::string_view> names{"list_contains", "unnest"};
  std::ranges::copy(sql::aggregate_names(), std::back_inserter(names));
  for (const auto family : families()) {
    for (const Function& function : family) names.push_back(function.name);
  }
  sql::fail_at<Unsupported>(call.location, "the function {}() is unknown or not supported{}",
                            clipped(call.name), sql::suggestion(names, call.name));
}

}  // namespace

const Function& find_function(const sql::ExprNode& call) {
  for (const auto family : families()) {
    const auto found = std::ranges::find(family, call.name, &Function::name);
    if (found == family.end()) continue;
    const std::size_t count = call.operands.size();
    if (count < found->least_arguments || count > found->most_arguments) {
      sql::fail_at(call.location, "{} takes {}, but got {}", title_of(call), expected_count(*found),
                   count);
    }
    return *found;
  }
  refuse_unknown(call);
}

BoundPtr Site::text(std::size_t index) const {
  const BoundPtr& expr = arguments[index];
  if (expr->id() != TypeId::String && expr->id() != TypeId::Null) refuse(index, "a string");
  return cast(node, expr, Type{.id = TypeId::String});
}

BoundPtr Site::integer(std::size_t index) const {
  const BoundPtr& expr = arguments[index];
  if (!is_integer(expr->id()) && expr->id() != TypeId::Null) refuse(index, "an integer");
  return cast(node, expr, Type{.id = TypeId::Int64});
}

BoundPtr Site::number(std::size_t index) const {
  const BoundPtr& expr = arguments[index];
  if (expr->id() == TypeId::Null) return null(TypeId::Int64);
  if (!is_number(expr->id())) refuse(index, "a number");
  return expr;
}

BoundPtr Site::real(std::size_t index) const {
  return cast(node, number(index), Type{.id = TypeId::Float64});
}

const std::string* Site::constant_text(std::size_t index) const {
  if (!text(index)->constant) {
    sql::fail_at<Unsupported>(arguments[index]->source->location,
                              "{} with a column as this argument is not supported", title_of(node));
  }
  const std::optional<Value>& constant = arguments[index]->constant;
  return constant ? std::get_if<std::string>(&constant->variant()) : nullptr;
}

void Site::refuse(std::size_t index, std::string_view wanted) const {
  const sql::ExprNode& argument = node.operand(index);
  const bool may_be_text = wanted == "a string" && arguments[index]->id() == TypeId::Binary;
  sql::fail_at(argument.location, "{} needs {}, but {} is {}{}", title_of(node), wanted,
               clipped(sql::sql_text(argument)), to_string(arguments[index]->type()),
               may_be_text ? "; binary_as_text reads it as text" : "");
}

BoundPtr Site::call(const Type& result, std::vector<BoundPtr> operands, Kernel kernel,
                    Failure failure) const {
  return make_call(node, {.type = result}, std::move(operands), std::move(kernel), failure);
}

BoundPtr Site::call(TypeId result, std::vector<BoundPtr> operands, Kernel kernel) const {
  return call(Type{.id = result}, std::move(operands), std::move(kernel));
}

BoundPtr Site::null(TypeId type) const {
  return make_constant(node, Value(), {.type = {.id = type}});
}

}  // namespace lamella::internal::expr
