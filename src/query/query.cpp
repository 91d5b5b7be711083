// From a SELECT statement to a Scan.
#include <algorithm>

#include "base/fail.h"
#include "dataset/table_scan.h"
#include "expr/select_statement.h"
#include "lamella/scan.h"

namespace lamella {
namespace {

Source find_source(const SelectStatement& select, const QueryOptions& inputs) {
  if (select.from_is_path) return select.from;
  // Tables are named by the rules for columns.
  Schema names;
  for (const auto& [name, source] : inputs.tables) names.fields.push_back({.name = name});
  try {
    return inputs.tables.at(field_at(names, resolve_reference(names, col(select.from))).name);
  } catch (const InvalidArgument&) {
    fail<InvalidArgument>("unknown table \"{0}\"; a file's path goes in single quotes: FROM '{0}'",
                          select.from);
  }
}

}  // namespace

Scan query(std::string_view statement, const QueryOptions& inputs, const ReadOptions& how) {
  const SelectStatement select = parse_select(statement, inputs.params);
  return with_table(find_source(select, inputs), how, select.where, [&](const auto& table) {
    const auto schema = table->schema(how);
    TableRequest request{.where = select.where, .offset = select.offset, .limit = select.limit};
    for (const SelectStatement::Item& item : select.items) {
      if (item.expr) {
        request.columns.push_back({resolve_reference(*schema, *item.expr), item.alias});
      } else {
        std::ranges::move(all_columns(*schema), std::back_inserter(request.columns));
      }
    }
    return Scan(std::make_shared<const TableScan>(table, request, how), true);
  });
}

}  // namespace lamella
