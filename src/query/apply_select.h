// From a SELECT statement to the steps of a query.
#pragma once

#include "expr/select_statement.h"
#include "query/logical_query.h"

namespace lamella {

/// `query` is the statement's table, with no step yet. Errors point at the place.
void apply_select(SelectStatement statement, LogicalQuery& query);

}  // namespace lamella
