// Tests of monotonic functions, as ranges of the column beneath them.
#pragma once

#include "expr/bound/bound_expr.h"
#include "filter/key_set.h"

namespace lamella::internal::expr {

/// Returns the date or timestamp column of which a Test's value is a monotonic function, as in
/// `year(ts) = 2024` or `ts::DATE > '2024-03-01'`. The column may also hold integers that become
/// times, as in `epoch_ms(n) > '2024-03-01'`. Returns null if there is no such column, or if the
/// test has too many constants to search for each.
const BoundExpr* monotonic_column(const BoundExpr& test);

/// Returns the column of integers that a date or timestamp is made from, as in `make_date(days)` or
/// `epoch_ms(seconds * 1000)`, or null. The two have the same order, the same ties and the same
/// nulls.
BoundPtr counting_column(const BoundExpr& time);

/// Returns the keys of a `monotonic_column` for which the test holds. The function is then never
/// computed, and statistics judge the range exactly. It may fall where the clocks of the column's
/// zone change, and then amounts to several ranges.
filter::KeySet monotonic_keys(const BoundExpr& test, const BoundExpr& column);

}  // namespace lamella::internal::expr
