#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "base/container_limits.h"
#include "base/interruption.h"

namespace lamella {
namespace {

constexpr std::chrono::seconds kIdleLifetime{30};

class ThreadPool {
 public:
  /// Never destroyed, as its threads may outlive `main`. A forked child has none of the threads,
  /// and perhaps a locked mutex, so it abandons the pool for a new one.
  static ThreadPool& instance() {
    static ThreadPool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
      return new ThreadPool;
    }();
    return *pool;
  }

  void submit(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    if (idle_ <= queue_.size()) {
      std::thread([this] { serve(); }).detach();
      ++threads_;
      ++idle_;
    }
    queue_.push_back(std::move(work));
    lock.unlock();
    work_waiting_.notify_one();
  }

  void drain() {
    std::unique_lock lock(mutex_);
    ++drainers_;
    work_waiting_.notify_all();
    thread_ended_.wait(lock, [this] { return threads_ == 0; });
    --drainers_;
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      work_waiting_.wait_for(lock, kIdleLifetime,
                             [this] { return !queue_.empty() || drainers_ != 0; });
      if (queue_.empty()) break;
      std::function<void()> work = std::move(queue_.front());
      queue_.pop_front();
      --idle_;
      lock.unlock();
      work();
      work = nullptr;
      lock.lock();
      ++idle_;
    }
    --idle_;
    --threads_;
    if (drainers_ != 0) std::notify_all_at_thread_exit(thread_ended_, std::move(lock));
  }

  std::mutex mutex_;
  std::condition_variable work_waiting_;
  std::condition_variable thread_ended_;
  std::deque<std::function<void()>> queue_;
  std::size_t threads_ = 0;
  std::size_t idle_ = 0;
  std::size_t drainers_ = 0;
};

/// One `parallel_for`. Helpers share its ownership, because one may start after the loop is over.
class Loop {
 public:
  Loop(std::size_t count, const std::function<void(std::size_t)>& body)
      : count_(count), body_(body) {}

  void work(bool is_helper) {
    std::unique_lock lock(mutex_);
    while (next_ < count_ && !failure_) {
      const std::size_t index = next_++;
      ++running_;
      attempt(index, lock, [&] {
        std::optional<InterruptionScope> scope;
        if (is_helper && stop_ != nullptr) scope.emplace(*stop_);
        check_interruption();
        body_(index);
      });
      --running_;
    }
    if (running_ == 0) finished_.notify_all();
  }

  /// The bodies refer to the caller's frame, so nothing is thrown before they end.
  void wait() {
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, kPollInterval, [this] { return running_ == 0; })) {
      attempt(count_, lock, check_interruption);
    }
    next_ = count_;  // for helpers that have yet to start
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  template <class Work>
  void attempt(std::size_t index, std::unique_lock<std::mutex>& lock, const Work& work) {
    lock.unlock();
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && (!failure_ || index < failed_index_)) {
      failure_ = failure;
      failed_index_ = index;
    }
  }

  StopFlag* const stop_ = InterruptionScope::current_flag();
  const std::size_t count_;
  const std::function<void(std::size_t)>& body_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t next_ = 0;
  std::size_t running_ = 0;
  std::exception_ptr failure_;
  std::size_t failed_index_ = 0;
};

unsigned allowed_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

unsigned usable_cores() {
  return std::min<std::uint64_t>(allowed_cores(), own_container_limits().cores);
}

void detail::submit_to_pool(std::function<void()> work) {
  ThreadPool::instance().submit(std::move(work));
}

void drain_thread_pool() { ThreadPool::instance().drain(); }

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& body) {
  const auto loop = std::make_shared<Loop>(count, body);
  for (std::size_t helper = 1; helper < std::min<std::size_t>(threads, count); ++helper) {
    run_in_background([loop] { loop->work(/*is_helper=*/true); });
  }
  loop->work(/*is_helper=*/false);
  loop->wait();
}

}  // namespace lamella
