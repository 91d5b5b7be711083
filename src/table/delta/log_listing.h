// The files in a Delta table's _delta_log, and which of them make up a version.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/lake/table_storage.h"

namespace lamella::internal::table::delta {

/// The files that give one version when they are replayed.
struct LogSegment {
  std::int64_t version = 0;
  /// The parts of the checkpoint to start from, if there is one.
  std::vector<std::string> checkpoint{};
  /// The later commits, or the compactions that stand for some of them, the oldest first.
  std::vector<std::string> commits{};
  /// A checkpoint of one Parquet file, once it has been opened, so that its footer is parsed once.
  std::optional<scan::TableFile> opened_checkpoint{};
};

class LogListing {
 public:
  /// Lists at least what `earliest_wanted` and the later versions need. If that is INT64_MAX, only
  /// the latest is wanted. Throws CorruptData if the log has neither a commit nor a checkpoint.
  LogListing(const lake::TableStorage& storage, std::int64_t earliest_wanted);

  std::int64_t latest_version() const { return latest_version_; }
  const std::map<std::int64_t, io::StoredFile>& commits() const { return commits_; }
  /// Throws InvalidArgument for a version that does not exist yet or has been cleaned up, and
  /// CorruptData if the log has a gap.
  LogSegment segment(std::int64_t version) const;

 private:
  void list(const lake::TableStorage& storage, std::int64_t earliest_wanted);
  /// Takes in the listing's files from version `first` on.
  void add(io::Listing listing, std::int64_t first);
  bool has_gap() const;

  std::int64_t latest_version_ = -1;
  std::map<std::int64_t, io::StoredFile> commits_;
  /// The checkpoints that have all their parts.
  std::map<std::int64_t, std::vector<std::string>> checkpoints_;
  /// The compactions by their first and last versions.
  std::map<std::pair<std::int64_t, std::int64_t>, std::string> compactions_;
};

}  // namespace lamella::internal::table::delta
