// Binding the conditions that compare operands.
#pragma once

#include <vector>

#include "expr/operand.h"
#include "expr/row_tests.h"
#include "expr/term.h"

namespace lamella {

/// SQL for the rows where `condition`, which is in parentheses, meets the goal.
std::string text_for_goal(const std::string& condition, Goal goal);

/// Of a condition that has this outcome for every row; nothing stands for null.
Term bind_outcome(std::optional<bool> outcome, Goal goal);
/// Of the condition that `subject`, which is no literal, is among `keys`.
Term bind_membership(const Operand& subject, KeySet keys, Goal goal);
/// Passes either the rows where `operand` is null, or the others.
Term bind_null_test(const Operand& operand, bool passes_null);

Term bind_comparison(const Operand& left, Comparison comparison, const Operand& right, Goal goal);
Term bind_in(const Operand& value, std::vector<Operand> members, Goal goal);
Term bind_between(const Operand& value, Operand low, Operand high, Goal goal);
/// Passes either the rows where the two are distinct, or the others.
Term bind_distinct(const Operand& left, const Operand& right, bool passes_distinct);

/// What joins the terms of an AND's operands. A goal of false turns it into the other kind.
constexpr Predicate::Kind joining_and(Goal goal) {
  return goal.truth ? Predicate::Kind::And : Predicate::Kind::Or;
}
constexpr Predicate::Kind joining_or(Goal goal) {
  return goal.truth ? Predicate::Kind::Or : Predicate::Kind::And;
}

}  // namespace lamella
