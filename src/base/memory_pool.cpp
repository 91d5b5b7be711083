#include "base/memory_pool.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include "base/address_sanitizer.h"
#include "base/bytes.h"

namespace lamella::memory_pool {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kArenaBytes = std::size_t{64} << 20;
/// Each arena may hold a huge page that is partly unused, so there is one for this many bytes.
constexpr std::size_t kTakenBytesPerArena = std::size_t{16} << 20;
constexpr std::size_t kLargestRequest = std::size_t{1} << 46;
/// Free memory below this is kept for good.
constexpr std::size_t kRetainedBytes = std::size_t{32} << 20;
/// Once the pool has idled this long, the system may take free memory whenever it needs some.
constexpr std::chrono::seconds kIdleTime{2};
/// After this many times as long, free memory is unmapped.
constexpr int kIdlePeriodsToUnmap = 30;
/// The pool counts as growing until it has handed out this many bytes without an arena's help.
constexpr std::size_t kGrowthBytes = std::size_t{16} << 20;

/// Smaller blocks come from the heap. Under AddressSanitizer all do, so that it sees their bounds.
constexpr std::size_t kSmallestPooled = address_sanitizer::kIsOn ? kLargestRequest : 4096;

std::atomic<std::size_t> in_use{0};
std::atomic<std::size_t> reused_since_growth{0};

/// A best-fit allocator of extents, which merges free neighbours. Unlike size classes, it wastes
/// nothing on rounding and can take back the unused end of a block.
class Extents {
 public:
  static Extents& instance() {
    // Never destroyed: batches may be released while the process exits.
    static auto* const extents = new Extents;
    return *extents;
  }

  std::uint8_t* take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    ++requests_;
    const auto fit = by_size_.lower_bound({size, nullptr});
    std::uint8_t* const start = fit == by_size_.end() ? take_fresh(size) : take_free(*fit, size);
    taken_ += size;
    peak_taken_ = std::max(peak_taken_, taken_);
    return start;
  }

  void give_back(Block block) {
    const std::scoped_lock lock(mutex_);
    ++requests_;
    add_free(block.data(), block.size());
    taken_ -= block.size();
    if (peak_taken_ - taken_ > kRetainedBytes && !trimmer_running_) start_trimmer();
  }

 private:
  using ByAddress = std::map<std::uint8_t*, std::size_t>;

