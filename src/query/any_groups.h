// A limit on groups that have no order, which any groups will satisfy.
#pragma once

#include <functional>

#include "query/logical_query.h"
#include "query/operators/operator.h"

namespace lamella::internal::query {

/// Returns `plan(query)`, unless the query takes a few unordered groups of a large table. Then it
/// returns an operator that looks for that many keys in the table's first rows, and in each run
/// calls `plan` for a query that reads only the rows with those keys.
OperatorPtr plan_for_any_groups(const LogicalQuery& query,
                                const std::function<OperatorPtr(const LogicalQuery&)>& plan);

}  // namespace lamella::internal::query
