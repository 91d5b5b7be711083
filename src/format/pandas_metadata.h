// The notes that pandas leaves in a schema's metadata.
#pragma once

#include "lamella/type.h"

namespace lamella {

/// pandas records a RangeIndex by its bounds alone, which fit only the very rows that it wrote, in
/// their order. Readers that find none count the rows from 0. Returns whether there was one.
bool drop_range_index(Metadata& metadata);

}  // namespace lamella
