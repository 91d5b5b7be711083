// Running the filter on a morsel: a slice of a row group that one task can finish in cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "scan/run/row_group_scan.h"

namespace lamella::internal::scan {

/// A column that will be read again stays decoded in `held()`. That is the first layer of the
/// cache. Morsels are sized for it, so it misses only where the footer hides how long strings are.
class MorselFilter {
 public:
  /// No task will want a row of the group before `settled_before` again.
  MorselFilter(RowGroupScan& group, std::uint64_t settled_before);

  /// Decodes all of `rows` in every column of the scan, so that nothing is left to be skipped.
  void decode_everything(const RowMask& rows);
  /// Returns those of `rows` that pass one conjunct. The morsel had `morsel_rows` before any
  /// conjunct.
  RowMask run_conjunct(std::size_t conjunct, const RowMask& rows, std::size_t morsel_rows);
  /// Returns those of `rows` that pass all conjuncts, each run on the survivors of the one before.
  RowMask run_pipelined(RowMask rows);

  HeldColumns& held() { return held_; }

 private:
  /// `conjunct_rows` are those that the whole conjunct is run on, and include `rows`.
  RowMask evaluate(const FilterNode& node, const RowMask& rows, const RowMask& conjunct_rows,
                   bool is_whole_conjunct);
  /// Evaluates an operand of AND or OR, less the rows on which pruning has a verdict.
  RowMask evaluate_operand(const FilterNode& node, const RowMask& rows,
                           const RowMask& conjunct_rows);
  /// Returns whether testing a row costs about as little as leaving it out, and cannot fail.
  bool is_cheap(const FilterNode& node) const;
  RowMask test_leaf(const FilterNode& node, const RowMask& rows, const RowMask& conjunct_rows,
                    bool is_whole_conjunct);
  RowMask test_arrays(const FilterNode& node, const RowMask& rows);
  Array read_field(const FieldReading& field, const RowMask& rows, bool is_for_user);
  /// Decodes `rows` into `held_`, unless they are there or no one else will want them.
  void hold_if_reread(std::size_t leaf, const RowMask& rows);
  void hold(std::size_t leaf, const RowMask& rows, std::size_t most_bytes);
  /// Returns the most bytes that one column of the morsel may take.
  std::size_t most_bytes() const { return 2 * run_.scan.task_bytes; }
  bool is_held(std::size_t leaf, const RowMask& rows) const;

  RowGroupScan& group_;
  FileRun& run_;
  const FileSpec& spec_;
  std::uint64_t settled_before_;
  HeldColumns held_;
};

/// Moves held columns to the second layer of the cache, where they wait for the output within the
/// scan's budget. Drops those that are not returned or do not fit.
void admit_to_cache(FileRun& run, const RowMask& survivors, HeldColumns& held);

}  // namespace lamella::internal::scan
