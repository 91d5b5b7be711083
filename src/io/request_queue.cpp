#include "io/request_queue.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <utility>

#include "base/interruption.h"
#include "lamella/error.h"

namespace lamella::internal::io {
namespace {

/// A thread decodes about this much between the start of one request and that of its successor.
constexpr std::uint64_t kBytesInFlightPerThread = 32 << 20;
constexpr std::uint64_t kLeastBytesPerConnection = 512 << 10;
/// The last round of requests, which no decoding overlaps, is at most this part of a long scan.
constexpr std::uint64_t kRounds = 4;

}  // namespace

/// A request's callbacks keep its block alive, even after the last user has abandoned it.
struct RequestQueue::Block {
  std::shared_ptr<const ByteSource> source;
  ByteRange range;
  MutableBuffer bytes{};
  std::atomic<bool> is_abandoned{false};

  // Guarded by the queue's mutex.
  bool is_settled = false;
  std::exception_ptr failure{};
  std::vector<std::function<void()>> listeners{};
};

class RequestQueue::State : public std::enable_shared_from_this<State> {
 public:
  /// A list, so that `start` needs no memory: it runs in callbacks that must not throw.
  using Queue = std::list<std::shared_ptr<Block>>;

  State(unsigned most_in_flight, std::uint64_t window_bytes)
      : room_(most_in_flight), window_bytes_(window_bytes) {}

  /// A source may settle a request inside `start_reads`, so one thread at a time runs the loop and
  /// the others leave their work to it.
  void start() noexcept {
    std::unique_lock lock(mutex);
    if (std::exchange(is_starting_, true)) return;
    while (can_start_next()) {
      Queue batch;
      do {
        --room_;
        bytes_in_flight_ += waiting.front()->range.length;
        batch.splice(batch.end(), waiting, waiting.begin());
      } while (can_start_next() && waiting.front()->source == batch.front()->source);
      lock.unlock();
      start_batch(std::exchange(batch, {}));
      lock.lock();
    }
    is_starting_ = false;
  }

  std::mutex mutex;
  std::condition_variable changed;
  Queue waiting;
  bool is_cancelled = false;
  std::uint64_t bytes_added = 0;

 private:
  bool can_start_next() const {
    return !waiting.empty() && room_ > 0 &&
           bytes_in_flight_ < std::max(window_bytes_, bytes_arrived_ / kRounds);
  }

  void start_batch(const Queue& batch) {
    try {
      std::vector<ReadRequest> requests;
      for (const std::shared_ptr<Block>& block : batch) {
        block->is_abandoned ? settle(*block, nullptr) : requests.push_back(request(block));
      }
      if (!requests.empty()) batch.front()->source->start_reads(std::move(requests));
    } catch (...) {
      std::exception_ptr failure = std::current_exception();
      for (const auto& block : batch) settle(*block, std::exchange(failure, nullptr), false);
    }
  }

  ReadRequest request(const std::shared_ptr<Block>& block) {
    const std::size_t length = block->range.length;
    return {.offset = block->range.offset,
            .out = {block->bytes.extend<std::byte>(length), length},
            .done =
                [self = shared_from_this(), block](const std::exception_ptr& failure) {
                  self->settle(*block, failure, !failure);
                  self->start();
                },
            .is_abandoned = [block] { return block->is_abandoned.load(); }};
  }

  void settle(Block& block, const std::exception_ptr& failure, bool has_arrived = false) {
    std::unique_lock lock(mutex);
    if (std::exchange(block.is_settled, true)) return;
    ++room_;
    bytes_in_flight_ -= block.range.length;
    if (has_arrived) bytes_arrived_ += block.range.length;
    block.failure = failure;
    if (!has_arrived) block.bytes.clear();
    const auto listeners = std::move(block.listeners);
    lock.unlock();
    changed.notify_all();
    for (const auto& listener : listeners) listener();
  }

  unsigned room_;
  const std::uint64_t window_bytes_;
  std::uint64_t bytes_in_flight_ = 0;
  std::uint64_t bytes_arrived_ = 0;
  bool is_starting_ = false;
};

RequestQueue::RequestQueue(unsigned most_in_flight, unsigned threads)
    : state_(std::make_shared<State>(
          most_in_flight,
          std::max(most_in_flight * kLeastBytesPerConnection, threads * kBytesInFlightPerThread))),
      most_in_flight_(most_in_flight) {}

RequestQueue::Blocks RequestQueue::add(const std::shared_ptr<const ByteSource>& source,
                                       std::span<const ByteRange> ranges) {
  Blocks blocks;
  const std::scoped_lock lock(state_->mutex);
  for (const ByteRange& range : ranges) {
    auto block = std::make_shared<Block>();
    block->source = source;
    block->range = range;
    state_->bytes_added += range.length;
    // The users share a count of their own, whose end abandons the block. The deleter must then
    // drop its reference, since weak pointers keep a deleter alive.
    blocks.emplace_back(block.get(), [block](Block* abandoned) mutable {
      abandoned->is_abandoned = true;
      block.reset();
    });
    state_->waiting.push_back(std::move(block));
  }
  return blocks;
}

std::uint64_t RequestQueue::even_share(std::uint64_t more_bytes) const {
  const std::scoped_lock lock(state_->mutex);
  return (state_->bytes_added + more_bytes) / most_in_flight_ / kRounds;
}

void RequestQueue::start() { state_->start(); }

void RequestQueue::when_settled(const Blocks& blocks, std::function<void()> notify) {
  const auto left = std::make_shared<std::atomic<std::size_t>>(1);
  const auto count_down = [left, notify = std::move(notify)] {
    if (--*left == 0) notify();
  };
  {
    const std::scoped_lock lock(state_->mutex);
    for (const std::shared_ptr<Block>& block : blocks) {
      if (block->is_settled) continue;
      block->listeners.emplace_back(count_down);
      ++*left;
    }
  }
  count_down();
}

Bytes RequestQueue::wait(Block& block) {
  std::unique_lock lock(state_->mutex);
  for (auto next_poll = std::chrono::steady_clock::now() + kPollInterval; !block.is_settled;) {
    if (state_->is_cancelled) throw Cancelled("interrupted");
    if (state_->changed.wait_until(lock, next_poll) == std::cv_status::timeout) {
      next_poll += kPollInterval;
      lock.unlock();
      check_interruption();
      lock.lock();
    }
  }
  if (block.failure) std::rethrow_exception(std::exchange(block.failure, nullptr));
  return block.bytes.bytes();
}

void RequestQueue::cancel() {
  const std::scoped_lock lock(state_->mutex);
  state_->is_cancelled = true;
  state_->changed.notify_all();
}

}  // namespace lamella::internal::io
