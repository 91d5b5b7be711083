// Values of any type that are kept for reuse, within one limit on their bytes.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace lamella {

/// Drops the least recently used values of the lowest rank first, but leaves each rank a quarter of
/// the limit. A flood of cheap values thus spares the dear ones. Thread-safe.
class LruCache {
 public:
  enum class Rank : std::uint8_t { Low, Middle, High };

  /// A set of values of one type, each under a number. No two shelves share a value. The values of
  /// a shelf that is destroyed stay until they are dropped in their turn.
  template <class T>
  class Shelf {
   public:
    Shelf(LruCache& cache, Rank rank) : cache_(cache), id_(++cache.shelf_count_), rank_(rank) {}

    /// Returns null if the value is not there, and otherwise counts as a use of it.
    std::shared_ptr<T> find(std::uint64_t number) const {
      return std::const_pointer_cast<T>(
          std::static_pointer_cast<const T>(cache_.find({id_, number})));
    }
    /// Replaces any value under this number.
    void put(std::uint64_t number, std::shared_ptr<T> value, std::uint64_t bytes) const {
      cache_.put({{id_, number}, std::move(value), bytes, rank_});
    }

   private:
    LruCache& cache_;
    std::uint64_t id_;
    Rank rank_;
  };

  explicit LruCache(std::uint64_t limit) : limit_(limit) {}

  void clear();

 private:
  /// A shelf's id and a value's number.
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept {
      return (key.first * 0x9E3779B97F4A7C15) + key.second;
    }
  };
  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    std::uint64_t bytes;
    Rank rank;
  };
  using Entries = std::list<Entry>;
  struct Queue {
    /// The most recently used come first.
    Entries entries;
    std::uint64_t bytes = 0;
  };

  bool admits(std::uint64_t bytes) const;
  std::shared_ptr<const void> find(const Key& key);
  void put(Entry entry);
  /// `queue_of` and `drop` need `mutex_`. Values are destroyed with `dropped`, outside the lock.
  Queue& queue_of(const Entry& entry) { return queues_[static_cast<std::size_t>(entry.rank)]; }
  void drop(Entries::iterator entry, Entries& dropped);

  const std::uint64_t limit_;
  std::atomic<std::uint64_t> shelf_count_{0};

  std::mutex mutex_;
  std::array<Queue, 3> queues_;
  std::unordered_map<Key, Entries::iterator, Hash> index_;
  std::uint64_t bytes_ = 0;
};

}  // namespace lamella
