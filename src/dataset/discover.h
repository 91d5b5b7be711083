// From paths, directories and globs to the files of a table.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/hive_names.h"
#include "io/storage.h"
#include "lamella/options.h"

namespace lamella {

struct FoundFile {
  /// Null if the caller gave the file's bytes, which are then in `opened`.
  std::shared_ptr<const Storage> storage{};
  StoredFile stored{};
  /// Set if finding the file took opening it.
  OpenedFile opened{};
  /// From the outermost on, below the directory or the fixed part of the glob that was named.
  std::vector<PartitionSegment> partitions{};
};

/// Of a directory or glob, all before the first segment with a wildcard. A local directory that
/// exists has none.
std::string fixed_part(const std::string& path);

/// The files in the table's order, each once, and at least one. No footer is read, though a remote
/// location that may be a file is opened with `tail_bytes`. Throws IoError for a path that does not
/// exist, a glob without a match and a directory without data.
std::vector<FoundFile> discover(const Source& source, const ReadOptions& options,
                                std::uint64_t tail_bytes);

}  // namespace lamella
