#pragma once

#include "expr/select_statement.h"
#include "lamella/scan.h"

namespace lamella {

/// What the statement's FROM names. Throws InvalidArgument for an unknown table.
Source find_source(const SelectStatement& select, const QueryOptions& inputs);

}  // namespace lamella
