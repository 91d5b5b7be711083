// What the lookups in one table keep between them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/context.h"
#include "base/lru_cache.h"
#include "io/prefetcher.h"
#include "scan/column/chunk_reader.h"
#include "scan/spec/file_spec.h"

namespace lamella::internal::scan {

/// Keeps open files, the places of their pages, dictionaries and pages, and drops them in the
/// reverse of that order. All that a file yields hangs from its CachedFile, so a file that is
/// opened anew starts with nothing. Thread-safe, but of no use in a forked child.
class LookupCache {
 public:
  struct CachedFile;

  /// A column chunk with its directory and its opened pages.
  struct CachedChunk {
    CachedChunk(std::shared_ptr<CachedFile> owner, std::size_t row_group, const LeafReading& leaf,
                LruCache& cache);

    const std::shared_ptr<CachedFile> file;
    const std::uint64_t number;
    LocatedChunk located;
    const PageCache pages;
    /// The size of the directory that the cache last heard of.
    std::atomic<std::uint64_t> weighed_bytes{0};
  };

  /// A request's columns, resolved to one file.
  struct CachedSpec {
    CachedSpec(std::shared_ptr<const ScanSpec> owner, const CachedFile& file);

    const std::shared_ptr<const ScanSpec> scan;
    const FileSpec spec;
  };

  struct CachedFile {
    CachedFile(std::size_t index, TableFile opened, LookupCache& cache);

    /// The file's position among the table's.
    const std::size_t index;
    const TableFile entry;
    /// Null unless the file is remote.
    const std::unique_ptr<const io::Prefetcher> prefetcher;
    io::RangeReader bytes;
    const ReadEnvironment environment;
    const LruCache::Shelf<CachedChunk> chunks;
    const LruCache::Shelf<const CachedSpec> specs;
  };

  /// Every request that uses the cache has these options, and is of the same counted table.
  explicit LookupCache(ReadOptions options);

  const Context& context() const { return context_; }

  /// Returns the table's files at these ascending positions, and opens together those that it
  /// lacks. Throws ArrayTooLarge if their footers would take more than `most_bytes`.
  std::vector<std::shared_ptr<CachedFile>> files(const TableView& table,
                                                 std::span<const std::size_t> positions,
                                                 std::uint64_t most_bytes);
  static std::shared_ptr<const CachedSpec> spec(const CachedFile& file,
                                                const std::shared_ptr<const ScanSpec>& scan);
  std::shared_ptr<CachedChunk> chunk(const std::shared_ptr<CachedFile>& file, std::size_t row_group,
                                     const LeafReading& leaf);
  /// Keeps a chunk that has just been read, whose directory may have grown.
  static void keep(const std::shared_ptr<CachedChunk>& chunk);

  void clear() { values_.clear(); }

 private:
  const ReadOptions options_;
  const Context context_;
  /// Counts the pages and dictionaries that readers hold and the cache does not.
  MemoryBudget page_memory_;
  io::RequestQueue requests_;
  /// The values borrow from the members above.
  LruCache values_;
  const LruCache::Shelf<CachedFile> files_;
};

}  // namespace lamella::internal::scan
