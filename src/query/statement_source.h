#pragma once

#include <optional>

#include "lamella/scan.h"
#include "query/logical_query.h"
#include "sql/select_statement.h"

namespace lamella::internal::query {

/// Returns the view that the statement's FROM names, or null if that names a source. Throws
/// InvalidArgument for an unknown table.
const Scan* find_view(const sql::SelectStatement& select, const QueryOptions& inputs);

/// Returns the source that the statement's FROM names, which for a view is its batches. Throws
/// InvalidArgument for an unknown table.
Source find_source(const sql::SelectStatement& select, const QueryOptions& inputs);

/// Returns the view's query, to run under the options of a statement that differ from the defaults.
/// Returns `std::nullopt` if one of those would change the columns or rows, as `strings` does.
std::optional<LogicalQuery> query_of_view(const Scan& view, const ReadOptions& options);

/// Returns the keys of any input whose rows are decrypted. Even a subquery's table can bring those
/// rows' values into a result, which a write must then protect.
Keys keys_among(const QueryOptions& inputs);

}  // namespace lamella::internal::query
