// One row group, as far as a run of a scan has got with it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "scan/column/chunk_reader.h"
#include "scan/column/held_column.h"
#include "scan/run/dictionary_verdicts.h"
#include "scan/run/file_run.h"

namespace lamella::internal::scan {

/// The held column of each leaf. It is null, or missing from the end, for a leaf that is not held.
using HeldColumns = std::vector<std::shared_ptr<HeldColumn>>;

/// What is known of a predicate on the rows of a row group. Pages of different columns start at
/// different rows, so evidence is combined as rows.
struct RowVerdicts {
  RowSelection may_pass;
  RowSelection must_pass;
};

/// What is known of a row group's rows before the scan's morsels read them.
struct PrunedRows {
  /// The rows that one kind of evidence ruled out.
  struct Skip {
    Pruning evidence;
    RowSelection rows;
  };

  /// The rows that may pass the filter.
  RowSelection candidates{};
  /// For each conjunct of the filter, the rows that are known to pass it.
  std::vector<RowSelection> proven{};
  /// For each conjunct, whether all candidates have already been tested by it and have passed.
  std::vector<bool> is_tested{};
  /// Why the other rows that the scan asks for are no candidates, in the order of the findings.
  std::vector<Skip> skips{};
  /// What is known of each of the spec's tests, which spares work within a conjunct.
  std::vector<RowVerdicts> tests{};

  bool is_empty() const { return candidates.selected_count() == 0; }
};

/// One task prunes the group and sets its rows. After that, any number may read it at once.
class RowGroupScan {
 public:
  RowGroupScan(std::shared_ptr<FileRun> run, std::size_t index);
  RowGroupScan(const RowGroupScan&) = delete;
  RowGroupScan& operator=(const RowGroupScan&) = delete;
  ~RowGroupScan();

  FileRun& run() const { return *run_; }
  const std::shared_ptr<FileRun>& shared_run() const { return run_; }
  std::size_t index() const { return index_; }
  /// Returns the number in the table of the group's first row that is not deleted.
  std::uint64_t first_row() const { return run_->spec.number_at(place_.first_row); }
  std::uint64_t row_count() const { return place_.row_count; }
  /// Returns the rows that the scan asks for, counted from the group's first.
  RowSelection wanted_rows() const {
    return run_->spec.rows.slice({place_.first_row, place_.first_row + row_count()});
  }

  /// Returns what pruning has left. There is no candidate until `set_rows` is called.
  const PrunedRows& rows() const { return rows_; }
  void set_rows(PrunedRows rows) { rows_ = std::move(rows); }

  /// Parses the chunk's metadata on the first call, which must come before the group is shared.
  ChunkReader& chunk(std::size_t leaf);
  format::StatisticsTrust trust(std::size_t leaf);
  /// Returns what may be believed of the chunk's statistics, if the scan prunes by those.
  format::Summary summary(std::size_t leaf);
  DictionaryVerdicts& verdicts(std::size_t test) { return verdicts_[test]; }

  /// Hands the selected rows of a leaf to `sink`: from `held` if they are there, else from pages.
  /// No later call is expected to want a row before `settled_before`.
  void read(Stage stage, std::size_t leaf, const RowMask& rows, const HeldColumns& held,
            std::uint64_t settled_before, WindowSink& sink);

  /// Reads all the leaves of a field that the file stores, as `read` does, and assembles them.
  Array read_field(Stage stage, const FieldReading& field, const RowMask& rows,
                   const HeldColumns& held, std::uint64_t settled_before,
                   const BuildLimits& limits);

  /// Returns the rows of equal morsels, whose decoded columns fit a task's share of memory.
  std::uint64_t choose_morsel_rows();

  /// Returns the level entries and the decoded bytes that a row of this leaf is likely to have.
  double entries_per_row(std::size_t leaf);
  double bytes_per_row(std::size_t leaf);
  /// Returns what the group is likely to keep alive once a row has been read: dictionaries and a
  /// few pages.
  double pinned_bytes() const;

  /// Runs `action`, adding the file, row group and column to the place of any Error.
  template <class Action>
  auto at_leaf(std::size_t leaf, Action action) const {
    return run_->spec.file.at_chunk(index_, run_->spec.leaves[leaf].index, action);
  }

  /// Where the last morsel of candidates ends, once that has been cut.
  std::atomic<std::uint64_t> candidates_end = UINT64_MAX;
  /// Keeps a remote group's bytes at hand, and tells how many they are.
  std::shared_ptr<const void> prefetched;
  std::uint64_t prefetched_bytes = 0;
  /// The bytes of a remote group that are streamed, since they are too many to hold at once.
  std::uint64_t streamed_bytes = 0;

 private:
  void release_streamed_pages(std::size_t leaf, std::uint64_t settled_before, ReadTally& tally);

  std::shared_ptr<FileRun> run_;
  std::size_t index_;
  const format::Footer::RowGroup& place_;
  PrunedRows rows_;
  std::vector<std::unique_ptr<ChunkReader>> chunks_;
  std::vector<DictionaryVerdicts> verdicts_;
};

/// Rows of one row group that passed the filter, and what testing them has already decoded.
struct Survivors {
  std::shared_ptr<RowGroupScan> group;
  RowMask rows;
  HeldColumns held;
};

}  // namespace lamella::internal::scan
