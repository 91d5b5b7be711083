#include "io/prefetcher.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lamella::internal::io {
namespace {

/// The first parts of streams have this many different lengths.
constexpr std::size_t kStreamPhases = 8;
/// Requests of this many even shares make one round on half of the connections.
constexpr std::uint64_t kSharesOfOneRound = 8;

/// Returns how far into its chunk a request begins, from 0 to 1. `extents` are in ascending order.
double depth_in_chunk(std::span<const ByteRange> extents, ByteRange request) {
  const auto next = std::ranges::lower_bound(extents, request.offset, {}, &ByteRange::offset);
  if (next == extents.begin() || (next != extents.end() && next->offset < request.end())) return 0;
  const ByteRange own = *std::prev(next);
  return static_cast<double>(request.offset - own.offset) / static_cast<double>(own.length + 1);
}

/// Returns whether the ranges leave out most of the bytes between the first and the last.
bool is_scattered(std::span<const ByteRange> ranges) {
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  for (const ByteRange& range : ranges) {
    if (range.length == 0) continue;
    begin = std::min(begin, range.offset);
    end = std::max(end, range.end());
  }
  return begin < end && total_length(ranges) < (end - begin) / 2;
}

/// Returns the size of a request that takes an eighth of a round trip to transfer.
std::uint64_t short_request_bytes(const ByteSource& source) {
  const RequestCost cost = source.request_cost().value_or(RequestCost{});
  return static_cast<std::uint64_t>(
      std::fmin(std::fmax(cost.latency_seconds * cost.bytes_per_second / 8, 1), 1e18));
}

}  // namespace

struct Prefetcher::Stream {
  std::vector<ByteRange> parts{};
  std::uint64_t bytes_ahead = 0;
  std::uint64_t bytes_behind = 0;
  /// The parts that are at hand, by their positions.
  std::map<std::size_t, std::vector<Piece>> held{};
  std::size_t released_count = 0;

  std::size_t part_at(std::uint64_t offset) const {
    return std::ranges::upper_bound(parts, offset, {}, &ByteRange::end) - parts.begin();
  }
  void drop_before(std::size_t part) { held.erase(held.begin(), held.lower_bound(part)); }
};

Prefetcher::Prefetcher(std::shared_ptr<const ByteSource> source, Buffer tail, RequestQueue& queue,
                       RequestShape shape)
    : source_(std::move(source)),
      size_(source_->size()),
      tail_(std::move(tail)),
      queue_(queue),
      shape_(shape) {}

void Prefetcher::read(std::uint64_t offset, std::span<std::byte> out) const {
  const ByteRange wanted{offset, out.size()};
  const auto copy_from = [&](std::uint64_t start, Bytes bytes) {
    const std::uint64_t from = std::max(start, offset);
    const std::uint64_t end = std::min(start + bytes.size(), wanted.end());
    if (from < end) std::memcpy(&out[from - offset], &bytes[from - start], end - from);
  };
  copy_from(size_ - tail_.size(), tail_.bytes());

  std::unique_lock lock(mutex_);
  advance_stream(wanted);
  const std::vector<Piece> pieces = hold({wanted}, shape_);
  lock.unlock();
  queue_.start();
  for (const Piece& piece : pieces) {
    std::shared_ptr<RequestQueue::Block> block = piece.block;
    // If another reader was told why the block failed, we need an answer of our own.
    while (queue_.wait(*block).empty()) {
      block = queue_.add(source_, {&piece.range, 1})[0];
      queue_.start();
    }
    copy_from(piece.range.offset, queue_.wait(*block));
  }
}

Buffer Prefetcher::borrow(ByteRange range) const {
  std::unique_lock lock(mutex_);
  advance_stream(range);
  const auto found = blocks_.upper_bound(range.offset);
  const bool is_covered = found != blocks_.end() && found->second.range.offset <= range.offset &&
                          range.end() <= found->first;
  const auto block = is_covered ? found->second.block.lock() : nullptr;
  const std::uint64_t skipped = block ? range.offset - found->second.range.offset : 0;
  lock.unlock();
  queue_.start();
  const Bytes bytes = block ? queue_.wait(*block) : Bytes();
  return bytes.empty() ? Buffer() : Buffer(block, bytes.subspan(skipped, range.length));
}

