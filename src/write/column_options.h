// The write options that name columns.
#pragma once

#include <span>

#include "lamella/write.h"
#include "write/leaf.h"

namespace lamella::writing {

/// Notes `encodings` and `bloom_filter` in the leaves. Throws InvalidArgument.
void apply_column_options(const WriteOptions& options, std::span<Leaf> leaves);

}  // namespace lamella::writing
