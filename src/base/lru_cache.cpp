#include "base/lru_cache.h"

#include <algorithm>

namespace lamella {
namespace {

/// What the cache's own nodes take for each value, with the value's bookkeeping.
constexpr std::uint64_t kBytesPerCacheEntry = 512;

}  // namespace

bool LruCache::admits(std::uint64_t bytes) const {
  return bytes <= limit_ / 2 && bytes + kBytesPerCacheEntry <= limit_ / 2;
}

std::shared_ptr<const void> LruCache::find(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  Entries& entries = queue_of(*found->second).entries;
  entries.splice(entries.begin(), entries, found->second);
  return found->second->value;
}

void LruCache::put(Entry entry) {
  const bool is_admitted = admits(entry.bytes);
  entry.bytes += kBytesPerCacheEntry;
  Entries dropped;
  Entries added;
  const Entry& own = added.emplace_back(std::move(entry));

  const std::scoped_lock lock(mutex_);
  if (const auto old = index_.find(own.key); old != index_.end()) drop(old->second, dropped);
  if (!is_admitted) return;
  index_.emplace(own.key, added.begin());  // nothing after this throws
  Queue& queue = queue_of(own);
  queue.entries.splice(queue.entries.begin(), added);
  queue.bytes += own.bytes;
  bytes_ += own.bytes;
  while (bytes_ > limit_) {
    Queue& full =
        *std::ranges::find_if(queues_, [&](const Queue& some) { return some.bytes > limit_ / 4; });
    drop(std::prev(full.entries.end()), dropped);
  }
}

void LruCache::clear() {
  Entries dropped;
  const std::scoped_lock lock(mutex_);
  for (Queue& queue : queues_) {
    while (!queue.entries.empty()) drop(queue.entries.begin(), dropped);
  }
}

void LruCache::drop(Entries::iterator entry, Entries& dropped) {
  Queue& queue = queue_of(*entry);
  queue.bytes -= entry->bytes;
  bytes_ -= entry->bytes;
  index_.erase(entry->key);
  dropped.splice(dropped.end(), queue.entries, entry);
}

}  // namespace lamella
