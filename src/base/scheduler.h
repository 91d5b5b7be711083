// Running a stream of tasks on the caller's thread and on helpers from the pool.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

namespace lamella {

struct Task {
  /// Runs without the scheduler's lock, on any thread.
  std::function<void()> work;
  /// Runs afterwards under the lock, with what `work` threw, if anything.
  std::function<void(const std::exception_ptr&)> commit;
};

/// One lock guards the source of tasks, their commits and the caller's condition, so all of those
/// can be plain sequential code. A helper never waits: with no task to run it returns to the pool,
/// and another is called when there is one.
class Scheduler {
 public:
  /// Gives the most urgent task that can start, if any, knowing how many have not yet committed.
  using Source = std::function<std::optional<Task>(std::size_t outstanding)>;

  /// `threads` counts the caller's. `interrupted` may be empty.
  Scheduler(unsigned threads, Source source, std::function<bool()> interrupted);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Interrupts the running tasks, waits for them and starts no more.
  ~Scheduler();

  /// Works until `done()`, and leaves the helpers working ahead. Throws Cancelled if interrupted,
  /// which tasks learn from `check_interruption`. Do not call it again after it has thrown.
  void run_until(const std::function<bool()>& done);

  /// For a task that starts something, such as a request, after which the source will have more to
  /// offer. Until the result is called, once and on any thread, the scheduler waits for it.
  std::function<void()> expect_event();

 private:
  class State;

  std::shared_ptr<State> state_;  // shared with helpers, which may start after we are gone
  std::function<bool()> interrupted_;
};

}  // namespace lamella
