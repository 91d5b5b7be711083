// Reading a Parquet file of a Delta checkpoint, or one of its sidecars.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/delta/add_action.h"

namespace lamella::internal::table::delta {

/// Some of a checkpoint's add actions.
struct CheckpointedFiles {
  /// The files that the filter leaves.
  std::vector<AddedFile> files{};
  /// The number of files before the filter.
  std::uint64_t count = 0;
};

class CheckpointFile {
 public:
  /// A kind of action, and a member that all such have, by which the scan tells their rows.
  struct Kind {
    std::string_view name;
    std::string_view member;
  };

  /// The file is open, and is scanned on up to `threads` threads.
  CheckpointFile(const lake::TableStorage& storage, scan::TableFile file,
                 const ReadOptions& options, unsigned threads);

  /// Returns the actions of each kind, as a commit would spell them.
  std::vector<std::vector<JsonValue>> find_actions(std::initializer_list<Kind> kinds) const;
  /// Scans the columns that the filter has use for, and then the others for the rows that it
  /// leaves.
  CheckpointedFiles read_files(const Definition& table, const lake::FileFilter& filter) const;

 private:
  class Projection;

  expr::BoundPtr is_present(Kind kind) const;
  RowSelection judge_files(const Definition& table, const lake::FileFilter& filter,
                           std::uint64_t& count) const;

  const lake::TableStorage& storage_;
  ReadOptions options_;
  scan::TableFile file_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace lamella::internal::table::delta
