// What one scan of a table leaves for the next: the places of the pages that it has walked past,
// and large dictionaries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "base/lru_cache.h"
#include "base/per_process.h"
#include "file/parquet_file.h"
#include "lamella/source.h"

namespace lamella::internal::scan {

class PageCache;

/// The first pages of a column chunk.
struct ChunkWalk {
  struct Page {
    ByteRange bytes{};
    /// The end of the rows that start in the page, if those were counted.
    std::uint64_t end_row = 0;
    bool is_counted = false;
    bool starts_row = false;
  };

  std::optional<ByteRange> dictionary{};
  /// The data pages, of which there is at least one.
  std::vector<Page> pages{};
  /// The level entries of those pages.
  std::uint64_t entry_count = 0;
};

/// Lets the scans of one table, each of a few rows, find pages as if the files had offset indexes.
/// Once it is full, it keeps what it has. Thread-safe.
class WalkCache {
 public:
  /// A file's position in the table, one of its row groups, and one of its leaves.
  using Key = std::tuple<std::size_t, std::size_t, std::size_t>;

  /// `most_bytes` bounds the places of pages, and `most_opened_bytes` what `pages` keeps.
  WalkCache(std::uint64_t most_bytes, std::uint64_t most_opened_bytes)
      : most_bytes_(most_bytes), most_opened_bytes_(most_opened_bytes) {}

  /// Returns null for a chunk that has not been walked.
  std::shared_ptr<const ChunkWalk> find(const Key& chunk) const;
  /// Keeps the walk in place of any earlier one, if there is room.
  void keep(const Key& chunk, ChunkWalk walk) const;

  /// Returns a cache for a chunk with a large dictionary, which each scan would otherwise decode
  /// whole for its few rows. Returns null for other chunks. The cache lasts as long as this object.
  const PageCache* pages(const Key& chunk, const file::ParquetFile& file,
                         const format::ColumnChunk& metadata) const;

 private:
  struct Contents {
    std::map<Key, std::shared_ptr<const ChunkWalk>> walks;
    std::optional<LruCache> opened;
    std::map<Key, std::shared_ptr<const PageCache>> pages;
    std::uint64_t bytes = 0;
  };

  const std::uint64_t most_bytes_;
  const std::uint64_t most_opened_bytes_;
  SharedCache<Contents> contents_;
};

}  // namespace lamella::internal::scan
