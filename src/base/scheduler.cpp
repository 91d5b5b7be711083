#include "base/scheduler.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/thread_pool.h"
#include "lamella/error.h"

namespace lamella {
namespace {

constexpr std::chrono::milliseconds kPollInterval{20};

}  // namespace

class Scheduler::State : public std::enable_shared_from_this<State> {
 public:
  State(unsigned threads, Source source) : threads_(threads), source_(std::move(source)) {}

  /// Runs one task or waits a while for a helper's. Returns true instead once `done()`.
  bool step(const std::function<bool()>& done) {
    Lock lock(mutex_);
    refill();
    if (failure_) std::rethrow_exception(failure_);
    if (done()) {
      refill();
      call_helpers();
      return true;
    }
    if (!ready_.empty()) {
      run_next(lock);
    } else if (running_ > 0 || events_ > 0) {
      changed_.wait_for(lock, kPollInterval);
    } else {
      throw std::logic_error("lamella: a scheduler has no task although it is not done");
    }
    return false;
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
    if (source_ && helpers_starting_ == 0 && helpers_ + 1 < threads_) start_helper();
  }

  void stop() {
    Lock lock(mutex_);
    source_ = nullptr;
    ready_.clear();
    changed_.wait(lock, [this] { return running_ == 0; });
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void refill() {
    while (source_ && !failure_ && ready_.size() + running_ < threads_) {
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
    task.commit(thrown);
  }

  void help() noexcept {
    Lock lock(mutex_);
    --helpers_starting_;
    try {
      for (;; run_next(lock)) {
        refill();
        changed_.notify_all();
        if (ready_.empty()) break;
      }
    } catch (...) {
      failure_ = std::current_exception();
      changed_.notify_all();
    }
    --helpers_;
  }

  const std::size_t threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Source source_;
  std::deque<Task> ready_;
  std::size_t running_ = 0;
  std::size_t events_ = 0;
  std::size_t helpers_ = 0;
  std::size_t helpers_starting_ = 0;
  std::exception_ptr failure_;  // of the source or a commit, on a helper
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
  do {
    if (interrupted_ && interrupted_()) throw Cancelled("interrupted");
  } while (!state_->step(done));
}

}  // namespace lamella
