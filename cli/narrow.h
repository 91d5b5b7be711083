// The part of a layout that `inspect` was asked about. Both throw InvalidArgument if it is absent.
#pragma once

#include <string>
#include <vector>

#include "lamella/inspect.h"

namespace lamella::cli {

/// A struct's name stands for all of its fields.
void keep_columns(Layout& layout, const std::vector<std::string>& names);
/// The other row groups of each file lose their chunks but keep their places, and so their numbers.
void keep_row_groups(Layout& layout, const RowSelection& numbers);

}  // namespace lamella::cli
