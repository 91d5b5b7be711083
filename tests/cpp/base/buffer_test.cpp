#include "base/buffer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "base/memory_pool.h"

namespace lamella {
namespace {

TEST(Buffer, keeps_its_contents_while_growing_and_freezing) {
  MutableBuffer buffer;
  for (std::uint32_t i = 0; i < 100'000; ++i) *buffer.extend<std::uint32_t>(1) = i;
  const Buffer frozen = std::move(buffer).freeze();
  ASSERT_EQ(frozen.size(), 400'000U);
  for (std::uint32_t i = 0; i < 100'000; ++i) ASSERT_EQ(frozen.as<std::uint32_t>()[i], i);
}

TEST(Buffer, is_never_null_once_frozen) { EXPECT_NE(MutableBuffer().freeze().data(), nullptr); }

#ifdef LAMELLA_ADDRESS_SANITIZER
TEST(Buffer, ends_with_its_padding_for_the_sanitizer) {
  const auto expect_end = [](const std::uint8_t* data, std::size_t size) {
    EXPECT_EQ(__asan_region_is_poisoned(const_cast<std::uint8_t*>(data), size + kPadding + 1),
              data + size + kPadding);
  };
  MutableBuffer buffer;
  for (const std::size_t size : {0, 1, 70, 71, 5000, 5003, 9000}) {
    buffer.resize(size);
    expect_end(buffer.data(), size);
  }
  buffer.resize(13);
  expect_end(std::move(buffer).freeze().data(), 13);
}

TEST(BufferDeathTest, is_not_hidden_from_the_sanitizer_by_the_pool) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // which loads the program afresh
  constexpr std::size_t kSize = 1 << 20;
  std::optional<MutableBuffer> buffer(kSize);
  volatile std::uint8_t* const bytes = buffer->data();
  EXPECT_DEATH(bytes[kSize + kPadding] = 1, "heap-buffer-overflow");
  buffer.reset();
  EXPECT_DEATH(bytes[0] = 1, "heap-use-after-free");
}
#endif

TEST(MemoryPool, never_overlaps_live_blocks_and_takes_all_back) {
  const std::size_t before = memory_pool::bytes_in_use();
  std::mt19937 random(1);
  std::vector<Buffer> live(40);
  for (int step = 0; step < 2000; ++step) {
    Buffer& slot = live[random() % live.size()];
    ASSERT_TRUE(std::ranges::all_of(slot.bytes(), [&](auto byte) { return byte == *slot.data(); }));
    MutableBuffer fresh(1 + (random() % 30'000));
    std::memset(fresh.data(), step, fresh.size() + kPadding);
    fresh.resize(random() % fresh.size());
    slot = std::move(fresh).freeze();
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(slot.data()) % 64, 0U);
  }
  live.clear();
  EXPECT_EQ(memory_pool::bytes_in_use(), before);
}

}  // namespace
}  // namespace lamella
