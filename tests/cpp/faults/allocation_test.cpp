// Running out of memory, or of threads, at any point.
#include <pthread.h>

#include <new>
#include <optional>
#include <system_error>
#include <thread>

#include "faults/allocations.h"
#include "faults/workshop.h"

namespace lamella::faults {
namespace {

class OutOfMemory : public EachOperation {
 protected:
  /// Nothing if the operation reports that memory ran out.
  std::optional<std::string> attempt(unsigned threads, std::int64_t first, std::int64_t end) const {
    try {
      const ReadOptions how{.threads = threads};
      const FailingAllocations failing(first, end);
      return run(how);
    } catch (const std::bad_alloc&) {
      return std::nullopt;
    } catch (const Error& error) {
      // The C interface has only a code and a message.
      EXPECT_TRUE(error.reason().ends_with("bad_alloc")) << error.what();
      return std::nullopt;
    }
  }

  /// Fails `length` allocations from one point after another, which are evenly spaced.
  void sweep(unsigned threads, std::int64_t length) const {
    ASSERT_EQ(attempt(threads, 0, 0), expected_);
    const std::int64_t count = FailingAllocations::count();
    tidy();
    const std::int64_t stride = (count / scaled(100)) + 1;
    std::int64_t failures = 0;
    for (std::int64_t first = (length + threads) % stride; first < count; first += stride) {
      SCOPED_TRACE("from allocation " + std::to_string(first));
      const std::optional<std::string> result = attempt(threads, first, first + length);
      ASSERT_EQ(result.value_or(expected_), expected_);
      ASSERT_TRUE(is_all_or_nothing(result.has_value()));
      failures += result ? 0 : 1;
    }
    EXPECT_GT(failures, 0);
    EXPECT_EQ(attempt(threads, 0, 0), expected_);
  }
};

TEST_P(OutOfMemory, once_on_one_thread) { sweep(1, 1); }
TEST_P(OutOfMemory, once_among_threads) { sweep(3, 1); }
TEST_P(OutOfMemory, for_good_among_threads) { sweep(3, INT32_MAX); }

INSTANTIATE_TEST_SUITE_P(, OutOfMemory, testing::ValuesIn(operations()),
                         testing::PrintToStringParamName());

TEST(Importing, releases_what_it_has_no_memory_to_keep) {
  const Batch rows = sample_rows(0, 1);
  const auto schema = std::make_shared<const Schema>(rows.schema());
  ArrowArray array{};
  export_batch(rows, &array);
  ArrowArrayStream stream{};
  export_stream({schema, nullptr}, &stream);
  EXPECT_THROW((FailingAllocations(0, 1), import_batch(&array, schema)), std::bad_alloc);
  EXPECT_THROW((FailingAllocations(0, 1), import_stream(&stream)), std::bad_alloc);
  EXPECT_EQ(array.release, nullptr);
  EXPECT_EQ(stream.release, nullptr);
}

/// No stack of this size can be mapped.
void refuse_new_threads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 60);
  pthread_setattr_default_np(&attributes);
  EXPECT_THROW(std::thread([] {}).join(), std::system_error);
}

using OutOfThreads = EachOperation;

// A forked child starts with none of the pool's threads.
TEST_P(OutOfThreads, leaves_the_work_to_the_caller) {
  const bool needs_a_thread = GetParam().name == "http" || GetParam().name == "write_to_s3";
  EXPECT_EQ(status_of_child([&] {
              refuse_new_threads();
              if (needs_a_thread) {
                EXPECT_THROW(run({.threads = 4}), IoError);
              } else {
                EXPECT_EQ(run({.threads = 4}), expected_);
              }
            }),
            0);
  EXPECT_TRUE(is_all_or_nothing(true));
}

INSTANTIATE_TEST_SUITE_P(, OutOfThreads, testing::ValuesIn(operations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lamella::faults
