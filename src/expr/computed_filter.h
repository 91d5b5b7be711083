// Conditions on computed values, as predicates.
#pragma once

#include "expr/row_tests.h"
#include "expr/term.h"

namespace lamella {

/// The same condition with its constant operands as literals, and with a function such as
/// starts_with() as the LIKE that it amounts to. Those forms can be judged by statistics.
NodePtr simplified_condition(const ExprNode& condition, const Schema& schema);

/// Of any boolean expression: a Column predicate where it is a function of one flat field that
/// cannot fail, else a General one.
Term bind_computed(const ExprNode& condition, const Schema& schema, Goal goal);

}  // namespace lamella
