// What a write does about the files that its directory holds already.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "write/destination.h"

namespace lamella::writing {

/// The Parquet files that a directory holds when this is made, hidden ones aside.
class OldFiles {
 public:
  /// `keys` are the partition columns of the new files. Throws InvalidArgument if the mode could
  /// not leave one table, or would have to remove files that may be another's.
  OldFiles(const Destination& destination, WriteMode mode, std::span<const Field> keys);

  bool is_empty() const { return files_.empty(); }

  /// Throws InvalidArgument unless files of these columns may join those that are to stay.
  void check_columns(const Schema& stored) const;
  /// Removes those that the published files replace, and the directories that are then empty.
  void remove_replaced(std::span<const std::string> published) const;

 private:
  std::string_view below_folder(std::string_view location) const;
  void check_removable(const Match& match) const;
  void check_partitions(const StoredFile& file) const;
  std::string partition_of(std::string_view location) const;
  void remove_empty_directories(std::span<const std::string> removed) const;

  const Destination& destination_;
  WriteMode mode_;
  std::span<const Field> keys_;
  /// By location.
  std::vector<StoredFile> files_;
};

/// Names the destination's new files, and then removes the old ones that the mode replaces.
WriteResult publish(Destination& destination, WriteMode mode, std::span<const Field> keys,
                    std::uint64_t rows);

}  // namespace lamella::writing
