// The work of one write, shared among its threads.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "base/interruption.h"

namespace lamella::writing {

/// Tasks start in the order given, on borrowed pool threads and on any thread that waits. They may
/// add tasks and wait for them. After a task fails, no other starts and every wait throws.
class TaskQueue {
 public:
  /// Tasks that are waited for together. It outlives them.
  class Group {
    friend TaskQueue;
    std::size_t unfinished_ = 0;
  };

  enum class Length : bool {
    Short,
    /// Starts before short tasks, but never holds up a thread that waits for another group.
    Long,
  };

  /// `threads` counts the one that waits. With just that, tasks run as they are added.
  explicit TaskQueue(unsigned threads);
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue() { cancel(); }

  /// Never throws while tasks are queued, which may refer to the caller's frame: a failure to queue
  /// one counts as its own.
  void add(Group& group, Length length, std::function<void()> work);
  /// Runs tasks until those of the group are done. An interruption counts as a task's failure.
  void wait(Group& group);
  /// Drops the tasks that have not started, and interrupts and waits for the others.
  void cancel() noexcept;
  /// What tasks on borrowed threads heed.
  StopFlag& stop_flag() { return state_->is_interrupted; }

 private:
  struct Task {
    Group* group;
    std::function<void()> work;
  };
  using Tasks = std::deque<Task>;

  /// A helper may start after the queue is gone, so it shares this.
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    Tasks short_tasks;
    Tasks long_tasks;
    std::size_t unfinished = 0;
    unsigned helpers = 0;
    std::exception_ptr failure;
    bool is_stopped = false;
    StopFlag is_interrupted{false};

    void help();
    void fail(const std::exception_ptr& thrown);
    void attempt(const std::function<void()>& work, std::unique_lock<std::mutex>& lock);
    void run(Tasks& tasks, const Tasks::iterator& position, std::unique_lock<std::mutex>& lock);
  };

  unsigned max_helpers_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace lamella::writing
