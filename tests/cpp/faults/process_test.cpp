// Forking and exiting while threads are at work.
#include <atomic>
#include <cstdlib>
#include <latch>
#include <optional>
#include <thread>

#include "base/per_process.h"
#include "faults/workshop.h"

namespace lamella::faults {
namespace {

using Forking = Workshop;

TEST_F(Forking, lets_the_child_drop_a_stream_whose_helper_is_in_a_task) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> is_helper_stuck = false;
  std::atomic<bool> may_go_on = false;
  const Expr sticky = callback({"id"}, [&](const Batch& batch) {
    if (std::this_thread::get_id() != caller) {
      is_helper_stuck = true;
      may_go_on.wait(false);
    }
    return std::vector<bool>(batch.row_count(), true);
  });
  // The fork comes in the middle of a call to `next`, and the child never returns to that.
  std::optional<BatchReader> stream;
  const auto in_child = [&] {
    EXPECT_THROW(stream->next(), InvalidArgument);
    stream.reset();
    EXPECT_EQ(scan(input("table.parquet"), {.where = "id < 9"}, {.threads = 1}).count(), 9);
  };
  const auto fork_once_stuck = [&] {
    if (!is_helper_stuck || may_go_on) return false;
    EXPECT_EQ(status_of_child(in_child), 0);
    may_go_on = true;
    may_go_on.notify_all();
    return false;
  };
  const ReadOptions how{.threads = 2, .interrupted = fork_once_stuck};
  while (!may_go_on) {
    stream = scan(input("table.parquet"), {.where = sticky}, how).batches();
    EXPECT_EQ(stream->next()->row_count(), kTableRows);
  }
}

TEST_F(Forking, leaves_a_writer_to_the_parent) {
  const Batch rows = sample_rows(0, 100);
  std::optional<Writer> writer(std::in_place, folder_ + "shards", rows.schema(),
                               WriteOptions{.max_rows_per_file = 30, .threads = 1});
  writer->write(rows);
  EXPECT_EQ(status_of_child([&] {
              EXPECT_THROW(writer->write(rows), InvalidArgument);
              EXPECT_THROW(writer->close(), InvalidArgument);
              writer.reset();
            }),
            0);
  EXPECT_EQ(scan(writer->close().files).count(), 100);
}

TEST_F(Forking, gives_the_child_an_empty_cache_for_a_locked_one) {
  const SharedCache<int> cache;
  std::latch is_locked(1);
  std::latch has_forked(1);
  std::thread holder([&] {
    cache.with_lock([&](int& number) {
      number = 7;
      is_locked.count_down();
      has_forked.wait();
    });
  });
  const auto read = [&] { return cache.with_lock([](int number) { return number; }); };
  is_locked.wait();
  EXPECT_EQ(status_of_child([&] { EXPECT_EQ(read(), 0); }), 0);
  has_forked.count_down();
  holder.join();
  EXPECT_EQ(read(), 7);
}

std::atomic<int> finished_scans = 0;

/// It is registered before the library makes any static, and so runs after their destructors would.
void wait_for_more_scans() {
  for (const int goal = finished_scans + 3; finished_scans < goal;) std::this_thread::yield();
}

[[noreturn]] void exit_while_scanning(const std::string& path) {
  std::atexit(wait_for_more_scans);
  std::thread([file = Source(path).open()] {
    for (const QueryOptions inputs{.tables = {{"t", file}}};; ++finished_scans) {
      text_of(query("SELECT key, max(text), year(DATE '2024-01-01') FROM t WHERE len(tags) > 0 "
                    "GROUP BY key",
                    inputs, {.threads = 2, .strings = Strings::Dictionary})
                  .batches());
    }
  }).detach();
  wait_for_more_scans();
  std::exit(0);
}

TEST(ExitDeathTest, destroys_nothing_that_a_scan_uses) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // which loads the program afresh
  EXPECT_EXIT(exit_while_scanning(input("table.parquet")), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace lamella::faults
