// Decisions that a fuzzer can steer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "base/bytes.h"

namespace lamella::fuzz {

/// Takes its answers from `bytes`, and after those from a generator with this seed. The same
/// arguments give the same answers on any machine, as long as no expression asks twice in an order
/// that C++ leaves open.
class Choices {
 public:
  explicit Choices(Bytes bytes, std::uint64_t seed = 0) : bytes_(bytes), state_(seed) {}

  std::uint8_t byte() {
    if (bytes_.empty()) return static_cast<std::uint8_t>(scramble(state_ += kGoldenRatio));
    const std::uint8_t first = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return first;
  }

  std::uint64_t bits(std::size_t byte_count) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < byte_count; ++i) value |= std::uint64_t{byte()} << (8 * i);
    return value;
  }

  std::size_t below(std::size_t limit) { return bits(limit <= 64 ? 1 : 3) % limit; }
  bool one_in(std::size_t count) { return below(count) == count - 1; }

  template <class Items>
  auto& among(Items& items) {
    return items[below(std::size(items))];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  /// Small, next to a power of two, or anything; and of either sign.
  std::uint64_t number() {
    const std::uint64_t sign = one_in(4) ? UINT64_MAX : 1;
    switch (below(4)) {
      case 0: return sign * below(20);
      case 1: return sign * bits(1 + below(8));
      default: {
        const unsigned power = one_in(2) ? pick({7, 8, 15, 16, 31, 31, 32, 63}) : below(64);
        return sign * ((std::uint64_t{1} << power) + below(3) - 1);
      }
    }
  }

  /// SplitMix64's mixing function.
  static std::uint64_t scramble(std::uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
    return value ^ (value >> 31);
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  Bytes bytes_;
  std::uint64_t state_;
};

}  // namespace lamella::fuzz
