#include "file/chunk_index.h"

#include <algorithm>

#include "base/fail.h"
#include "format/bloom_filter.h"
#include "format/module_cipher.h"

namespace lamella::internal::file {
namespace {

constexpr std::uint64_t kHeaderProbeBytes = 32;
constexpr std::uint64_t kMostEncryptedHeaderBytes = 4096;
/// Up to this many blocks of a Bloom filter are fetched one by one.
constexpr std::size_t kSingleProbes = 16;
constexpr std::uint64_t kAlwaysAffordableBytes = 64 << 10;

bool is_affordable(const format::ColumnChunk& chunk, std::uint64_t bloom_filter_bytes) {
  return bloom_filter_bytes <= std::max(chunk.pages.length, kAlwaysAffordableBytes);
}

/// Fetches what holds a Bloom filter's header, from `probe` on. parquet-java pads an encrypted one.
Buffer fetch_bloom_header(const format::ColumnChunk& chunk, ByteRange probe,
                          io::RangeReader& reader, std::uint64_t& tally) {
  Buffer front = reader.fetch(probe, tally);
  if (!chunk.crypto) return front;
  const std::uint64_t size = *format::ModuleCipher::stated_size(front.bytes());
  if (size < front.size() || size > kMostEncryptedHeaderBytes) {
    fail<CorruptData>("the Bloom filter's encrypted header claims {} bytes", size);
  }
  return reader.fetch({probe.offset, size}, tally, front.bytes());
}

/// An encrypted bitset is authenticated as a whole, so no single block of it can be believed.
bool needs_whole_bitset(const format::ColumnChunk& chunk, std::span<const std::uint64_t> hashes) {
  return hashes.size() > kSingleProbes || chunk.crypto;
}

Buffer decrypted(const format::ColumnChunk& chunk, format::Module kind, const Buffer& stored) {
  return chunk.cipher != nullptr ? chunk.cipher->decrypt(kind, stored.bytes()) : stored;
}

}  // namespace

std::optional<BloomFilterPlace> locate_bloom_filter(const ParquetFile& file,
                                                    const format::ColumnChunk& chunk,
                                                    io::RangeReader& reader, std::uint64_t& tally) {
  const std::uint64_t offset = chunk.bloom_filter.offset;
  const ByteRange probe{offset, kHeaderProbeBytes};
  if (!file.holds(probe)) return std::nullopt;
  const Buffer front = fetch_bloom_header(chunk, probe, reader, tally);
  const auto header = format::bloom::parse_header(
      decrypted(chunk, format::Module::BloomFilterHeader, front).bytes());
  if (!header) return std::nullopt;
  const std::uint64_t bitset_bytes = header->block_count * format::bloom::kBlockBytes;
  const ByteRange bitset =
      chunk.crypto
          ? ByteRange{offset + front.size(), bitset_bytes + format::ModuleCipher::kOverheadBytes}
          : ByteRange{offset + header->header_bytes, bitset_bytes};
  if (!file.holds(bitset)) return std::nullopt;
  return BloomFilterPlace{{offset, bitset.end() - offset}, bitset};
}

Buffer fetch_bitset(const format::ColumnChunk& chunk, const BloomFilterPlace& place,
                    io::RangeReader& reader, std::uint64_t& tally) {
  return decrypted(chunk, format::Module::BloomFilterBitset, reader.fetch(place.bitset, tally));
}

std::optional<bool> probe_bloom_filter(const ParquetFile& file, const format::ColumnChunk& chunk,
                                       std::span<const std::uint64_t> hashes,
                                       io::RangeReader& reader, std::uint64_t& tally) {
  if (!chunk.has_sound_bloom_filter(file.writer())) return std::nullopt;
  if (chunk.crypto && !is_affordable(chunk, chunk.bloom_filter.length)) return true;
  const std::optional<BloomFilterPlace> place = locate_bloom_filter(file, chunk, reader, tally);
  if (!place || !place->is_stated_by(chunk)) return std::nullopt;
  const ByteRange bitset = place->bitset;

  Buffer whole;
  if (needs_whole_bitset(chunk, hashes)) {
    if (!is_affordable(chunk, bitset.length)) return true;
    whole = fetch_bitset(chunk, *place, reader, tally);
  }
  const std::size_t block_count =
      (whole.size() > 0 ? whole.size() : bitset.length) / format::bloom::kBlockBytes;
  return std::ranges::any_of(hashes, [&](std::uint64_t hash) {
    const std::size_t offset =
        format::bloom::block_index(hash, block_count) * format::bloom::kBlockBytes;
    if (whole.size() > 0) return format::bloom::block_contains(whole.data() + offset, hash);
    const Buffer block = reader.fetch({bitset.offset + offset, format::bloom::kBlockBytes}, tally);
    return format::bloom::block_contains(block.data(), hash);
  });
}

void add_bloom_filter_ranges(const format::ColumnChunk& chunk,
                             std::span<const std::uint64_t> hashes,
                             std::vector<ByteRange>& ranges) {
  const ByteRange place = chunk.bloom_filter;
  if (place.offset == 0) return;
  ranges.push_back({place.offset, kHeaderProbeBytes});
  // A header is shorter than a block, so the whole length tells where the blocks are.
  const std::uint64_t block_count = place.length / format::bloom::kBlockBytes;
  const std::uint64_t bitset = place.offset + (place.length % format::bloom::kBlockBytes);
  if (needs_whole_bitset(chunk, hashes)) {
    if (is_affordable(chunk, block_count * format::bloom::kBlockBytes)) ranges.push_back(place);
  } else if (block_count > 0) {
    for (const std::uint64_t hash : hashes) {
      ranges.push_back(
          {bitset + (format::bloom::block_index(hash, block_count) * format::bloom::kBlockBytes),
           format::bloom::kBlockBytes});
    }
  }
}

Buffer fetch_offset_index(const format::ColumnChunk& chunk, io::RangeReader& reader,
                          std::uint64_t& tally) {
  return decrypted(chunk, format::Module::OffsetIndex, reader.fetch(chunk.offset_index, tally));
}

Buffer fetch_column_index(const format::ColumnChunk& chunk, io::RangeReader& reader,
                          std::uint64_t& tally) {
  return decrypted(chunk, format::Module::ColumnIndex, reader.fetch(chunk.column_index, tally));
}

PageIndex::PageIndex(const ParquetFile& file, std::size_t row_group, std::size_t leaf,
                     const format::ColumnChunk& chunk, io::RangeReader& reader)
    : file_(file),
      chunk_(chunk),
      reader_(reader),
      row_count_(file.footer().row_groups()[row_group].row_count),
      levels_(file.leaves()[leaf].levels) {}

const std::vector<PageLocation>& PageIndex::locations(std::uint64_t& tally) {
  if (locations_) return *locations_;
  const ByteRange place = chunk_.offset_index;
  if (place.length == 0 || !file_.holds(place)) return locations_.emplace();
  return locations_.emplace(format::parse_offset_index(
      fetch_offset_index(chunk_, reader_, tally).bytes(), chunk_.pages, row_count_));
}

std::vector<format::PageStatistics> PageIndex::statistics(std::uint64_t& tally) {
  const ByteRange place = chunk_.column_index;
  if (locations(tally).empty() || place.length == 0 || !file_.holds(place)) return {};
  if (column_index_.size() == 0) column_index_ = fetch_column_index(chunk_, reader_, tally);
  return format::parse_column_index(column_index_.bytes(), *locations_, row_count_,
                                    levels_.defined > 0, levels_.repetition > 0);
}

}  // namespace lamella::internal::file
