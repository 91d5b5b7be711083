// Collecting the results of a test into a bitmap.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace lamella::kernels {

/// Bit i of `out` = `test(i)`. Results go to bytes first, in a loop that compilers can vectorize,
/// and a multiplication then gathers the low bits of eight bytes at a time.
template <class Test>
void pack_tests(std::size_t count, std::uint64_t* out, Test test) {
  constexpr std::uint64_t kGatherLowBits = 0x0102'0408'1020'4080;
  for (std::size_t first = 0; first < count; first += 64) {
    std::array<std::uint8_t, 64> results{};
    const std::size_t size = std::min<std::size_t>(64, count - first);
    for (std::size_t i = 0; i < size; ++i) results[i] = test(first + i);
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < 64; i += 8) {
      word |= ((load<std::uint64_t>(&results[i]) * kGatherLowBits) >> 56) << i;
    }
    *out++ = word;
  }
}

}  // namespace lamella::kernels
