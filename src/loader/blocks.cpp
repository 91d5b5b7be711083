#include "loader/blocks.h"

#include <algorithm>
#include <cassert>

namespace lamella::internal::loader {
namespace {

/// Returns the rows that are never parted from `row`. A row group's last few stay with those before
/// them.
RowRange cell_around(std::span<const RowRange> row_groups, std::uint64_t block_rows,
                     std::uint64_t row) {
  const RowRange group = *std::ranges::upper_bound(row_groups, row, {}, &RowRange::end);
  const std::uint64_t cells =
      std::max<std::uint64_t>(1, (group.size() + (block_rows / 2)) / block_rows);
  const std::uint64_t cell = std::min((row - group.begin) / block_rows, cells - 1);
  const std::uint64_t begin = group.begin + (cell * block_rows);
  return {begin, cell + 1 == cells ? group.end : begin + block_rows};
}

/// Adds a cell to the last block if there is room, and otherwise as a block of its own.
void add_cell(const Block& cell, std::uint64_t block_rows, std::vector<Block>& blocks) {
  if (cell.passing == 0) return;
  if (blocks.empty() || blocks.back().passing + cell.passing > block_rows) {
    blocks.push_back(cell);
    return;
  }
  blocks.back().rows.end = cell.rows.end;
  blocks.back().passing += cell.passing;
}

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

BlockPart part_of(const Block& block, std::uint64_t skipped, std::uint64_t count) {
  if (block.passing != block.rows.size()) return {block, skipped, count};
  const std::uint64_t begin = block.rows.begin + skipped;
  return {Block{RowRange{begin, begin + count}, count}, 0, count};
}

std::vector<Block> cut_blocks(std::span<const RowRange> row_groups, std::uint64_t block_rows) {
  std::vector<Block> blocks;
  for (const RowRange& group : row_groups) {
    for (std::uint64_t row = group.begin; row < group.end;) {
      const RowRange cell = cell_around({&group, 1}, block_rows, row);
      add_cell({cell, cell.size()}, block_rows, blocks);
      row = cell.end;
    }
  }
  return blocks;
}

std::vector<Block> cut_blocks(std::span<const RowRange> row_groups, std::uint64_t block_rows,
                              BatchReader passing) {
  std::vector<Block> blocks;
  Block cell;
  for (const Batch& batch : passing) {
    for (std::span rows = batch.columns()[0].raw_values<std::uint64_t>(); !rows.empty();) {
      if (rows[0] >= cell.rows.end) {
        add_cell(cell, block_rows, blocks);
        cell = {cell_around(row_groups, block_rows, rows[0]), 0};
      }
      const std::size_t inside = std::ranges::lower_bound(rows, cell.rows.end) - rows.begin();
      cell.passing += inside;
      rows = rows.subspan(inside);
    }
  }
  add_cell(cell, block_rows, blocks);
  return blocks;
}

std::vector<Block> scatter(std::span<const Block> blocks, Random random) {
  std::vector<Block> order(blocks.size());
  if (!blocks.empty()) interleave_halves(blocks, order.data(), 1, random);
  return order;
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
