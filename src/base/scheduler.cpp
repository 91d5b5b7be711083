#include "base/scheduler.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/interruption.h"
#include "base/thread_pool.h"

namespace lamella {

class Scheduler::State : public std::enable_shared_from_this<State> {
 public:
  State(unsigned threads, Source source) : threads_(threads), source_(std::move(source)) {}

  StopFlag& stop_flag() { return is_stopping_; }

  /// Runs one task or waits a while for a helper's. Returns true instead once `done()`.
  bool step(const std::function<bool()>& done) {
    Lock lock(mutex_);
    try {
      refill();
      if (failure_) std::rethrow_exception(failure_);
      if (done()) {
        refill();
        call_helpers();
        return true;
      }
      work_or_wait(lock);
      return false;
    } catch (...) {
      fail();
      throw;
    }
  }

  void expect_event() {
    const Lock lock(mutex_);
    ++events_;
  }

  void note_event() {
    const Lock lock(mutex_);
    --events_;
    changed_.notify_all();
    // The caller may be away, and read-ahead should go on without it.
    if (!is_stopping_ && helpers_starting_ == 0 && helpers_ + 1 < threads_) start_helper();
  }

  void stop() {
    is_stopping_ = true;
    Lock lock(mutex_);
    source_ = nullptr;
    ready_.clear();
    changed_.wait(lock, [this] { return running_ == 0; });
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// What threw may have left the source's state half changed, so nothing more touches that.
  void fail() {
    failure_ = std::current_exception();
    ready_.clear();
  }

  void work_or_wait(Lock& lock) {
    if (!ready_.empty()) {
      run_next(lock);
    } else if (running_ > 0 || events_ > 0) {
      changed_.wait_for(lock, kPollInterval);
    } else {
      throw std::logic_error("lamella: a scheduler has no task although it is not done");
    }
  }

  void refill() {
    while (!is_stopping_ && !failure_ && ready_.size() + running_ < threads_) {
      std::optional<Task> task = source_(ready_.size() + running_);
      if (!task) break;
      ready_.push_back(std::move(*task));
    }
  }

  bool start_helper() {
    if (!run_in_background([self = shared_from_this()] { self->help(); })) return false;
    ++helpers_;
    ++helpers_starting_;
    return true;
  }

  void call_helpers() {
    while (helpers_ + 1 < threads_ && helpers_starting_ < ready_.size() && start_helper()) {
    }
  }

  void run_next(Lock& lock) {
    const Task task = std::move(ready_.front());
    ready_.pop_front();
    call_helpers();
    ++running_;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      task.work();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    --running_;
    if (!failure_) task.commit(thrown);
  }

  void help() noexcept {
    const InterruptionScope scope(is_stopping_);
    Lock lock(mutex_);
    --helpers_starting_;
    try {
      for (;; run_next(lock)) {
        refill();
        changed_.notify_all();
        if (ready_.empty()) break;
      }
    } catch (...) {
      fail();
      changed_.notify_all();
    }
    --helpers_;
  }

  const std::size_t threads_;
  StopFlag is_stopping_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  Source source_;
  std::deque<Task> ready_;
  std::size_t running_ = 0;
  std::size_t events_ = 0;
  std::size_t helpers_ = 0;
  std::size_t helpers_starting_ = 0;
  std::exception_ptr failure_;  // of the source, a commit or the condition
};

Scheduler::Scheduler(unsigned threads, Source source, std::function<bool()> interrupted)
    : state_(std::make_shared<State>(threads, std::move(source))),
      interrupted_(std::move(interrupted)) {}

Scheduler::~Scheduler() { state_->stop(); }

std::function<void()> Scheduler::expect_event() {
  state_->expect_event();
  return [state = state_] { state->note_event(); };
}

void Scheduler::run_until(const std::function<bool()>& done) {
  const InterruptionScope scope(interrupted_, state_->stop_flag());
  do {
    check_interruption();
  } while (!state_->step(done));
}

}  // namespace lamella
