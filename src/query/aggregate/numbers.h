// Arithmetic on integers wider than a word, and an integer order for floats.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/int128.h"

namespace lamella::aggregate {

/// A signed integer in two's complement, least significant word first.
template <std::size_t kWords>
using Wide = std::array<std::uint64_t, kWords>;

/// The word that extends `word` to the left.
constexpr std::uint64_t sign_of(std::uint64_t word) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(word) >> 63);
}

template <std::size_t kWords, std::size_t kTermWords>
void add_to(Wide<kWords>& total, const Wide<kTermWords>& term) {
  const std::uint64_t sign = sign_of(term.back());
  std::uint64_t carry = 0;
#pragma GCC unroll 5
  for (std::size_t i = 0; i < kWords; ++i) {
    const std::uint64_t partial = total[i] + (i < kTermWords ? term[i] : sign);
    const std::uint64_t sum = partial + carry;
    carry = std::uint64_t{partial < total[i]} | std::uint64_t{sum < partial};
    total[i] = sum;
  }
}

/// Whether the first `words` words hold the whole value.
template <std::size_t kWords>
bool fits_in(const Wide<kWords>& value, std::size_t words) {
  for (std::size_t i = words; i < kWords; ++i) {
    if (value[i] != sign_of(value[words - 1])) return false;
  }
  return true;
}

template <std::size_t kWords>
long double to_floating(const Wide<kWords>& value) {
  std::size_t top = kWords - 1;
  while (top > 0 && value[top] == sign_of(value[top - 1])) --top;
  auto result = static_cast<long double>(static_cast<std::int64_t>(value[top]));
  while (top-- > 0) result = (result * 0x1p64L) + static_cast<long double>(value[top]);
  return result;
}

/// What the stored integers of a decimal type are divided by.
inline long double decimal_divisor(std::int32_t scale) { return std::pow(10.0L, scale); }

/// Integers that order as the numbers do, with every NaN as one greatest value.
inline std::int64_t to_ordered(double value) {
  if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return static_cast<std::int64_t>(bits ^ (sign_of(bits) >> 1));
}

inline double from_ordered(std::int64_t ordered) {
  const auto bits = static_cast<std::uint64_t>(ordered);
  return std::bit_cast<double>(bits ^ (sign_of(bits) >> 1));
}

}  // namespace lamella::aggregate
