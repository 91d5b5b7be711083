// A copy of a table that lands among the table's own files doubles it.
#pragma once

#include <string>

#include "lamella/options.h"
#include "lamella/source.h"
#include "lamella/write.h"

namespace lamella::tools {

/// Warns if a directory or glob of the source will take in the destination. Throws InvalidArgument
/// if it does so already and the source does not name that file too, as on a second run.
void check_overlap(const Source& source, const std::string& destination, const ReadOptions& read,
                   const WriteOptions& write);

}  // namespace lamella::tools
