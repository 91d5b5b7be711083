// A filter in the form that a scan tests and prunes by.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "expr/bound/bound_expr.h"
#include "filter/value_test.h"

namespace lamella::internal::expr {

struct ShreddedTest;

/// Says of each row whether the filter is true. Negations have been pushed into the leaves, so
/// false and null need not be told apart, and AND and OR work on plain bitmaps.
struct Predicate {
  enum class Kind : std::uint8_t {
    /// True or false for every row. Only the root can be a constant.
    Constant,
    /// And and Or have two or more children, none of their own kind. Comparisons of one column with
    /// constants are fused into a single child.
    And,
    Or,
    /// A function of one flat column or struct field. It can be tested on dictionaries and judged
    /// by statistics.
    Column,
    /// Any other leaf. It needs its fields as arrays.
    General,
  };

  Kind kind = Kind::Constant;
  /// The predicate as SQL, for reports. A long text is cut short.
  std::string text{};
  /// The verdict of a Constant.
  bool value = true;
  /// The operands of an And or an Or.
  std::vector<Predicate> children{};
  /// A leaf's own bound condition, which is true for exactly the rows that pass the leaf.
  BoundPtr condition{};
  /// The fields that a leaf reads: one for a Column, and at least one for a General.
  std::vector<sql::FieldPath> fields{};

  /// A Column's verdict on values. A General may have a test too: `fields[0]` is then a list of
  /// flat values, and a row can pass only if one of its elements passes the test.
  std::shared_ptr<const filter::ValueTest> test{};
  /// The verdict on nulls of a Column, or of a General that has a box.
  bool passes_null = false;
  /// Set for a General that asks whether the geometries of its one field meet a box.
  std::shared_ptr<const geo::BoxTest> box{};
  /// Whether it is the geometries that miss the box that pass.
  bool passes_outside = false;
  /// Set for a General that tests one typed path of a Variant, which a file may have as a leaf.
  std::shared_ptr<const ShreddedTest> shredded{};

  /// Writes a bitmap of the rows that pass a General. It takes an array for each field, of that
  /// field's type in any layout. A field of a null struct is null. Threads may call it at once.
  std::function<void(std::span<const Array> fields, std::uint64_t* passed)> evaluate{};
  /// Whether `evaluate` shows the arrays to the user, who expects valid UTF-8.
  bool is_callback = false;
  /// Whether some values make the predicate throw, as an overflow does. A Column never throws. Such
  /// children of And and Or come last and must be tested in their order, each only on the rows
  /// that the ones before it leave open.
  bool may_fail = false;
};

/// Returns the predicate for the rows where a bound condition is true. Throws InvalidArgument if a
/// constant operand fails, as in `a > 1 // 0`.
Predicate make_predicate(const BoundPtr& condition);

/// Binds a condition and returns its predicate. Throws as `bind_condition` does.
Predicate bind_filter(const Expr& filter, const Schema& schema);

}  // namespace lamella::internal::expr
