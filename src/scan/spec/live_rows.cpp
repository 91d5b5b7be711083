#include "scan/spec/live_rows.h"

#include <algorithm>
#include <utility>

namespace lamella::internal::scan {
namespace {

constexpr std::uint64_t kPositionsPerBlock = 65'536;

}  // namespace

LiveRows::LiveRows(RowSelection positions) : positions_(std::move(positions)), counts_{0} {
  for (std::uint64_t end = kPositionsPerBlock; end <= positions_.row_count();
       end += kPositionsPerBlock) {
    counts_.push_back(counts_.back() +
                      positions_.slice({end - kPositionsPerBlock, end}).selected_count());
  }
}

std::uint64_t LiveRows::count_before(std::uint64_t position) const {
  const std::uint64_t block = position / kPositionsPerBlock;
  return counts_[block] + positions_.slice({block * kPositionsPerBlock, position}).selected_count();
}

void LiveRows::to_positions(std::span<std::uint64_t> rows) const {
  while (!rows.empty()) {
    const std::size_t block = std::ranges::upper_bound(counts_, rows[0]) - counts_.begin() - 1;
    const std::uint64_t first = block * kPositionsPerBlock;
    const RowSelection live = positions_.slice({first, first + kPositionsPerBlock});
    const std::span own(rows.begin(),
                        std::ranges::lower_bound(rows, counts_[block] + live.selected_count()));
    for (std::uint64_t& row : own) row -= counts_[block];
    const RowSelection chosen = live.and_then(RowSelection::from_rows(own, live.selected_count()));
    for (const RowRange range : chosen.ranges()) {
      for (std::uint64_t position = range.begin; position < range.end; ++position) {
        rows[0] = first + position;
        rows = rows.subspan(1);
      }
    }
  }
}

}  // namespace lamella::internal::scan
