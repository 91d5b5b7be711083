// The functions and operators of SQL. Each file beside this one holds a family and its table.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/bound/call.h"

namespace lamella::internal::expr {

/// One use of a function. The accessors throw InvalidArgument, pointing at the argument, unless it
/// is of the kind that they name or a null, which they give that type.
struct Site {
  std::size_t size() const { return arguments.size(); }
  const BoundPtr& operator[](std::size_t index) const { return arguments[index]; }

  BoundPtr text(std::size_t index) const;
  /// Returns an integer as Int64.
  BoundPtr integer(std::size_t index) const;
  BoundPtr number(std::size_t index) const;
  /// Returns any number as Float64.
  BoundPtr real(std::size_t index) const;
  /// Returns a constant string, or null if it is NULL.
  const std::string* constant_text(std::size_t index) const;

  [[noreturn]] void refuse(std::size_t index, std::string_view wanted) const;

  /// Returns a call that is null wherever one of `operands` is.
  BoundPtr call(const Type& result, std::vector<BoundPtr> operands, Kernel kernel,
                Failure failure = Failure::Never) const;
  BoundPtr call(TypeId result, std::vector<BoundPtr> operands, Kernel kernel) const;
  BoundPtr null(TypeId type) const;

  const sql::ExprNode& node;
  std::vector<BoundPtr> arguments;
};

struct Function {
  static constexpr std::size_t kAny = SIZE_MAX;

  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  BoundPtr (*bind)(const Site& site);
  /// Whether an argument may be an interval of months. Such an interval has no value, so `bind`
  /// gets a null pointer for it, and reads its syntax.
  bool takes_months = false;
  /// Whether an argument may be a list, a map or a struct.
  bool takes_nested = false;
};

/// Returns a function of a fixed number of arguments, which may be nested.
constexpr Function of_nested(std::string_view name, std::size_t arguments,
                             BoundPtr (*bind)(const Site& site)) {
  return {.name = name,
          .least_arguments = arguments,
          .most_arguments = arguments,
          .bind = bind,
          .takes_nested = true};
}

/// Throws Unsupported for an unknown name, and InvalidArgument for a wrong number of arguments.
const Function& find_function(const sql::ExprNode& call);

std::span<const Function> arithmetic_functions();
std::span<const Function> choice_functions();
std::span<const Function> date_part_functions();
std::span<const Function> encoding_functions();
std::span<const Function> formatting_functions();
std::span<const Function> geometry_functions();
std::span<const Function> json_functions();
std::span<const Function> math_functions();
std::span<const Function> nested_functions();
std::span<const Function> pattern_functions();
std::span<const Function> string_building_functions();
std::span<const Function> string_functions();
std::span<const Function> time_conversion_functions();
std::span<const Function> time_span_functions();
std::span<const Function> variant_functions();

// What has syntax of its own, or is shared between families.

/// Binds a CASE, whose operands are the arguments.
BoundPtr bind_choice(const Site& site);

/// Binds a Member of a value.
BoundPtr bind_member(const sql::ExprNode& member, const BoundPtr& value);
/// Binds a Subscript, whose operands are the arguments. With three of them, it is a slice.
BoundPtr bind_subscript(const Site& site);
/// Returns whether each list has an element that equals the same row of `wanted`.
BoundPtr list_has(const sql::ExprNode& source, const BoundPtr& lists, const BoundPtr& wanted);
/// Returns the field of computed JSON text.
Field json_field();
bool is_json(const BoundExpr& value);
/// Returns text as JSON. Text that is not JSON is rejected.
BoundPtr checked_json(const sql::ExprNode& source, const BoundPtr& text, Failure failure);
/// Returns text as `checked_json` does, and any other value as `to_json` does.
BoundPtr cast_to_json(const sql::ExprNode& source, const BoundPtr& value, Failure failure);
/// Returns JSON as `->>` gives it: a string has no quotes, and JSON's null is null.
BoundPtr json_as_text(const sql::ExprNode& source, const BoundPtr& json);
/// Returns the part of JSON text that a key or an index from 0 names.
BoundPtr json_part(const sql::ExprNode& source, const BoundPtr& json, const BoundPtr& key);
/// Returns the number of elements in each list or map.
BoundPtr list_length(const sql::ExprNode& source, const BoundPtr& lists);
/// Binds the user's callback, given a column for each of its names.
BoundPtr call_back(const sql::ExprNode& source, std::vector<BoundPtr> columns);

/// Binds LIKE or ILIKE.
BoundPtr bind_like(const Site& site);
/// Returns lower(), or with `to_upper`, upper().
BoundPtr change_case(const Site& site, const BoundPtr& text, bool to_upper);

enum class Operation : std::uint8_t { Add, Subtract, Multiply };
/// Combines the stored values of two operands in the lane of `result`, Narrow or Wide.
BoundPtr exact_operation(const Site& site, Operation operation, const Type& result, BoundPtr left,
                         BoundPtr right);
/// Binds + - or * where an operand is temporal.
BoundPtr bind_time_arithmetic(const Site& site, Operation operation);
/// Binds an Interval without months as a Duration.
BoundPtr bind_interval(const sql::ExprNode& interval);
/// Returns `bind(site)`. A sum, multiple or choice of intervals gets the `BoundExpr::days` that
/// follow.
BoundPtr bind_keeping_days(const Site& site, BoundPtr (*bind)(const Site& site));
/// Binds a call of + or - with an Interval that has months.
BoundPtr bind_shift(const sql::ExprNode& call, const BoundPtr& instant,
                    const sql::ExprNode& interval);

}  // namespace lamella::internal::expr