Prefetcher::Blocks Prefetcher::fetch(std::vector<ByteRange> ranges) const {
  Blocks blocks;
  {
    const std::scoped_lock lock(mutex_);
    for (Piece& piece : hold_ahead(std::move(ranges), UINT64_MAX, {})) {
      blocks.push_back(std::move(piece.block));
    }
  }
  queue_.start();
  return blocks;
}

Prefetcher::FetchedChunks Prefetcher::fetch_chunks(std::span<const std::vector<ByteRange>> chunks,
                                                   std::uint64_t most_gap_bytes) const {
  std::vector<ByteRange> ranges;
  std::vector<ByteRange> extents;
  for (const std::vector<ByteRange>& chunk : chunks) {
    if (chunk.empty()) continue;
    ranges.insert(ranges.end(), chunk.begin(), chunk.end());
    extents.push_back({chunk.front().offset, chunk.back().end() - chunk.front().offset});
  }
  std::ranges::sort(extents, {}, &ByteRange::offset);
  const Ranking depth = [&](ByteRange request) { return depth_in_chunk(extents, request); };
  FetchedChunks fetched;
  {
    const std::scoped_lock lock(mutex_);
    for (Piece& piece : hold_ahead(std::move(ranges), most_gap_bytes, depth)) {
      if (depth(piece.range) == 0) fetched.leading.push_back(piece.block);
      fetched.blocks.push_back(std::move(piece.block));
    }
  }
  queue_.start();
  return fetched;
}

/// Most of a small window is one part, since the number of requests falls with the size of a part.
std::shared_ptr<Prefetcher::Stream> Prefetcher::stream(std::vector<ByteRange> ranges,
                                                       Window window) const {
  const std::uint64_t eighth = divide_up(window.bytes, 8);
  const std::uint64_t part_bytes = std::min(6 * eighth, shape_.most_bytes);
  auto stream = std::make_shared<Stream>(
      Stream{.bytes_ahead = std::min(4 * eighth, (7 * eighth) - part_bytes),
             .bytes_behind = window.bytes_behind});
  std::uint64_t room = divide_up(part_bytes * ((window.number % kStreamPhases) + 1), kStreamPhases);
  for (ByteRange rest : coalesce_ranges(std::move(ranges), {std::min(shape_.gap_bytes, eighth)})) {
    while (rest.length > 0) {
      const std::uint64_t length = std::min(std::exchange(room, part_bytes), rest.length);
      stream->parts.push_back({rest.offset, length});
      rest = {rest.offset + length, rest.length - length};
    }
  }
  if (stream->parts.empty()) return stream;
  const std::scoped_lock lock(mutex_);
  std::erase_if(streams_, [](const auto& entry) { return entry.second.expired(); });
  streams_[stream->parts.back().end()] = stream;
  return stream;
}

void Prefetcher::release(ByteRange passed) const {
  const std::scoped_lock lock(mutex_);
  for (auto entry = streams_.upper_bound(passed.offset); entry != streams_.end(); ++entry) {
    const std::shared_ptr<Stream> stream = entry->second.lock();
    if (!stream) continue;
    if (stream->parts.front().offset >= passed.end()) return;
    stream->released_count = std::max(stream->released_count, stream->part_at(passed.end()));
    stream->drop_before(stream->released_count);
  }
}

void Prefetcher::start(const Stream& stream) const {
  if (stream.parts.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    advance_stream({stream.parts.front().offset, 1});
  }
  queue_.start();
}

std::uint64_t Prefetcher::missing_bytes(std::vector<ByteRange> ranges) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Piece> held;
  return total_length(find_missing(std::move(ranges), shape_, held));
}

