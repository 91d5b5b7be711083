#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <vector>

#include "lamella/error.h"

namespace lamella {
namespace {

TEST(ParallelFor, visits_every_index_once) {
  std::vector<int> visits(1000);
  parallel_for(visits.size(), 4, [&](std::size_t i) { ++visits[i]; });
  EXPECT_EQ(visits, std::vector<int>(1000, 1));
}

TEST(ParallelFor, runs_calls_at_once_and_reports_the_first_failure) {
  std::latch all_started(3);
  try {
    parallel_for(3, 3, [&](std::size_t i) {
      all_started.arrive_and_wait();
      throw InvalidArgument(std::to_string(i));
    });
    FAIL() << "nothing was thrown";
  } catch (const InvalidArgument& error) {
    EXPECT_EQ(error.reason(), "0");
  }
}

}  // namespace
}  // namespace lamella
