// What a loader works out once, for all its epochs.
//
//     table --cut--> blocks --scatter--> shares --> windows --shuffle--> rounds --> batches
//
// An epoch puts the blocks in a random order, and each rank's share is a stretch of that order. A
// window is as much of a share as is held in memory. Its rows are copied out in random order, a
// round of several batches at a time.
//
// All ranks must cut the same blocks, or their shares would overlap. So blocks may not depend on
// the machine, the threads, the rank or the memory limit. A rank whose limit makes its windows
// small cuts the blocks into pieces, and scatters those within its share.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lamella/loader.h"
#include "loader/blocks.h"
#include "loader/row_source.h"

namespace lamella::internal::loader {

/// The sizes of windows and of what they are divided into.
struct WindowShape {
  /// The most batches of a window.
  std::uint64_t batches = 1;
  /// The batches of every round but a window's last.
  std::uint64_t round_batches = 1;
  /// How many neighbouring rows go to the same round, since they share their cache lines.
  std::uint64_t run_rows = 1;
};

struct Plan {
  /// Reads the footers, the filter's columns, and a sample if the footers do not tell the size of a
  /// row. Throws InvalidArgument for options that are out of range.
  Plan(const Dataset& dataset, std::shared_ptr<const table::Origin> origin, LoaderOptions given);

  std::uint64_t batch_count() const { return divide_up(share.size(), options.batch_rows); }
  /// Returns the blocks or their pieces, in the order in which `share` counts their rows.
  std::vector<Block> order_of(std::uint64_t epoch) const;

  LoaderOptions options;
  RowSource source;
  /// The table's files and keys, for whoever writes the batches.
  std::shared_ptr<const table::Origin> origin;
  /// The blocks, in the table's order.
  std::vector<Block> blocks;
  /// The pieces of all blocks in the table's order, or none if the blocks are small enough.
  std::vector<Block> pieces;
  WindowShape window;
  /// The places of this rank's rows among the passing rows of an epoch's blocks.
  RowRange share;
  std::uint64_t table_hash = 0;
  std::uint64_t settings_hash = 0;
};

}  // namespace lamella::internal::loader
