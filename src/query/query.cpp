// From a SELECT statement to a Scan.
#include "query/apply_select.h"
#include "query/planned_query.h"
#include "query/statement_source.h"

namespace lamella {

Scan query(std::string_view statement, const QueryOptions& inputs, const ReadOptions& how) {
  const SelectStatement select = parse_select(statement, inputs.params);
  return with_table(find_source(select, inputs), how, select.where, [&](const auto& table) {
    LogicalQuery steps(table, how);
    apply_select(select, steps);
    return make_scan(std::move(steps), true);
  });
}

}  // namespace lamella
