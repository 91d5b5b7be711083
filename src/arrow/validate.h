// Checking types and arrays that come from untrusted bytes. Failures are CorruptData.
#pragma once

#include <vector>

#include "arrow/array_data.h"

namespace lamella {

/// Checks names and the parameters of types, at every depth.
void validate_fields(const std::vector<Field>& fields);

/// Checks all that readers of an array rely on: the sizes of its buffers and children, its count of
/// nulls, offsets, views, dictionary indices and UTF-8. Its offset is 0, its buffers are aligned,
/// its length is below 2^40, and its children are valid themselves.
void validate(const Array& array);

}  // namespace lamella
