// A window: the rows that are held in memory and shuffled together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "arrow/combine.h"
#include "loader/plan.h"
#include "loader/prefetch_rows.h"

namespace lamella::internal::loader {

/// Copying rows one by one from all over a window would miss the cache for every value. So short
/// runs of rows are dealt at random to rounds, and each round is then shuffled row by row. The
/// order does not depend on how the scan cut its batches. A window is immutable.
class Window {
 public:
  /// Reads `rows`, which are the passing rows of the parts' blocks. The plan outlives the window.
  /// Throws LimitExceeded if the rows alone take more than the memory limit.
  Window(const Plan& plan, std::span<const BlockPart> parts, BatchReader rows, std::uint64_t seed);

  /// The last round takes the remainder too, which alone would have too few runs to mix well.
  std::uint64_t round_count() const { return std::max<std::uint64_t>(1, row_count_ / round_rows_); }
  /// Returns the batches of one round.
  std::vector<Batch> round(std::uint64_t index) const;

 private:
  /// Neighbouring rows of one of the scan's batches, and their place among the window's rows.
  struct Segment {
    RowRange places;
    RowRef first;
  };

  void read(std::span<const BlockPart> parts, BatchReader& rows);
  void hold(const Batch& batch);
  /// Returns the rows that are dealt to these places of the window's order.
  std::vector<RowRun> dealt_to(RowRange places) const;
  /// Appends the rows as batches. `runs` are where those lie, or empty if they are not in runs.
  void gather(std::span<const RowRef> rows, std::span<const RowRun> runs,
              std::vector<Batch>& out) const;

  const Plan& plan_;
  const std::uint64_t seed_;
  const std::uint64_t round_rows_;
  std::uint64_t row_count_ = 0;
  std::uint64_t held_bytes_ = 0;
  /// For each column, its array in each of the scan's batches.
  std::vector<std::vector<Array>> columns_;
  std::vector<Segment> segments_;
  /// The runs, in the order in which they are dealt. A last run that is short stays last.
  std::vector<std::uint32_t> runs_;
};

}  // namespace lamella::internal::loader
