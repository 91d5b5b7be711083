// Seeded random numbers that are the same on every machine, unlike the standard distributions'.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

#include "base/int128.h"

namespace lamella {

/// The SplitMix64 generator. No number comes twice in 2^64 draws.
class Random {
 public:
  /// Seeds that differ in any of their parts give unrelated numbers.
  explicit Random(std::initializer_list<std::uint64_t> seed) {
    for (const std::uint64_t part : seed) state_ = scrambled((state_ * kStep) + part);
  }

  std::uint64_t next() { return scrambled(state_ += kStep); }
  /// Passes over the next `count` numbers.
  void skip(std::uint64_t count) { state_ += count * kStep; }
  /// Returns a number from 0 to `bound - 1`.
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((UInt128{next()} * bound) >> 64);
  }

  /// Puts the items in a random order, all orders being equally likely.
  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t scrambled(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_ = 0;
};

}  // namespace lamella
