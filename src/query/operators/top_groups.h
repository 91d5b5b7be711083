// Reading only the rows of the groups that come first by their sizes and keys.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "query/operators/operator.h"
#include "sort/sort_key.h"

namespace lamella::internal::query {

/// The groups of which a query uses the aggregates.
struct TopGroups {
  /// Returns whether a key may be of this type.
  static bool takes(const Type& type);

  /// Columns of the table.
  std::vector<expr::BoundPtr> keys{};
  /// An order without ties. The position after the last key stands for the count of rows.
  std::vector<sort::SortKey> order{};
  std::size_t count = 0;
  /// Whether an aggregate keeps each group's values, as DISTINCT does, which makes a row costly.
  bool keeps_values = false;
};

/// Gives the rows of the request, but may leave out whole groups that are not among the first. The
/// request has no offset or limit, and its condition gives the same answer each time.
OperatorPtr make_top_groups_scan(std::shared_ptr<const table::Table> table,
                                 scan::TableRequest request, TopGroups groups, ReadOptions options,
                                 std::string detail);

}  // namespace lamella::internal::query
