#include "query/statement_source.h"

#include "base/fail.h"
#include "expr/field_path.h"

namespace lamella {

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

}  // namespace lamella
