// The inside of a Scan.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lamella/scan.h"
#include "query/planner.h"

namespace lamella {

struct PlannedQuery {
  LogicalQuery query;
  /// Whether the footers were read for this scan alone, and so count as its work.
  bool opened_table;
  OperatorPtr last;
};

inline Scan make_scan(LogicalQuery query, bool opened_table) {
  OperatorPtr last = plan_query(query, Wanted::Rows);
  return Scan(std::make_shared<const PlannedQuery>(
      PlannedQuery{std::move(query), opened_table, std::move(last)}));
}

/// Nothing if there is no filter. Throws InvalidArgument or LimitExceeded.
std::optional<Expr> parse_filter(const Filter& where, const std::vector<Value>& params,
                                 const Limits& limits);

}  // namespace lamella