  Extents() {
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] {
                     instance().trimmer_running_ = false;
                     instance().mutex_.unlock();
                   });
  }

  /// The whole huge pages inside an extent.
  static Block huge_pages_of(std::uint8_t* start, std::size_t size) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    const std::size_t lead = std::min(size, round_up(address, kHugePage) - address);
    return {start + lead, (size - lead) / kHugePage * kHugePage};
  }

  std::uint8_t* take_free(std::pair<std::size_t, std::uint8_t*> extent, std::size_t size) {
    const auto [extent_size, start] = extent;
    if (extent_size > size) insert(start + size, extent_size - size);  // first, since it may throw
    remove(by_address_.find(start));
    reused_since_growth.fetch_add(size, std::memory_order_relaxed);
    return start;
  }

  /// Threads have arenas of their own. Two that first touch a huge page at once would both clear
  /// it, and the one that does so has it in its core's cache.
  std::uint8_t* take_fresh(std::size_t size) {
    thread_local const std::size_t kThread = thread_count_++;
    Block& arena = arenas_[kThread % std::min(arenas_.size(), 1 + (taken_ / kTakenBytesPerArena))];
    // A free extent just before the arena is too short by itself, but spares some fresh pages.
    arena = join_free_before(by_address_.lower_bound(arena.data()), arena);
    if (arena.size() < size) {
      if (!arena.empty()) add_free(arena.data(), arena.size());
      arena = {};
      arena = map_arena(std::max(kArenaBytes, round_up(size, kHugePage)));
    }
    reused_since_growth.store(0, std::memory_order_relaxed);
    return std::exchange(arena, arena.subspan(size)).data();
  }

  static Block map_arena(std::size_t size) {
    void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(mapped, size, MADV_HUGEPAGE);
#endif
    return {static_cast<std::uint8_t*>(mapped), size};
  }

  void insert(std::uint8_t* start, std::size_t size) {
    ByAddress entry{{start, size}};
    by_size_.emplace(size, start);
    by_address_.merge(entry);  // which cannot fail, so that the two always agree
  }

  ByAddress::iterator remove(ByAddress::iterator extent) {
    by_size_.erase({extent->second, extent->first});
    return by_address_.erase(extent);
  }

  void add_free(std::uint8_t* start, std::size_t size) {
    auto after = by_address_.lower_bound(start);
    if (after != by_address_.end() && after->first == start + size) {
      size += after->second;
      after = remove(after);
    }
    const Block joined = join_free_before(after, {start, size});
    insert(joined.data(), joined.size());
  }

  /// Returns `block` with the free extent that ends where it starts, which is then no longer free.
  /// `after` is the first free extent beyond the block.
  Block join_free_before(ByAddress::iterator after, Block block) {
    if (after == by_address_.begin()) return block;
    const auto before = std::prev(after);
    const auto [start, size] = *before;
    if (start + size != block.data()) return block;
    remove(before);
    return {start, size + block.size()};
  }

  void start_trimmer() {
    try {
      std::thread([this] { trim_when_idle(); }).detach();
      trimmer_running_ = true;
    } catch (const std::system_error&) {
      trimmer_running_ = false;  // the next release tries again
    }
  }

  void trim_when_idle() {
    std::unique_lock lock(mutex_);
    for (int idle_periods = 0; idle_periods < kIdlePeriodsToUnmap;) {
      const std::uint64_t seen = requests_;
      lock.unlock();
      std::this_thread::sleep_for(kIdleTime);
      lock.lock();
      idle_periods = requests_ == seen ? idle_periods + 1 : 0;
      if (idle_periods == 1) offer_free_pages();
    }
    unmap_free_pages();
    peak_taken_ = taken_;
    trimmer_running_ = false;
  }

  /// Pages that the system has not taken by the next request cost nothing to use again.
  void offer_free_pages() const {
    for (const auto& [start, size] : by_address_) {
      const Block pages = huge_pages_of(start, size);
      if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_FREE);
    }
  }

  void unmap_free_pages() noexcept try {
    for (auto extent = by_address_.begin(); extent != by_address_.end();) {
      const auto [start, size] = *extent;
      const Block pages = huge_pages_of(start, size);
      if (pages.empty() || munmap(pages.data(), pages.size()) != 0) {
        ++extent;
        continue;
      }
      extent = remove(extent);
      const auto lead = static_cast<std::size_t>(pages.data() - start);
      const std::size_t end = lead + pages.size();
      if (lead > 0) insert(start, lead);
      if (end < size) insert(start + end, size - end);
    }
  } catch (const std::bad_alloc&) {
    return;  // no memory even to note the ends of an extent, which are lost
  }

  std::mutex mutex_;
  /// The memory that nobody has touched yet.
  std::array<Block, 64> arenas_{};
  std::size_t thread_count_ = 0;
  ByAddress by_address_;
  std::set<std::pair<std::size_t, std::uint8_t*>> by_size_;
  std::size_t taken_ = 0;
  std::size_t peak_taken_ = 0;  // since the last trim
  /// Releases count too, so that what is freed during an idle time is offered in its turn.
  std::uint64_t requests_ = 0;
  bool trimmer_running_ = false;
};

void give_back(Block block) noexcept {
  try {
    Extents::instance().give_back(block);
  } catch (const std::bad_alloc&) {
    return;  // no memory even to note the free block: lose it rather than the process
  }
}

