#include "scan/row_group_scan.h"

#include <algorithm>

#include "base/stopwatch.h"

namespace lamella {

RowGroupScan::RowGroupScan(ScanRun& run, std::size_t index)
    : run_(run),
      index_(index),
      place_(run.spec->file->footer().row_groups()[index]),
      chunks_(run.spec->leaves.size()),
      verdicts_(run.spec->tests.size()) {
  candidates = run.spec->rows.slice({first_row(), first_row() + row_count()});
}

RowGroupScan::~RowGroupScan() {
  for (std::size_t leaf = 0; leaf < chunks_.size(); ++leaf) {
    if (chunks_[leaf]) run_.metrics.add_known_pages(leaf, chunks_[leaf]->known_page_count());
  }
}

ChunkReader& RowGroupScan::chunk(std::size_t leaf) {
  if (!chunks_[leaf]) {
    const LeafReading& reading = run_.spec->leaves[leaf];
    chunks_[leaf] = at_leaf(leaf, [&] {
      return std::make_unique<ChunkReader>(
          run_.spec->file->footer().column_chunk(index_, reading.index), row_count(), reading,
          run_.environment);
    });
  }
  return *chunks_[leaf];
}

void RowGroupScan::read(Stage stage, std::size_t leaf, const RowMask& rows, const HeldColumns& held,
                        std::uint64_t settled_before, WindowSink& sink) {
  const Stopwatch stopwatch;
  ReadTally tally;
  at_leaf(leaf, [&] {
    if (leaf < held.size() && held[leaf] && held[leaf]->covers(rows)) {
      ++tally.cache_hits;
      held[leaf]->replay(rows, sink);
    } else {
      // A slice that the filter never had to test has no list at all, and is no miss.
      if (stage == Stage::Output && !held.empty() && run_.spec->leaves[leaf].test_count > 0) {
        ++tally.cache_misses;
      }
      chunks_[leaf]->read(rows, settled_before, sink, tally);
    }
  });
  run_.metrics.add_read(stage, leaf, first_row(), tally, stopwatch.seconds());
}

double RowGroupScan::pinned_bytes() const {
  constexpr double kPageBytes = 1 << 20;
  double total = 0;
  for (const auto& chunk : chunks_) {
    if (!chunk) continue;
    const ColumnChunk& metadata = chunk->metadata();
    const auto whole = static_cast<double>(metadata.uncompressed_bytes);
    const double dictionary_share = static_cast<double>(metadata.dictionary_bytes) /
                                    static_cast<double>(metadata.pages.length + 1);
    total += std::min(whole, (whole * dictionary_share) + kPageBytes);
  }
  return total;
}

double RowGroupScan::entries_per_row(std::size_t leaf) {
  return std::max(1.0, static_cast<double>(chunk(leaf).metadata().entry_count) /
                           static_cast<double>(row_count()));
}

double RowGroupScan::bytes_per_row(std::size_t leaf) {
  const LeafReading& reading = run_.spec->leaves[leaf];
  const ColumnChunk& metadata = chunk(leaf).metadata();
  std::uint64_t string_bytes = 0;
  if (is_string_like(value_type(*reading.type).id)) {
    // Only under offsets is a dictionary's entry copied for each of its uses. Prefixes always are.
    const bool expands = offset_width(reading.type->id) != 0 || metadata.dictionary_bytes == 0;
    string_bytes =
        std::max(metadata.uncompressed_bytes, expands ? metadata.string_bytes.value_or(0) : 0);
  }
  return (entries_per_row(leaf) * static_cast<double>(reading.converter.width())) +
         (static_cast<double>(string_bytes) / static_cast<double>(row_count()));
}

}  // namespace lamella
