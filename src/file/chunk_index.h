// Reading what a file stores beside a column chunk's pages: its page index and its Bloom filter.
// All of that is optional, so whatever is faulty or lies outside the file's body counts as absent.
// An encrypted part that is not authentic is an error, though.
// The number of bytes that a call fetches is added to its `tally`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "file/parquet_file.h"
#include "format/page_index.h"

namespace lamella::internal::file {

struct BloomFilterPlace {
  /// The header and the bitset, by the header's account.
  ByteRange whole;
  /// The bitset, or the module that holds it.
  ByteRange bitset;

  /// Returns whether the footer gives the chunk's filter this length, or none.
  bool is_stated_by(const format::ColumnChunk& chunk) const {
    return chunk.bloom_filter.length == 0 || chunk.bloom_filter == whole;
  }
};

/// Returns std::nullopt unless the chunk has a filter of a kind that we know.
std::optional<BloomFilterPlace> locate_bloom_filter(const ParquetFile& file,
                                                    const format::ColumnChunk& chunk,
                                                    io::RangeReader& reader, std::uint64_t& tally);
/// Fetches all of a filter's bitset, and decrypts it if need be.
Buffer fetch_bitset(const format::ColumnChunk& chunk, const BloomFilterPlace& place,
                    io::RangeReader& reader, std::uint64_t& tally);
/// Returns whether the chunk may hold a value with one of the hashes, or std::nullopt if it has no
/// filter to use. A filter that is dearer to read than the chunk is taken to say that it may.
std::optional<bool> probe_bloom_filter(const ParquetFile& file, const format::ColumnChunk& chunk,
                                       std::span<const std::uint64_t> hashes,
                                       io::RangeReader& reader, std::uint64_t& tally);
/// Adds the bytes that `probe_bloom_filter` is likely to read.
void add_bloom_filter_ranges(const format::ColumnChunk& chunk,
                             std::span<const std::uint64_t> hashes, std::vector<ByteRange>& ranges);

/// Fetches the Thrift of a chunk's offset index or column index, and decrypts it if need be.
Buffer fetch_offset_index(const format::ColumnChunk& chunk, io::RangeReader& reader,
                          std::uint64_t& tally);
Buffer fetch_column_index(const format::ColumnChunk& chunk, io::RangeReader& reader,
                          std::uint64_t& tally);

/// A chunk's offset index and column index, each fetched once, when it is first needed. Not
/// thread-safe.
class PageIndex {
 public:
  /// Borrows the file, the chunk and the reader.
  PageIndex(const ParquetFile& file, std::size_t row_group, std::size_t leaf,
            const format::ColumnChunk& chunk, io::RangeReader& reader);

  /// Returns the places of the data pages, as `parse_offset_index` does.
  const std::vector<PageLocation>& locations(std::uint64_t& tally);
  /// Returns statistics for each of those pages or for none. They borrow from this index.
  std::vector<format::PageStatistics> statistics(std::uint64_t& tally);

 private:
  const ParquetFile& file_;
  const format::ColumnChunk& chunk_;
  io::RangeReader& reader_;
  std::uint64_t row_count_;
  format::FieldLevels levels_;
  std::optional<std::vector<PageLocation>> locations_;
  Buffer column_index_;
};

}  // namespace lamella::internal::file
