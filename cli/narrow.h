// Narrowing a layout to what a report is to show. A function that is given names or numbers throws
// InvalidArgument if that part is absent.
#pragma once

#include <string>
#include <vector>

#include "lamella/inspect.h"

namespace lamella::cli {

/// Keeps only the named columns. A struct's name stands for all of its fields.
void keep_columns(Layout& layout, const std::vector<std::string>& names);
/// Keeps the numbered row groups of each file. The others lose their chunks but keep their places,
/// and so their numbers.
void keep_row_groups(Layout& layout, const RowSelection& numbers);
/// Drops the bounds of encrypted columns, and the key-values of encrypted footers.
void drop_secrets(Layout& layout);

}  // namespace lamella::cli
