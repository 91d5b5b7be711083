#include "base/scheduler.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "lamella/error.h"

namespace lamella {
namespace {

/// Runs `work` without the lock, and returns what it threw.
std::exception_ptr attempt_unlocked(const std::function<void()>& work,
                                    std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  return thrown;
}

}  // namespace

struct Scheduler::State : std::enable_shared_from_this<State> {
  std::atomic<unsigned> threads{1};
  std::mutex mutex;
  std::condition_variable changed;
  /// Earlier queues are served first. A writer starts before the scan that feeds it.
  std::vector<TaskQueue*> queues;
  std::size_t events = 0;
  std::size_t helpers = 0;
  std::size_t helpers_starting = 0;

  /// Sees to it that a helper is on its way for each of `tasks`, as far as the threads allow.
  void call_helpers(std::size_t tasks) {
    while (helpers + 1 < threads && helpers_starting < tasks &&
           run_in_background([self = shared_from_this()] { self->help(); })) {
      ++helpers;
      ++helpers_starting;
    }
  }

  /// Returns the first queue that has a task, or null.
  TaskQueue* find_work(bool may_be_long) {
    for (TaskQueue* queue : queues) {
      queue->refill();
      if (may_be_long ? queue->waiting() != 0 : !queue->short_tasks_.empty()) return queue;
    }
    return nullptr;
  }

