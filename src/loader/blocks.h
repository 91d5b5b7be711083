// Blocks: the runs of neighbouring rows that a loader reads as one, and their order in an epoch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "lamella/batch.h"
#include "lamella/row_selection.h"

namespace lamella::internal::loader {

struct Block {
  RowRange rows{};
  /// How many of the rows pass the filter. It is at least one.
  std::uint64_t passing = 0;
};

/// Some of a block's passing rows: `count` of them, after the first `skipped`.
struct BlockPart {
  Block block{};
  std::uint64_t skipped = 0;
  std::uint64_t count = 0;
};

/// Throws InvalidArgument, for a filter whose results have changed.
[[noreturn]] void fail_with_other_rows();

/// Returns a part of the block, whose range is no wider than is known to be needed.
BlockPart part_of(const Block& block, std::uint64_t skipped, std::uint64_t count);

/// How to cut rows into blocks of about `block_rows`. A large range is cut at multiples of that.
struct Cutting {
  /// The ranges ascend, and hold every row that passes the filter.
  std::span<const RowRange> ranges;
  std::uint64_t block_rows;
  /// Whether small ranges are joined whole. Otherwise every block lies within one range.
  bool joins_ranges;
};

std::vector<Block> cut_blocks(const Cutting& cutting);
/// Counts only the rows whose numbers `passing` gives.
std::vector<Block> cut_blocks(const Cutting& cutting, BatchReader passing);

/// Returns the blocks in a random order in which every stretch is spread evenly over the table: of
/// any 2^k blocks in a row, one is from each 2^k-th of it.
std::vector<Block> scatter(std::span<const Block> blocks, Random random);

/// Returns `order` with the `pieces` of each block, which ascend, in the place of that block.
std::vector<Block> in_pieces(std::span<const Block> order, std::span<const Block> pieces);

/// Scatters the blocks that lie wholly within `places` of the order's passing rows. Those places
/// hold the same rows afterwards.
void scatter_within(std::span<Block> order, RowRange places, Random random);

/// Goes through the passing rows of a list of blocks, which outlives the cursor.
class BlockCursor {
 public:
  explicit BlockCursor(std::span<const Block> blocks) : blocks_(blocks) {}

  /// Passes over `count` rows, which the blocks must have left.
  void skip(std::uint64_t count);
  /// Returns the parts that hold the next `count` rows, in the table's order.
  std::vector<BlockPart> take(std::uint64_t count);

 private:
  std::span<const Block> blocks_;
  /// The rows of the first block that have been passed.
  std::uint64_t used_ = 0;
};

/// Returns the rows that have to be read for the parts.
std::vector<RowRange> ranges_of(std::span<const BlockPart> parts);

}  // namespace lamella::internal::loader
