#include "loader/blocks.h"

#include <algorithm>
#include <cassert>

#include "base/fail.h"

namespace lamella::internal::loader {
namespace {

RowRange range_around(const Cutting& cutting, std::uint64_t row) {
  const auto found = std::ranges::upper_bound(cutting.ranges, row, {}, &RowRange::end);
  if (found == cutting.ranges.end() || row < found->begin) fail_with_other_rows();
  return *found;
}

/// Returns the rows that are never parted from `row`. A range's last few stay with those before
/// them.
RowRange cell_around(const Cutting& cutting, std::uint64_t row) {
  const RowRange range = range_around(cutting, row);
  const std::uint64_t block_rows = cutting.block_rows;
  const std::uint64_t cells =
      std::max<std::uint64_t>(1, (range.size() + (block_rows / 2)) / block_rows);
  const std::uint64_t cell = std::min((row - range.begin) / block_rows, cells - 1);
  const std::uint64_t begin = range.begin + (cell * block_rows);
  return {begin, cell + 1 == cells ? range.end : begin + block_rows};
}

/// Adds a cell to the last block if there is room, and otherwise as a block of its own.
void add_cell(const Block& cell, const Cutting& cutting, std::vector<Block>& blocks) {
  if (cell.passing == 0) return;
  if (blocks.empty() || blocks.back().passing + cell.passing > cutting.block_rows ||
      (!cutting.joins_ranges &&
       blocks.back().rows.begin < range_around(cutting, cell.rows.begin).begin)) {
    blocks.push_back(cell);
    return;
  }
  blocks.back().rows.end = cell.rows.end;
  blocks.back().passing += cell.passing;
}

std::uint64_t first_row_of(const Block& block) { return block.rows.begin; }

/// Writes the blocks to every `stride`-th place from `out` on. Their two halves take turns, and a
/// coin decides which half is first.
void interleave_halves(std::span<const Block> blocks, Block* out, std::size_t stride,
                       Random& random) {
  if (blocks.size() == 1) {
    *out = blocks[0];
    return;
  }
  const std::size_t fewer = blocks.size() / 2;
  const std::size_t more = blocks.size() - fewer;
  const bool is_front_first = random.below(2) == 0;
  interleave_halves(is_front_first ? blocks.first(more) : blocks.last(more), out, 2 * stride,
                    random);
  interleave_halves(is_front_first ? blocks.last(fewer) : blocks.first(fewer), out + stride,
                    2 * stride, random);
}

}  // namespace

void fail_with_other_rows() {
  fail<InvalidArgument>("the filter passes other rows than it did when the loader was made");
}

BlockPart part_of(const Block& block, std::uint64_t skipped, std::uint64_t count) {
  if (block.passing != block.rows.size()) return {block, skipped, count};
  const std::uint64_t begin = block.rows.begin + skipped;
  return {Block{RowRange{begin, begin + count}, count}, 0, count};
}

std::vector<Block> cut_blocks(const Cutting& cutting) {
  std::vector<Block> blocks;
  for (const RowRange& range : cutting.ranges) {
    for (std::uint64_t row = range.begin; row < range.end;) {
      const RowRange cell = cell_around(cutting, row);
      add_cell({cell, cell.size()}, cutting, blocks);
      row = cell.end;
    }
  }
  return blocks;
}

std::vector<Block> cut_blocks(const Cutting& cutting, BatchReader passing) {
  std::vector<Block> blocks;
  Block cell;
  for (const Batch& batch : passing) {
    for (std::span rows = batch.columns()[0].raw_values<std::uint64_t>(); !rows.empty();) {
      if (rows[0] >= cell.rows.end) {
        add_cell(cell, cutting, blocks);
        cell = {cell_around(cutting, rows[0]), 0};
      }
      const std::size_t inside = std::ranges::lower_bound(rows, cell.rows.end) - rows.begin();
      cell.passing += inside;
      rows = rows.subspan(inside);
    }
  }
  add_cell(cell, cutting, blocks);
  return blocks;
}

std::vector<Block> scatter(std::span<const Block> blocks, Random random) {
  std::vector<Block> order(blocks.size());
  if (!blocks.empty()) interleave_halves(blocks, order.data(), 1, random);
  return order;
}

std::vector<Block> in_pieces(std::span<const Block> order, std::span<const Block> pieces) {
  std::vector<Block> result;
  result.reserve(pieces.size());
  for (const Block& block : order) {
    result.insert(result.end(),
                  std::ranges::lower_bound(pieces, block.rows.begin, {}, first_row_of),
                  std::ranges::lower_bound(pieces, block.rows.end, {}, first_row_of));
  }
  return result;
}

void scatter_within(std::span<Block> order, RowRange places, Random random) {
  auto first = order.begin();
  std::uint64_t place = 0;
  for (; first != order.end() && place < places.begin; ++first) place += first->passing;
  auto last = first;
  for (; last != order.end() && place + last->passing <= places.end; ++last) place += last->passing;
  std::ranges::sort(first, last, {}, first_row_of);
  std::ranges::copy(scatter({first, last}, random), first);
}

void BlockCursor::skip(std::uint64_t count) {
  for (used_ += count; !blocks_.empty() && used_ >= blocks_[0].passing;
       blocks_ = blocks_.subspan(1)) {
    used_ -= blocks_[0].passing;
  }
}

std::vector<BlockPart> BlockCursor::take(std::uint64_t count) {
  std::vector<BlockPart> parts;
  while (count > 0) {
    assert(!blocks_.empty());
    const std::uint64_t taken = std::min(count, blocks_[0].passing - used_);
    parts.push_back(part_of(blocks_[0], used_, taken));
    skip(taken);
    count -= taken;
  }
  std::ranges::sort(parts, {}, [](const BlockPart& part) { return part.block.rows.begin; });
  return parts;
}

std::vector<RowRange> ranges_of(std::span<const BlockPart> parts) {
  std::vector<RowRange> ranges;
  ranges.reserve(parts.size());
  for (const BlockPart& part : parts) ranges.push_back(part.block.rows);
  return ranges;
}

}  // namespace lamella::internal::loader
