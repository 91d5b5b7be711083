// Writing a file the way that the ones it replaces were written.
#pragma once

#include <span>
#include <string>

#include "lamella/write.h"
#include "scan/spec/table_file.h"

namespace lamella::internal::tools {

/// Returns `options` with the codec, the Bloom filters and the order of floats of these files, and
/// with the size of the row groups of a single one. Members whose names are in `given` stay as they
/// are.
WriteOptions inherit_options(std::span<const scan::TableFile> files, WriteOptions options,
                             std::span<const std::string> given);

}  // namespace lamella::internal::tools
