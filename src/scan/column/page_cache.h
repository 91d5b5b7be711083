// The opened pages of one column chunk that outlast its readers.
#pragma once

#include <cstdint>
#include <memory>

#include "base/lru_cache.h"
#include "file/page.h"
#include "scan/column/page_directory.h"

namespace lamella::internal::scan {

/// One chunk's part of a larger cache, which may drop any of it at any time. Thread-safe.
class PageCache {
 public:
  PageCache(LruCache& cache, const file::ParquetFile& file, codec::Codec codec);

  /// Returns the page that was opened at this place, perhaps only in part, or null.
  std::shared_ptr<const file::DataPage> find(const PageEntry& entry) const {
    return pages_.find(entry.bytes.offset);
  }
  /// Returns whether pages are best opened whole at once, because fetching one again is slow.
  bool wants_whole_pages() const { return is_remote_; }
  /// Keeps a page that was opened from `stored` if that is worth the memory.
  void keep(const std::shared_ptr<const file::DataPage>& page, const Buffer& stored) const;

  /// Returns the dictionary if it was opened by an equal converter, and otherwise null.
  std::shared_ptr<const file::Dictionary> find_dictionary(const LeafReading& leaf) const;
  /// Keeps the dictionary if there is room for it.
  void keep(std::shared_ptr<const file::Dictionary> dictionary, const LeafReading& leaf) const;

 private:
  struct KeptDictionary {
    format::ValueConverter converter;
    std::shared_ptr<const file::Dictionary> entries;
  };

  LruCache::Shelf<const file::DataPage> pages_;
  LruCache::Shelf<const KeptDictionary> dictionary_;
  bool is_remote_;
  /// Whether opening a page is no more than a copy out of the operating system's cache.
  bool is_quick_to_open_;
};

}  // namespace lamella::internal::scan
