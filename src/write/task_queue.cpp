#include "write/task_queue.h"

#include <algorithm>
#include <utility>

#include "base/thread_pool.h"
#include "lamella/error.h"

namespace lamella::writing {

TaskQueue::TaskQueue(unsigned threads) : max_helpers_(threads - 1) {}

void TaskQueue::add(Group& group, Length length, std::function<void()> work) {
  if (max_helpers_ == 0) return work();
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  Tasks& tasks = length == Length::Long ? state.long_tasks : state.short_tasks;
  try {
    tasks.push_back({&group, std::move(work)});
  } catch (...) {
    return state.fail(std::current_exception());
  }
  ++group.unfinished_;
  ++state.unfinished;
  state.changed.notify_all();
  if (state.helpers < max_helpers_ && run_in_background([shared = state_] { shared->help(); })) {
    ++state.helpers;
  }
}

void TaskQueue::wait(Group& group) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  while (group.unfinished_ != 0) {
    const auto own = std::ranges::find(state.long_tasks, &group, &Task::group);
    if (own != state.long_tasks.end()) {
      state.run(state.long_tasks, own, lock);
    } else if (!state.short_tasks.empty()) {
      state.run(state.short_tasks, state.short_tasks.begin(), lock);
    } else {
      state.changed.wait_for(lock, kPollInterval);
      if (group.unfinished_ != 0) state.attempt(check_interruption, lock);
    }
  }
  if (state.failure) std::rethrow_exception(state.failure);
  if (state.is_stopped) throw Cancelled("the write was aborted");
}

void TaskQueue::cancel() noexcept {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  state.is_stopped = true;
  state.is_interrupted = true;
  while (state.unfinished != 0) {
    Tasks& tasks = state.long_tasks.empty() ? state.short_tasks : state.long_tasks;
    if (tasks.empty()) {
      state.changed.wait(lock);
    } else {
      state.run(tasks, tasks.begin(), lock);
    }
  }
}

void TaskQueue::State::help() {
  const InterruptionScope scope(is_interrupted);
  std::unique_lock lock(mutex);
  while (!long_tasks.empty() || !short_tasks.empty()) {
    Tasks& tasks = long_tasks.empty() ? short_tasks : long_tasks;
    run(tasks, tasks.begin(), lock);
  }
  --helpers;
}

void TaskQueue::State::attempt(const std::function<void()>& work,
                               std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  if (thrown) fail(thrown);
}

void TaskQueue::State::fail(const std::exception_ptr& thrown) {
  if (!std::exchange(is_stopped, true)) failure = thrown;
}

void TaskQueue::State::run(Tasks& tasks, const Tasks::iterator& position,
                           std::unique_lock<std::mutex>& lock) {
  Task task = std::move(*position);
  tasks.erase(position);
  if (!is_stopped) attempt(task.work, lock);
  --unfinished;
  if (--task.group->unfinished_ == 0) changed.notify_all();
}

}  // namespace lamella::writing
