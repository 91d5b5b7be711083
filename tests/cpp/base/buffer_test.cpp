#include "base/buffer.h"

#include <gtest/gtest.h>

#include <algorithm>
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
