// The rows are divided into parts, each within one row group. A task reads one strand of one part,
// through the same ChunkReader and StrandBuilder as a scan's, and the strands are then assembled.
#include "scan/lookup/look_up.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arrow/combine.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/stopwatch.h"
#include "kernels/bitmap.h"
#include "scan/output/row_numbers.h"

namespace lamella::internal::scan {
namespace {

using CachedChunk = LookupCache::CachedChunk;
using CachedFile = LookupCache::CachedFile;

/// A lookup holds no more rows than this, and no more bytes of values, of footers, or of requests.
constexpr std::size_t kMostLookupRows = 65'536;
constexpr std::uint64_t kMostLookupBytes = std::uint64_t{256} << 20;
/// Rows that lie further apart than this get masks of their own.
constexpr std::uint64_t kMostGapInMask = 1024;
/// So many rows are worth a task of their own, and a second thread.
constexpr std::size_t kRowsPerTask = 32;
/// Fewer rows get help once they have taken this long, which is several times a thread's waking.
constexpr double kSecondsAlone = 100e-6;

/// Some of the rows of one row group.
struct Part {
  std::shared_ptr<CachedFile> file;
  std::shared_ptr<const LookupCache::CachedSpec> resolved;
  std::size_t row_group = 0;
  /// The rows' numbers in the table, and their positions in the row group.
  std::span<const std::uint64_t> numbers{};
  std::vector<std::uint64_t> positions{};
  std::vector<RowMask> masks{};
  /// The chunk of each of the spec's leaves.
  std::vector<std::shared_ptr<CachedChunk>> chunks{};
  /// What each of the spec's strands has built.
  std::vector<std::vector<ArrayData>> strands{};

  const FileSpec& spec() const { return resolved->spec; }
  /// Returns the part's share of something that the whole row group has `total` of.
  double share_of(std::uint64_t total) const {
    return static_cast<double>(total) * static_cast<double>(positions.size()) /
           static_cast<double>(spec().file.footer().row_groups()[row_group].row_count);
  }
};

std::vector<RowMask> masks_of(std::span<const std::uint64_t> positions) {
  std::vector<RowMask> masks;
  while (!positions.empty()) {
    std::size_t count = 1;
    while (count < positions.size() && positions[count] - positions[count - 1] <= kMostGapInMask) {
      ++count;
    }
    const RowRange range{positions[0], positions[count - 1] + 1};
    std::vector<std::uint64_t> words(kernels::words_for(range.size()));
    for (const std::uint64_t position : positions.first(count)) {
      words[(position - range.begin) / 64] |= std::uint64_t{1} << ((position - range.begin) % 64);
    }
    masks.emplace_back(range, std::move(words));
    positions = positions.subspan(count);
  }
  return masks;
}

/// Returns the rows that the reader should expect when it reads the first of the masks. Its last
/// page is decompressed only as far as that mask needs, unless the next mask goes on there.
RowRange live_rows_of(std::span<const RowMask> masks, const LeafReading& leaf, ChunkReader& reader,
                      ReadTally& tally) {
  const RowRange own = masks[0].range();
  if (masks.size() == 1 || leaf.is_repeated()) return own;
  reader.directory().start_read(own.begin, tally.bytes_read);
  const std::uint64_t page_end = reader.directory().find(own.end - 1, tally.bytes_read).rows.end;
  return masks[1].range().begin < page_end ? RowRange{own.begin, page_end} : own;
}

/// Splits off the front of `rows` that lies before `end`.
std::span<const std::uint64_t> take_rows_before(std::span<const std::uint64_t>& rows,
                                                std::uint64_t end) {
  const std::span front(rows.begin(), std::ranges::lower_bound(rows, end));
  rows = rows.subspan(front.size());
  return front;
}

/// Estimates the bytes of a whole chunk's values once they are decoded.
double decoded_bytes(const format::ColumnChunk& chunk, const LeafReading& leaf) {
  const bool has_heap = is_string_like(value_type(*leaf.type).id);
  const std::uint64_t heap = std::max(chunk.uncompressed_bytes, chunk.string_bytes.value_or(0));
  return (static_cast<double>(chunk.entry_count) *
          static_cast<double>(leaf.converter.width() + 1)) +
         (has_heap ? static_cast<double>(heap) : 0);
}

/// One call of `look_up`. Its steps throw ArrayTooLarge once they would hold too much.
class Lookup {
 public:
  Lookup(const std::shared_ptr<const ScanSpec>& spec, LookupCache& cache)
      : spec_(spec),
        cache_(cache),
        most_bytes_(
            std::min(kMostLookupBytes, cache.context().memory_limit().value_or(UINT64_MAX) / 8)) {}

  std::vector<Batch> run(std::span<const std::uint64_t> rows) {
    divide(rows);
    const io::Prefetcher::Blocks indexes = request(&Lookup::add_index_range);
    const io::Prefetcher::Blocks pages = request(&Lookup::add_page_ranges);
    read_strands(rows.size());
    std::vector<Batch> batches;
    batches.reserve(parts_.size());
    for (Part& part : parts_) batches.push_back(assemble(part));
    return batches;
  }

