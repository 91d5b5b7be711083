// Bound expressions that give booleans: comparisons and logic. SQL's rules of comparison are here
// alone, for filters and for computed values alike. Errors point at `source` or at an operand.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/per_process.h"
#include "expr/bound/call.h"
#include "filter/key_set.h"
#include "filter/like_pattern.h"

namespace lamella::internal::expr {

inline Field boolean_field() { return {.type = {.id = TypeId::Boolean}}; }

/// Comparisons of one value with constants. The rules of comparison have been applied to the
/// constants, but they are not yet tied to the way in which the value is stored.
struct ConstantTest {
  struct Part {
    sql::Comparison comparison;
    /// Never null.
    Value constant;
  };

  /// Returns the keys of the values that pass, for any flat type that can hold the value.
  filter::KeySet keys(const Type& type) const;
  /// Returns the keys that pass the whole test, given those that pass each part.
  filter::KeySet keys_by(const std::function<filter::KeySet(const Part&)>& keys_of) const;

  std::vector<Part> parts{};
  /// Whether a value must pass every part, as for BETWEEN, or any one, as for IN.
  bool needs_all = false;
  /// Holds the keys of an IN for each type that has been asked for, since a list may be long and
  /// every plan of a scan needs them. It is null for any other test.
  std::shared_ptr<SharedCache<std::vector<std::pair<Type, filter::KeySet>>>> list_keys{};
};

/// Tells whether the keys of a boolean include this value.
inline bool passes_boolean(const filter::KeySet& keys, bool value) {
  const Int256 key(value ? 1 : 0);
  return keys.judge(key, key) == filter::Verdict::Always;
}

/// A constant that something is compared with, borrowed from the syntax or from a bound constant.
struct Comparand {
  const sql::ExprNode* source;
  const Value* value;
};

/// Returns `value <comparison> constant` for a constant that needs no adapting, such as one of the
/// column's own values. It is not null.
BoundPtr make_test(const sql::ExprNode& source, const BoundPtr& value, sql::Comparison comparison,
                   const Value& constant);

BoundPtr compare(const sql::ExprNode& source, BoundPtr left, sql::Comparison comparison,
                 BoundPtr right);
/// Returns `value IN (members, literals)`. Literals need no node each, since a list may be long.
BoundPtr is_among(const sql::ExprNode& source, const BoundPtr& value,
                  std::span<const BoundPtr> members, std::vector<Comparand> literals);
BoundPtr is_between(const sql::ExprNode& source, const BoundPtr& value, const BoundPtr& low,
                    const BoundPtr& high);
BoundPtr is_distinct(const sql::ExprNode& source, const BoundPtr& left, const BoundPtr& right);
/// Returns whether a column of lists has an element that equals the constant `wanted`.
BoundPtr has_element(const sql::ExprNode& source, const BoundPtr& lists, const BoundExpr& wanted);
/// Returns whether `text`, which is in the lane Bytes, matches the pattern.
BoundPtr is_like(const sql::ExprNode& source, const BoundPtr& text, filter::LikePattern pattern);

/// Returns a boolean as it is, and types a null as one. Throws InvalidArgument for anything else.
BoundPtr as_condition(const BoundPtr& value);
BoundPtr is_null(const sql::ExprNode& source, const BoundPtr& value);
/// Returns `condition IS TRUE` or `condition IS FALSE`, which are never null.
BoundPtr is_exactly(const sql::ExprNode& source, const BoundPtr& condition, bool truth);
BoundPtr negate(const sql::ExprNode& source, const BoundPtr& condition);
/// Returns an AND. Conditions that may fail run last, on the rows that the others leave open.
BoundPtr all_of(const sql::ExprNode& source, std::vector<BoundPtr> conditions);
/// Returns an OR. Conditions that may fail run last, on the rows that the others leave open.
BoundPtr any_of(const sql::ExprNode& source, std::vector<BoundPtr> conditions);

}  // namespace lamella::internal::expr