std::vector<ByteRange> Prefetcher::find_missing(std::vector<ByteRange> ranges, RequestShape shape,
                                                std::vector<Piece>& held) const {
  std::erase_if(ranges,
                [&](ByteRange r) { return r.offset > size_ || r.length > size_ - r.offset; });
  ranges = coalesce_ranges(std::move(ranges), {});
  if (ranges.empty()) return ranges;

  // Blocks in the gaps count too, since merging must not reach across them.
  std::vector<ByteRange> present;
  auto range = ranges.begin();
  for (auto entry = blocks_.upper_bound(range->offset);
       entry != blocks_.end() && entry->second.range.offset < ranges.back().end();) {
    const ByteRange place = entry->second.range;
    std::shared_ptr<RequestQueue::Block> block = entry->second.block.lock();
    if (!block) {
      entry = blocks_.erase(entry);
      continue;
    }
    present.push_back(place);
    while (range->end() <= place.offset) ++range;
    if (range->offset < place.end()) held.push_back({place, std::move(block)});
    ++entry;
  }
  present.push_back({size_ - tail_.size(), tail_.size()});
  return coalesce_ranges(std::move(ranges), shape, present);
}

std::vector<Prefetcher::Piece> Prefetcher::hold_ahead(std::vector<ByteRange> ranges,
                                                      std::uint64_t most_gap_bytes,
                                                      const Ranking& rank) const {
  std::erase_if(blocks_, [](const auto& entry) { return entry.second.block.expired(); });
  const std::uint64_t share = queue_.even_share(total_length(ranges));
  RequestShape shape{
      .gap_bytes = std::min(shape_.gap_bytes, most_gap_bytes),
      .most_bytes = std::clamp(share, divide_up(shape_.most_bytes, 4), shape_.most_bytes)};
  // Scattered pages take longer to arrive than to decode, so more connections fetch them.
  if (is_scattered(ranges)) {
    const std::uint64_t least = std::max(short_request_bytes(*source_), shape_.most_bytes / 16);
    shape.most_bytes = std::min(shape.most_bytes, std::max(kSharesOfOneRound * share, least));
  }
  return hold(std::move(ranges), shape, rank);
}

std::vector<Prefetcher::Piece> Prefetcher::hold(std::vector<ByteRange> ranges, RequestShape shape,
                                                const Ranking& rank) const {
  std::vector<Piece> pieces;
  std::vector<ByteRange> missing = find_missing(std::move(ranges), shape, pieces);
  if (rank) std::ranges::stable_sort(missing, {}, rank);
  Blocks blocks = queue_.add(source_, missing);
  for (std::size_t i = 0; i < missing.size(); ++i) {
    blocks_[missing[i].end()] = {missing[i], blocks[i]};
    pieces.push_back({missing[i], std::move(blocks[i])});
  }
  bytes_requested_ += total_length(missing);
  requests_ += missing.size();
  return pieces;
}

void Prefetcher::advance_stream(ByteRange wanted) const {
  const auto entry = streams_.upper_bound(wanted.offset);
  const std::shared_ptr<Stream> stream = entry == streams_.end() ? nullptr : entry->second.lock();
  if (!stream || wanted.offset < stream->parts.front().offset) return;

  const std::size_t first = stream->part_at(wanted.offset);
  // A dictionary may be read again long after its place has been passed.
  if (first < stream->released_count) return;
  stream->drop_before(
      stream->part_at(wanted.offset - std::min(wanted.offset, stream->bytes_behind)));
  std::uint64_t ahead = 0;
  for (std::size_t i = first; i < stream->parts.size() && ahead < stream->bytes_ahead; ++i) {
    const ByteRange part = stream->parts[i];
    if (!stream->held.contains(i)) stream->held[i] = hold({part}, shape_);
    ahead += part.end() - std::clamp(wanted.end(), part.offset, part.end());
  }
}

}  // namespace lamella::internal::io