 private:
  using AddRanges = void (*)(const Part&, std::size_t leaf, std::vector<ByteRange>& ranges);

  void check_bytes(double bytes) const {
    if (bytes <= static_cast<double>(most_bytes_)) return;
    fail<ArrayTooLarge>("the rows take over {} bytes", most_bytes_);
  }

  void divide(std::span<const std::uint64_t> rows) {
    const std::vector<TableFile>& entries = *spec_->table.files;
    std::vector<std::size_t> positions;
    for (std::span left = rows; !left.empty();) {
      const auto entry = std::ranges::upper_bound(
          entries, left[0], {}, [](const TableFile& file) { return file.rows().end; });
      positions.push_back(entry - entries.begin());
      take_rows_before(left, entry->rows().end);
    }
    const std::size_t part_rows =
        std::max(kRowsPerTask, divide_up(rows.size(), std::size_t{2} * cache_.context().threads()));
    for (const auto& file : cache_.files(spec_->table, positions, most_bytes_)) {
      add_parts(file, take_rows_before(rows, entries[file->index].rows().end), part_rows);
    }
  }

  void add_parts(const std::shared_ptr<CachedFile>& file, std::span<const std::uint64_t> numbers,
                 std::size_t part_rows) {
    const file::ParquetFile& parquet = *file->entry.file;
    parquet.check_unchanged();
    const auto resolved = LookupCache::spec(*file, spec_);
    // Where no column is read, nothing else would show that the footer's counts are false.
    if (resolved->spec.leaves.empty()) parquet.check_row_counts();

    std::vector<std::uint64_t> positions(numbers.begin(), numbers.end());
    for (std::uint64_t& position : positions) position -= file->entry.first_row;
    if (file->entry.live) file->entry.live->to_positions(positions);

    const std::vector<format::Footer::RowGroup>& groups = parquet.footer().row_groups();
    const auto end_of = [](const auto& group) { return group.first_row + group.row_count; };
    for (std::span<const std::uint64_t> left = positions; !left.empty();) {
      const auto group = std::ranges::upper_bound(groups, left[0], {}, end_of);
      std::span front = left.first(std::min(left.size(), part_rows));
      const std::span own = take_rows_before(front, end_of(*group));
      Part& part = parts_.emplace_back(Part{.file = file,
                                            .resolved = resolved,
                                            .row_group = std::size_t(group - groups.begin()),
                                            .numbers = numbers.first(own.size()),
                                            .positions = {own.begin(), own.end()}});
      for (std::uint64_t& position : part.positions) position -= group->first_row;
      part.masks = masks_of(part.positions);
      find_chunks(part);
      numbers = numbers.subspan(own.size());
      left = left.subspan(own.size());
    }
  }

  /// `part` is the last of the parts so far.
  void find_chunks(Part& part) {
    const FileSpec& spec = part.spec();
    if (const Part* before = parts_.size() > 1 ? &part - 1 : nullptr;
        before != nullptr && before->file == part.file && before->row_group == part.row_group) {
      part.chunks = before->chunks;
    } else {
      check_interruption();
      part.chunks.reserve(spec.leaves.size());
      for (const LeafReading& leaf : spec.leaves) {
        part.chunks.push_back(cache_.chunk(part.file, part.row_group, leaf));
      }
    }
    for (const Strand& strand : spec.strands) {
      const format::ColumnChunk& chunk = part.chunks[strand.leaf]->located.metadata;
      expected_bytes_ +=
          sizeof(CachedChunk) + (part.share_of(1) * decoded_bytes(chunk, spec.leaves[strand.leaf]));
    }
    for (const FieldReading& field : spec.outputs) {
      expected_bytes_ += static_cast<double>(part.positions.size() * field.filler_bytes());
    }
    check_bytes(expected_bytes_);
    part.strands.resize(spec.strands.size());
  }

  /// Starts the requests of all remote files at once, and returns what will hold their bytes.
  io::Prefetcher::Blocks request(AddRanges add_ranges) const {
    std::vector<std::pair<const io::Prefetcher*, std::vector<ByteRange>>> wanted;
    for (const Part& part : parts_) {
      const io::Prefetcher* prefetcher = part.file->prefetcher.get();
      if (prefetcher == nullptr) continue;
      if (wanted.empty() || wanted.back().first != prefetcher) wanted.push_back({prefetcher, {}});
      for (std::size_t leaf = 0; leaf < part.chunks.size(); ++leaf) {
        part.spec().file.at_chunk(part.row_group, part.spec().leaves[leaf].index,
                                  [&] { add_ranges(part, leaf, wanted.back().second); });
      }
    }
    double bytes = 0;
    for (const auto& [prefetcher, ranges] : wanted) {
      bytes += static_cast<double>(prefetcher->missing_bytes(ranges));
    }
    check_bytes(bytes);
    io::Prefetcher::Blocks blocks;
    for (auto& [prefetcher, ranges] : wanted) {
      std::ranges::move(prefetcher->fetch(std::move(ranges)), std::back_inserter(blocks));
    }
    return blocks;
  }

