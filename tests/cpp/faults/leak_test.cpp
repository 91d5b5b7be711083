// A process that scans for a long time holds no more than it did after the first few scans.
#include <fmt/core.h>

#include <array>
#include <string_view>

#include "base/memory_pool.h"
#include "base/thread_pool.h"
#include "faults/allocations.h"
#include "faults/workshop.h"

namespace lamella::faults {
namespace {

struct Holdings {
  std::int64_t allocations = live_allocations();
  std::size_t buffer_bytes = memory_pool::bytes_in_use();
  std::size_t handles = count_entries("/proc/self/fd");
  std::size_t threads = count_entries("/proc/self/task");

  std::string text() const {
    return fmt::format("{} allocations, {} bytes of buffers, {} handles, {} threads", allocations,
                       buffer_bytes, handles, threads);
  }
};

enum class Ending : std::uint8_t { Whole, Dropped, Interrupted, OutOfMemory };
constexpr std::array kEndings = {Ending::Whole, Ending::Dropped, Ending::Interrupted,
                                 Ending::OutOfMemory};

/// Returns whether it failed. `point` says where it is to.
bool scan_once(const Stream& stream, Ending ending, std::int64_t point) {
  std::int64_t polls = 0;
  const auto interrupted = [&] { return ending == Ending::Interrupted && polls++ == point % 20; };
  const std::int64_t allocation = point * 7919 % 1500;
  const FailingAllocations failing(allocation,
                                   allocation + (ending == Ending::OutOfMemory ? 1 : 0));
  try {
    BatchReader batches =
        stream.open({.threads = 3, .batch_rows = 100, .interrupted = interrupted});
    while (batches.next() && ending != Ending::Dropped) {
    }
    return false;
  } catch (const std::exception&) {
    if (ending == Ending::Whole || ending == Ending::Dropped) throw;
    return true;
  }
}

std::int64_t count_failures(std::int64_t scans) {
  std::vector<Stream> kinds = streams();
  // The server's threads and sockets would count too. tests/python has one in another process.
  std::erase_if(kinds,
                [](const Stream& stream) { return stream.name == std::string_view("http"); });
  std::int64_t failures = 0;
  for (std::int64_t turn = 0; turn < scans; ++turn) {
    const std::int64_t round = turn / std::ssize(kinds);
    failures +=
        scan_once(kinds[turn % kinds.size()], kEndings[round % kEndings.size()], turn) ? 1 : 0;
  }
  return failures;
}

/// Without the workers, whose number varies and each of which has scratch space.
Holdings holdings_at_rest() {
  drain_thread_pool();
  return {};
}

TEST(TenThousandScans, leak_no_memory_handles_or_threads) {
  const std::int64_t scans = scaled(10'000);
  count_failures(240);
  const Holdings warm;
  const Holdings before = holdings_at_rest();
  EXPECT_GT(count_failures(scans), scans / 5);

  // More threads start if those that were called are slow to come.
  const Holdings working;
  EXPECT_LE(working.threads, warm.threads + 32);

  const Holdings after = holdings_at_rest();
  fmt::print("before: {}\nafter {} scans: {}\nat rest: {}\n", before.text(), scans, working.text(),
             after.text());
  EXPECT_LE(after.handles, before.handles);
  // This thread keeps its scratch space, and the pool its extents. The margin is less than what one
  // kind of scan would leak with one ending, once in each.
  EXPECT_LE(after.allocations, before.allocations + 150);
  EXPECT_LE(after.buffer_bytes, before.buffer_bytes + (64 << 10));
}

}  // namespace
}  // namespace lamella::faults