  void help() noexcept {
    std::unique_lock lock(mutex);
    --helpers_starting;
    while (TaskQueue* queue = find_work(true)) {
      const InterruptionScope scope(queue->stop_flag_);
      auto& entries = queue->long_tasks_.empty() ? queue->short_tasks_ : queue->long_tasks_;
      queue->run(entries, entries.begin(), lock);
    }
    --helpers;
  }
};

Scheduler::Scheduler(unsigned threads) : state_(std::make_shared<State>()) { set_threads(threads); }

unsigned Scheduler::threads() const { return state_->threads; }

void Scheduler::set_threads(unsigned threads) { state_->threads = threads_or_cores(threads); }

std::function<void()> Scheduler::expect_event() {
  std::function<void()> note = [state = state_] {
    const std::scoped_lock lock(state->mutex);
    --state->events;
    state->changed.notify_all();
    // The caller may be away, and read-ahead should go on without it.
    if (!std::ranges::all_of(state->queues, &TaskQueue::is_stopped_)) state->call_helpers(1);
  };
  const std::scoped_lock lock(state_->mutex);
  ++state_->events;
  return note;
}

void Scheduler::for_each(std::size_t count, const std::function<void(std::size_t)>& body) const {
  StopFlag* const stop = InterruptionScope::current_flag();
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<std::size_t> failed_index = count;
  const auto call = [&](std::size_t index) {
    if (index > failed_index) return;
    std::optional<InterruptionScope> scope;
    if (stop != nullptr && std::this_thread::get_id() != caller) scope.emplace(*stop);
    check_interruption();
    body(index);
  };
  if (count <= 1 || threads() == 1) {
    for (std::size_t index = 0; index < count; ++index) call(index);
    return;
  }

  std::size_t started = 0;
  std::size_t ended = 0;
  std::exception_ptr failure;
  const auto commit = [&](std::size_t index, const std::exception_ptr& thrown) {
    ++ended;
    if (!thrown || index > failed_index) return;
    failed_index = index;
    failure = thrown;
  };
  const auto has_more = [&] { return started < count && !failure; };
  try {
    TaskQueue queue(*this, [&](std::size_t /*outstanding*/) -> std::optional<Task> {
      if (!has_more()) return std::nullopt;
      const std::size_t index = started++;
      return Task{[&call, index] { call(index); },
                  [&commit, index](const std::exception_ptr& thrown) { commit(index, thrown); }};
    });
    queue.run_until([&] { return ended == started && !has_more(); });
  } catch (...) {
    // The queue has waited for the calls, and the failure of one of those comes first.
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

TaskQueue::TaskQueue(const Scheduler& scheduler, Source source)
    : scheduler_(scheduler.state_), source_(std::move(source)) {
  const Lock lock(scheduler_->mutex);
  scheduler_->queues.push_back(this);
}

TaskQueue::~TaskQueue() {
  cancel();
  const Lock lock(scheduler_->mutex);
  std::erase(scheduler_->queues, this);
}

void TaskQueue::add(Group& group, Length length, std::function<void()> work) {
  if (scheduler_->threads == 1) return work();
  const Lock lock(scheduler_->mutex);
  if (is_stopped_) return;
  try {
    Entries& entries = length == Length::Long ? long_tasks_ : short_tasks_;
    entries.push_back({Task{std::move(work)}, &group});
  } catch (...) {
    return fail(std::current_exception());
  }
  ++group.unfinished_;
  scheduler_->changed.notify_all();
  scheduler_->call_helpers(waiting());
}

void TaskQueue::wait(Group& group) {
  Lock lock(scheduler_->mutex);
  while (group.unfinished_ != 0) {
    if (const auto own = std::ranges::find(long_tasks_, &group, &Entry::group);
        own != long_tasks_.end()) {
      run(long_tasks_, own, lock);
      continue;
    }
    const bool is_idle = short_tasks_.empty();
    work_or_sleep(lock);
    if (!is_idle || group.unfinished_ == 0) continue;
    if (const std::exception_ptr thrown = attempt_unlocked(check_interruption, lock)) fail(thrown);
  }
  if (failure_) std::rethrow_exception(failure_);
  if (is_stopped_) throw Cancelled("the work was aborted");
}

void TaskQueue::run_until(const std::function<bool()>& done) {
  for (;;) {
    check_interruption();
    Lock lock(scheduler_->mutex);
    try {
      refill();
      if (failure_) std::rethrow_exception(failure_);
      if (done()) {
        refill();
        return scheduler_->call_helpers(waiting());
      }
      if (waiting() + running_ + scheduler_->events == 0) {
        throw std::logic_error("lamella: a queue has no task although it is not done");
      }
      work_or_sleep(lock);
    } catch (...) {
      fail(std::current_exception());
      throw;
    }
  }
}

void TaskQueue::cancel() noexcept {
  stop_flag_ = true;
  Lock lock(scheduler_->mutex);
  drop_waiting();
  scheduler_->changed.wait(lock, [this] { return running_ == 0; });
}

/// Draws tasks from the source until every thread could have one.
void TaskQueue::refill() {
  if (!source_ || is_stopped_ || stop_flag_) return;
  const std::size_t before = waiting();
  try {
    while (waiting() + running_ < scheduler_->threads) {
      std::optional<Task> task = source_(waiting() + running_);
      if (!task) break;
      short_tasks_.push_back({std::move(*task)});
    }
  } catch (...) {
    fail(std::current_exception());
  }
  if (waiting() > before) scheduler_->changed.notify_all();
}

void TaskQueue::run(Entries& entries, const Entries::iterator& position, Lock& lock) {
  const Entry entry = std::move(*position);
  entries.erase(position);
  scheduler_->call_helpers(waiting());
  ++running_;
  const std::exception_ptr thrown = attempt_unlocked(entry.task.work, lock);
  --running_;
  try {
    if (!entry.task.commit && thrown) std::rethrow_exception(thrown);
    if (entry.task.commit && !failure_) entry.task.commit(thrown);
  } catch (...) {
    fail(std::current_exception());
  }
  if (entry.group == nullptr || --entry.group->unfinished_ == 0 || running_ == 0) {
    scheduler_->changed.notify_all();
  }
}

void TaskQueue::work_or_sleep(Lock& lock) {
  if (TaskQueue* queue = short_tasks_.empty() ? scheduler_->find_work(false) : this) {
    queue->run(queue->short_tasks_, queue->short_tasks_.begin(), lock);
  } else {
    scheduler_->changed.wait_for(lock, kPollInterval);
  }
}

void TaskQueue::drop_waiting() {
  is_stopped_ = true;
  for (Entries* entries : {&short_tasks_, &long_tasks_}) {
    for (const Entry& entry : *entries) {
      if (entry.group != nullptr) --entry.group->unfinished_;
    }
    entries->clear();
  }
  scheduler_->changed.notify_all();
}

/// What threw may have left the source's state half changed, so nothing more touches that.
void TaskQueue::fail(const std::exception_ptr& thrown) {
  if (!is_stopped_) failure_ = thrown;
  drop_waiting();
}

}  // namespace lamella
