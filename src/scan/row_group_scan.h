// One row group, as far as a run of a scan has got with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "scan/column/chunk_reader.h"
#include "scan/column/held_column.h"
#include "scan/filter/dictionary_verdicts.h"
#include "scan/scan_run.h"

namespace lamella {

/// By leaf; null, or missing from the end, where nothing is held.
using HeldColumns = std::vector<std::shared_ptr<HeldColumn>>;

/// One task prunes it. After that, any number may read it at once.
class RowGroupScan {
 public:
  RowGroupScan(ScanRun& run, std::size_t index);
  RowGroupScan(const RowGroupScan&) = delete;
  RowGroupScan& operator=(const RowGroupScan&) = delete;
  ~RowGroupScan();

  ScanRun& run() const { return run_; }
  std::size_t index() const { return index_; }
  std::uint64_t first_row() const { return place_.first_row; }
  std::uint64_t row_count() const { return place_.row_count; }

  /// Parses the chunk's metadata on the first call, which must come before the group is shared.
  ChunkReader& chunk(std::size_t leaf);
  DictionaryVerdicts& verdicts(std::size_t test) { return verdicts_[test]; }

  /// Hands the selected rows of a leaf to `sink`: from `held` if they are there, else from pages.
  /// No later call is expected to want a row before `settled_before`.
  void read(Stage stage, std::size_t leaf, const RowMask& rows, const HeldColumns& held,
            std::uint64_t settled_before, WindowSink& sink);

  /// The level entries and the decoded bytes that a row of this leaf is likely to have.
  double entries_per_row(std::size_t leaf);
  double bytes_per_row(std::size_t leaf);
  /// What the group is likely to keep alive once a row has been read: dictionaries and a few pages.
  double pinned_bytes() const;

  /// Runs `action`, adding the row group and column to the place of any Error.
  template <class Action>
  auto at_leaf(std::size_t leaf, Action action) const {
    try {
      return action();
    } catch (Error& error) {
      error.set_row_group(index_);
      error.set_column(run_.spec->leaves[leaf].column->name);
      throw;
    }
  }

  /// The rows that may pass, and for each step of the filter, those that are known to.
  RowSelection candidates;
  std::vector<RowSelection> proven;

 private:
  ScanRun& run_;
  std::size_t index_;
  const Footer::RowGroup& place_;
  std::vector<std::unique_ptr<ChunkReader>> chunks_;
  std::vector<DictionaryVerdicts> verdicts_;
};

/// Rows of one row group that passed the filter, and what testing them has already decoded.
struct Survivors {
  std::shared_ptr<RowGroupScan> group;
  RowMask rows;
  HeldColumns held;
};

}  // namespace lamella
