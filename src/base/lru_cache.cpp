#include "base/lru_cache.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"

namespace lamella {
namespace {

/// What the cache's own nodes take for each value, with the value's bookkeeping.
constexpr std::uint64_t kBytesPerCacheEntry = 512;

/// A value on probation has to be used again before this many more have come.
constexpr std::size_t kMostOnProbation = 128;
/// One value in so many is spared probation, so that the cache follows a slow change of habits.
constexpr unsigned kValuesPerExemption = 8;

bool is_spared_probation() {
  thread_local unsigned count = 0;
  return ++count % kValuesPerExemption == 0;
}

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
  const auto old = index_.find(own.key);
  const bool is_new = old == index_.end();
  if (!is_new) drop(old->second, dropped);
  if (!is_admitted) return;
  index_.emplace(own.key, added.begin());  // nothing after this throws
  Queue& queue = queue_of(own);
  // Going round more values than fit would drop each just before its next use. So in a cache that
  // is nearly full, a new value of the lowest rank starts on probation, near the end of its queue.
  auto place = queue.entries.begin();
  if (is_new && own.rank == Rank::Low && bytes_ + own.bytes > limit_ - (limit_ / 16) &&
      !is_spared_probation()) {
    const std::size_t older = std::min(kMostOnProbation, divide_up(queue.entries.size(), 4));
    place = std::prev(queue.entries.end(), static_cast<std::ptrdiff_t>(older));
  }
  queue.entries.splice(place, added);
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
