#include "scan/run/row_group_scan.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"

namespace lamella::internal::scan {
namespace {

constexpr std::uint64_t kUsualMorselRows = 131'072;
/// Morsels shrink to give every thread some, and grow to hold a whole page, within these limits.
constexpr std::uint64_t kMinMorselRows = 16'384;
constexpr std::uint64_t kMaxMorselRows = 524'288;

WalkCache::Key key_of_chunk(const RowGroupScan& group, std::size_t leaf) {
  const FileSpec& file = group.run().spec;
  return {file.index, group.index(), file.leaves[leaf].index};
}

void recall_walk(RowGroupScan& group, std::size_t leaf) {
  const std::shared_ptr<const WalkCache>& walks = group.run().spec.scan.table.walks;
  if (const auto walk = walks ? walks->find(key_of_chunk(group, leaf)) : nullptr) {
    group.chunk(leaf).directory().recall(*walk);
  }
}

std::unique_ptr<ChunkReader> open_chunk(const RowGroupScan& group, std::size_t leaf) {
  const FileRun& run = group.run();
  const LeafReading& reading = run.spec.leaves[leaf];
  auto chunk = std::make_shared<LocatedChunk>(group.index(), reading, run.environment);
  const std::shared_ptr<const WalkCache>& walks = run.spec.scan.table.walks;
  const PageCache* cache =
      walks ? walks->pages(key_of_chunk(group, leaf), run.spec.file, chunk->metadata) : nullptr;
  return std::make_unique<ChunkReader>(group.index(), reading, run.environment, std::move(chunk),
                                       cache);
}

void keep_walk(RowGroupScan& group, std::size_t leaf) noexcept try {
  const std::shared_ptr<const WalkCache>& walks = group.run().spec.scan.table.walks;
  if (auto walk = walks ? group.chunk(leaf).directory().further_walk() : std::nullopt) {
    walks->keep(key_of_chunk(group, leaf), std::move(*walk));
  }
} catch (const std::bad_alloc&) {
  return;  // the next scan walks the chunk again
}

}  // namespace

RowGroupScan::RowGroupScan(std::shared_ptr<FileRun> run, std::size_t index)
    : run_(std::move(run)),
      index_(index),
      place_(run_->spec.file.footer().row_groups()[index]),
      chunks_(run_->spec.leaves.size()),
      verdicts_(run_->spec.tests.size()) {}

RowGroupScan::~RowGroupScan() {
  for (std::size_t leaf = 0; leaf < chunks_.size(); ++leaf) {
    if (!chunks_[leaf]) continue;
    run_->metrics.add_known_pages(leaf, chunks_[leaf]->directory().known_page_count());
    keep_walk(*this, leaf);
  }
}

ChunkReader& RowGroupScan::chunk(std::size_t leaf) {
  if (!chunks_[leaf]) {
    chunks_[leaf] = at_leaf(leaf, [&] { return open_chunk(*this, leaf); });
    recall_walk(*this, leaf);
  }
  return *chunks_[leaf];
}

format::StatisticsTrust RowGroupScan::trust(std::size_t leaf) {
  return run_->spec.file.trust(run_->spec.leaves[leaf].index, chunk(leaf).metadata());
}

format::Summary RowGroupScan::summary(std::size_t leaf) {
  const format::ColumnChunk& metadata = chunk(leaf).metadata();
  const bool use = run_->spec.scan.prunes_by(Pruning::Statistics);
  return trust(leaf).summarize(
      use ? metadata.statistics : format::Statistics{},
      run_->spec.leaves[leaf].is_repeated() ? metadata.entry_count : row_count());
}

void RowGroupScan::read(Stage stage, std::size_t leaf, const RowMask& rows, const HeldColumns& held,
                        std::uint64_t settled_before, WindowSink& sink) {
  const Stopwatch stopwatch;
  ReadTally tally;
  at_leaf(leaf, [&] {
    // The output comes after the filter, and may need a page that the filter has done with.
    if (streamed_bytes > 0 && (stage == Stage::Output || !run_->returns(leaf))) {
      release_streamed_pages(leaf, settled_before, tally);
    }
    if (leaf < held.size() && held[leaf] && held[leaf]->covers(rows)) {
      ++tally.cache_hits;
      held[leaf]->replay(rows, sink);
    } else {
      // A slice that the filter never had to test has no list at all, and is no miss.
      if (stage == Stage::Output && !held.empty() && run_->spec.leaves[leaf].test_count > 0) {
        ++tally.cache_misses;
      }
      chunks_[leaf]->read(rows, {settled_before, candidates_end}, sink, tally);
    }
  });
  if (run_->scan.recorder == nullptr) return;
  run_->metrics.add_read(stage, leaf, first_row(), tally, stopwatch.seconds());
}

void RowGroupScan::release_streamed_pages(std::size_t leaf, std::uint64_t settled_before,
                                          ReadTally& tally) {
  if (settled_before == 0) return;
  ChunkReader& reader = *chunks_[leaf];
  const std::uint64_t start = reader.metadata().pages.offset;
  const std::uint64_t kept = reader.directory().find(settled_before, tally.bytes_read).bytes.offset;
  if (kept > start) run_->prefetcher->release({start, kept - start});
}

Array RowGroupScan::read_field(Stage stage, const FieldReading& field, const RowMask& rows,
                               const HeldColumns& held, std::uint64_t settled_before,
                               const BuildLimits& limits) {
  const std::span strands = std::span(run_->spec.strands).subspan(field.first, field.count);
  std::vector<std::vector<ArrayData>> parts;
  for (const Strand& strand : strands) {
    StrandBuilder builder(strand, rows.count(),
                          limits.for_rows(rows.count(), run_->environment.options.limits));
    read(stage, strand.leaf, rows, held, settled_before, builder);
    parts.push_back(builder.finish());
  }
  return at_leaf(strands[0].leaf, [&] { return field.assemble(parts, rows.count()); });
}

std::uint64_t RowGroupScan::choose_morsel_rows() {
  const ScanRun& scan = run_->scan;
  const FileSpec& spec = run_->spec;
  const bool is_eager = scan.spec->options.strategy == Strategy::Eager;
  const std::uint64_t scan_rows = std::min(scan.spec->rows.selected_count(), spec.table_rows);
  std::uint64_t wanted = kUsualMorselRows;
  // Without a filter, nothing is known of the pages yet, and one may span the row group.
  const bool has_many_groups = scan_rows / row_count() >= 4 * scan.threads;
  if (spec.conjuncts.empty() && has_many_groups && row_count() <= kMaxMorselRows)
    wanted = row_count();
  // Where pruning has left a short stretch, that may be all the work there is.
  const std::uint64_t candidates = rows_.candidates.selected_count();
  if (!spec.conjuncts.empty() && candidates < row_count() / 2) {
    wanted = std::clamp(candidates / (std::uint64_t{2} * scan.threads), kMinMorselRows, wanted);
  }
  // Threads on neighbouring morsels must stay within the window of a stream.
  double held_bytes = 1 + (static_cast<double>(streamed_bytes) / static_cast<double>(row_count()));
  for (std::size_t leaf = 0; leaf < spec.leaves.size() && !spec.conjuncts.empty(); ++leaf) {
    const bool is_in_filter = spec.leaves[leaf].test_count > 0;
    // Threads that share a page wait while one of them decompresses it.
    if (is_in_filter) wanted = std::max(wanted, chunk(leaf).directory().rows_per_page());
    if ((is_in_filter || is_eager) && run_->rereads(leaf)) held_bytes += bytes_per_row(leaf);
  }
  const auto by_memory =
      static_cast<std::uint64_t>(static_cast<double>(scan.task_bytes) / held_bytes);
  const std::uint64_t by_threads =
      std::clamp(scan_rows / (std::uint64_t{2} * scan.threads), kMinMorselRows, kMaxMorselRows);
  const std::uint64_t most = std::clamp<std::uint64_t>(by_memory, 1, std::min(wanted, by_threads));
  return divide_up(row_count(), divide_up(row_count(), most));
}

double RowGroupScan::pinned_bytes() const {
  constexpr double kPageBytes = 1 << 20;
  auto total = static_cast<double>(prefetched_bytes);
  for (const auto& chunk : chunks_) {
    if (!chunk) continue;
    const format::ColumnChunk& metadata = chunk->metadata();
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
  const LeafReading& reading = run_->spec.leaves[leaf];
  const format::ColumnChunk& metadata = chunk(leaf).metadata();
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

}  // namespace lamella::internal::scan
