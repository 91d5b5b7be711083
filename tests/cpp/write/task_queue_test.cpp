#include "write/task_queue.h"

#include <gtest/gtest.h>

#include <atomic>
#include <vector>

#include "lamella/error.h"

namespace lamella::writing {
namespace {

using enum TaskQueue::Length;

TEST(TaskQueue, runs_tasks_that_add_and_wait_for_others) {
  for (const unsigned threads : {1, 2, 5}) {
    TaskQueue queue(threads);
    TaskQueue::Group outer;
    std::vector<TaskQueue::Group> inner(20);
    std::atomic<int> complete_groups = 0;
    for (TaskQueue::Group& group : inner) {
      queue.add(outer, Long, [&] {
        std::atomic<int> done = 0;
        for (int i = 0; i < 30; ++i) queue.add(group, i % 7 == 0 ? Long : Short, [&] { ++done; });
        queue.wait(group);
        complete_groups += done == 30 ? 1 : 0;
      });
    }
    queue.wait(outer);
    EXPECT_EQ(complete_groups, 20);
  }
}

TEST(TaskQueue, starts_nothing_after_a_failure_and_tells_every_waiter) {
  TaskQueue queue(3);
  TaskQueue::Group failing;
  TaskQueue::Group later;
  queue.add(failing, Short, [] { throw IoError("full"); });
  EXPECT_THROW(queue.wait(failing), IoError);
  queue.add(later, Short, [] { ADD_FAILURE(); });
  EXPECT_THROW(queue.wait(later), IoError);
}

}  // namespace
}  // namespace lamella::writing
