// Hashing, comparing and copying packed keys, with loops unrolled for the common layouts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "query/aggregate/record_layout.h"
#include "query/aggregate/text.h"

namespace lamella::internal::query::aggregate {

/// One byte of a key's hash chooses its partition, and others divide a partition that is too large.
/// The bits between those choose its slot in a table.
inline constexpr std::size_t kPartitions = 256;
inline constexpr std::array<unsigned, 3> kPartitionShifts = {56, 48, 16};
constexpr std::size_t partition_of(std::uint64_t hash, std::size_t depth) {
  return (hash >> kPartitionShifts[depth]) % kPartitions;
}
constexpr std::size_t slot_of(std::uint64_t hash, std::size_t mask) { return (hash >> 24) & mask; }

/// Each parameter is `std::size_t` or a constant.
template <class Words, class Texts>
struct KeyShape {
  Words words;
  Texts texts;

  std::uint64_t hash(const std::uint64_t* key) const {
    constexpr std::uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < words; ++i) {
      hash = (hash ^ (is_address(key, i) ? 0 : key[i])) * kOdd;
      hash ^= hash >> 32;
    }
    return hash * kOdd;
  }

  /// Returns zero if the keys are equal.
  std::uint64_t difference(const std::uint64_t* left, const std::uint64_t* right) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < words; ++i) bits |= is_address(left, i) ? 0 : left[i] ^ right[i];
    for (std::size_t i = 1; i < 2 * texts && bits == 0; i += 2) {
      if (!is_address(left, i)) continue;
      bits = Text{left[i - 1], left[i]}.view() == Text{right[i - 1], right[i]}.view() ? 0 : 1;
    }
    return bits;
  }

  void prefetch_texts(const std::uint64_t* key) const {
    for (std::size_t i = 1; i < 2 * texts; i += 2) {
      if (!is_address(key, i)) continue;
      const std::string_view text(reinterpret_cast<const char*>(key[i]), Text{key[i - 1]}.size());
      __builtin_prefetch(&text.front());
      __builtin_prefetch(&text.back());
    }
  }

  void copy(const void* from, void* to) const { std::memcpy(to, from, words * 8); }

 private:
  bool is_address(const std::uint64_t* key, std::size_t word) const {
    return word < 2 * texts && word % 2 == 1 && !Text{key[word - 1]}.is_inline();
  }
};

template <std::size_t kWords, std::size_t kTexts>
using FixedKeyShape = KeyShape<std::integral_constant<std::size_t, kWords>,
                               std::integral_constant<std::size_t, kTexts>>;

template <class Loop>
void with_key_shape(const RecordLayout& layout, Loop loop) {
  const std::size_t words = layout.words();
  const std::size_t texts = layout.text_count();
  if (words == 1) return loop(FixedKeyShape<1, 0>{});
  if (words == 2) return loop(FixedKeyShape<2, 0>{});
  if (words == 3 && texts == 0) return loop(FixedKeyShape<3, 0>{});
  if (words == 3) return loop(FixedKeyShape<3, 1>{});
  if (words == 4 && texts == 1) return loop(FixedKeyShape<4, 1>{});
  if (words == 5 && texts == 2) return loop(FixedKeyShape<5, 2>{});
  loop(KeyShape<std::size_t, std::size_t>{words, texts});
}

}  // namespace lamella::internal::query::aggregate