/// The page-sized blocks that one thread released last. Taking one again needs no lock, and finds
/// it in that core's cache.
class RecentBlocks {
 public:
  static constexpr std::size_t kLargest = std::size_t{192} << 10;

  /// Null once the thread's destructors have come to it.
  static RecentBlocks* of_this_thread() {
    thread_local RecentBlocks blocks;
    return is_gone ? nullptr : &blocks;
  }

  ~RecentBlocks() {
    is_gone = true;
    std::for_each_n(blocks_.begin(), count_, give_back);
  }

  /// The latest one that fits with nothing worth freeing to spare, or an empty one.
  Block take(std::size_t size) {
    for (std::size_t i = count_; i-- > 0;) {
      if (blocks_[i].size() - size < kSmallestPooled) return remove(i);
    }
    return {};
  }

  void keep(Block block) {
    if (count_ == blocks_.size()) give_back(remove(0));
    blocks_[count_++] = block;
  }

 private:
  Block remove(std::size_t index) {
    const Block block = blocks_[index];
    std::copy(blocks_.begin() + index + 1, blocks_.begin() + count_--, blocks_.begin() + index);
    return block;
  }

  static inline thread_local bool is_gone = false;
  std::array<Block, 16> blocks_{};
  std::size_t count_ = 0;
};

RecentBlocks* recent_blocks_for(std::size_t size) {
  return size <= RecentBlocks::kLargest ? RecentBlocks::of_this_thread() : nullptr;
}

/// glibc's aligned allocation bypasses its per-thread cache and fragments the heap, so a plain
/// block is aligned here instead. The byte before the result says how far that moved it.
std::uint8_t* take_from_heap(std::size_t size) {
  if (address_sanitizer::kIsOn) {
    return static_cast<std::uint8_t*>(operator new(size, std::align_val_t{kAlignment}));
  }
  auto* const start = static_cast<std::uint8_t*>(operator new(size + kAlignment));
  const std::size_t lead = kAlignment - (reinterpret_cast<std::uintptr_t>(start) % kAlignment);
  start[lead - 1] = static_cast<std::uint8_t>(lead);
  return start + lead;
}

void return_to_heap(std::uint8_t* data) {
  if (address_sanitizer::kIsOn) return operator delete(data, std::align_val_t{kAlignment});
  if (data != nullptr) operator delete(data - data[-1]);
}

Block take_block(std::size_t size) {
  if (size < kSmallestPooled) return {take_from_heap(size), size};
  if (RecentBlocks* recent = recent_blocks_for(size)) {
    if (const Block block = recent->take(size); !block.empty()) return block;
  }
  return {Extents::instance().take(size), size};
}

}  // namespace

Block allocate(std::size_t size) {
  if (size >= kLargestRequest) throw std::bad_alloc();
  const Block block = take_block(round_up(std::max(size, kAlignment), kAlignment));
  in_use.fetch_add(block.size(), std::memory_order_relaxed);
  return block;
}

Block shrink(Block block, std::size_t size) {
  size = round_up(size, kAlignment);
  if (block.size() < size + kSmallestPooled) return block;
  if (size < kSmallestPooled) {
    const Block small = allocate(size);
    std::memcpy(small.data(), block.data(), size);
    release(block);
    return small;
  }
  in_use.fetch_sub(block.size() - size, std::memory_order_relaxed);
  give_back(block.subspan(size));
  return block.first(size);
}

void release(Block block) noexcept {
  in_use.fetch_sub(block.size(), std::memory_order_relaxed);
  if (block.size() < kSmallestPooled) {
    return_to_heap(block.data());
  } else if (RecentBlocks* recent = recent_blocks_for(block.size())) {
    recent->keep(block);
  } else {
    give_back(block);
  }
}

bool is_growing() noexcept {
  return reused_since_growth.load(std::memory_order_relaxed) < kGrowthBytes;
}

std::size_t bytes_in_use() noexcept { return in_use.load(std::memory_order_relaxed); }

}  // namespace lamella::memory_pool
