// The types that the option `binary_as_text` gives a file's columns.
#pragma once

#include <vector>

#include "lamella/type.h"

namespace lamella::internal::table {

/// Turns binary fields into text of the same layout, at every depth. Bytes that have a meaning of
/// their own stay binary: geometries, BSON, extension types, and the parts of a Variant or a FILE.
void read_binary_as_text(std::vector<Field>& fields);

}  // namespace lamella::internal::table