  static void add_index_range(const Part& part, std::size_t leaf, std::vector<ByteRange>& ranges) {
    LocatedChunk& chunk = part.chunks[leaf]->located;
    if (!chunk.directory.has_sought_index() &&
        part.spec().file.holds(chunk.metadata.offset_index)) {
      ranges.push_back(chunk.metadata.offset_index);
    }
  }

  static void add_page_ranges(const Part& part, std::size_t leaf, std::vector<ByteRange>& ranges) {
    CachedChunk& chunk = *part.chunks[leaf];
    std::uint64_t tally = 0;
    const PageDirectory::Needs needs = chunk.located.directory.needs(part.positions, tally);
    if (!chunk.pages.find_dictionary(part.spec().leaves[leaf])) ranges.push_back(needs.dictionary);
    for (const PageEntry& page : needs.pages) {
      if (!chunk.pages.find(page)) ranges.push_back(page.bytes);
    }
    ranges.push_back(needs.unwalked);
  }

  void read_strands(std::size_t row_count) {
    std::vector<std::pair<Part*, std::size_t>> tasks;
    for (Part& part : parts_) {
      for (std::size_t i = 0; i < part.strands.size(); ++i) tasks.emplace_back(&part, i);
    }
    std::span left(tasks);
    for (const Stopwatch stopwatch;
         !left.empty() && row_count < kRowsPerTask && stopwatch.seconds() < kSecondsAlone;
         left = left.subspan(1)) {
      read_strand(*left[0].first, left[0].second);
    }
    if (left.empty()) return;
    Scheduler(cache_.context().threads()).for_each(left.size(), [&](std::size_t i) {
      read_strand(*left[i].first, left[i].second);
    });
  }

  void read_strand(Part& part, std::size_t index) {
    const FileSpec& spec = part.spec();
    const Strand& strand = spec.strands[index];
    const LeafReading& leaf = spec.leaves[strand.leaf];
    const std::shared_ptr<CachedChunk>& chunk = part.chunks[strand.leaf];
    const format::ColumnChunk& metadata = chunk->located.metadata;
    const std::size_t rows = part.positions.size();
    // The threads share the limit, as far as their values are larger than the footer suggests.
    const auto likely_bytes =
        static_cast<std::uint64_t>(part.share_of(1) * decoded_bytes(metadata, leaf));
    const BuildLimits limits{
        .expected_slots = static_cast<std::size_t>(std::ceil(part.share_of(metadata.entry_count))),
        .max_bytes = likely_bytes + (most_bytes_ / cache_.context().threads())};
    part.strands[index] = spec.file.at_chunk(part.row_group, leaf.index, [&] {
      ChunkReader reader(part.row_group, leaf, part.file->environment, {chunk, &chunk->located},
                         &chunk->pages);
      StrandBuilder builder(strand, rows, limits.for_rows(rows, spec_->options.limits));
      ReadTally tally;
      for (std::span masks(part.masks); !masks.empty(); masks = masks.subspan(1)) {
        reader.read(masks[0], live_rows_of(masks, leaf, reader, tally), builder, tally);
      }
      // A dictionary that was fetched in vain would otherwise be fetched for every lookup.
      if (part.file->prefetcher && metadata.has_dictionary()) reader.dictionary(tally);
      return builder.finish();
    });
    LookupCache::keep(chunk);
    check_bytes(static_cast<double>(built_bytes_ += bytes_of_parts(part.strands[index])));
  }

  Batch assemble(Part& part) const {
    const std::vector<Field>& fields = spec_->output_schema->fields;
    std::vector<Array> columns;
    columns.reserve(fields.size());
    for (const FieldReading& field : part.spec().outputs) {
      try {
        columns.push_back(field.assemble(std::span(part.strands).subspan(field.first, field.count),
                                         part.numbers.size()));
      } catch (Error& error) {
        error.set_file(part.spec().file.name());
        error.set_row_group(part.row_group);
        error.set_column(fields[columns.size()].name);
        throw;
      }
    }
    if (spec_->has_row_numbers()) {
      MutableBuffer numbers;
      std::ranges::copy(part.numbers, numbers.extend<std::uint64_t>(part.numbers.size()));
      columns.push_back(make_array(row_number_array(*spec_, std::move(numbers))));
    }
    return {spec_->output_schema, std::move(columns), part.numbers.size()};
  }

  const std::shared_ptr<const ScanSpec>& spec_;
  LookupCache& cache_;
  const std::uint64_t most_bytes_;
  std::vector<Part> parts_;
  /// The bytes of the values by the footers' account, and as they have turned out so far.
  double expected_bytes_ = 0;
  std::atomic<std::uint64_t> built_bytes_{0};
};

}  // namespace

std::optional<std::vector<Batch>> look_up(const std::shared_ptr<const ScanSpec>& spec,
                                          std::span<const std::uint64_t> rows, LookupCache& cache) {
  if (rows.size() > kMostLookupRows) return std::nullopt;
  try {
    return Lookup(spec, cache).run(rows);
  } catch (const ArrayTooLarge&) {
    return std::nullopt;
  }
}

}  // namespace lamella::internal::scan
