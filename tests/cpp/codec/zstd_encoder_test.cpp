// Frames at the edges of the format, which random numbers seldom reach.
#include "codec/zstd_encoder.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "codec/codec.h"

namespace lamella {
namespace {

using internal::codec::Repeat;
using internal::codec::zstd::kMostEncodedBytes;

/// An input that is put together from literals and repeats.
class RepeatingInput {
 public:
  void add(Bytes literals, std::uint32_t length, std::uint32_t distance) {
    bytes_.append(literals);
    const auto begin = static_cast<std::uint32_t>(bytes_.size());
    repeats_.push_back({begin, begin + length, distance});
    std::uint8_t* to = bytes_.extend(length);
    for (const std::uint8_t* const end = to + length; to < end; ++to) *to = *(to - distance);
  }

  /// Returns the size of the frame, or SIZE_MAX unless libzstd and lamella both restore the input.
  std::size_t checked_frame_size() const {
    MutableBuffer frame;
    internal::codec::zstd::encode_frame(bytes_.bytes(), repeats_, frame);
    std::string found(bytes_.size(), '\0');
    if (ZSTD_decompress(found.data(), found.size(), frame.data(), frame.size()) != found.size() ||
        found != as_text(bytes_.bytes())) {
      return SIZE_MAX;
    }
    MutableBuffer own(found.size());
    decompress(internal::codec::Codec::Zstd, frame.bytes(), {own.data(), own.size()});
    return found == as_text(own.bytes()) ? frame.size() : SIZE_MAX;
  }

 private:
  MutableBuffer bytes_;
  std::vector<Repeat> repeats_;
};

std::vector<std::uint8_t> noisy_literals(std::size_t count) {
  std::vector<std::uint8_t> bytes(count);
  std::ranges::generate(bytes, std::mt19937(count));
  return bytes;
}

TEST(ZstdEncoder, codes_lengths_and_distances_on_both_sides_of_each_symbol) {
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t number = 1; number < 140; ++number) numbers.push_back(number);
  for (std::uint32_t power = 256; power <= 65536; power *= 2) {
    for (const int step : {-4, -3, -1, 0, 2, 3}) numbers.push_back(power + step);
  }
  const std::vector<std::uint8_t> literals = noisy_literals(numbers.back());
  for (const std::uint32_t number : numbers) {
    RepeatingInput far_copy;
    far_copy.add({literals.data(), number}, 500, std::min(number, 65536U));
    far_copy.add({literals.data(), 1}, 3, 2);
    EXPECT_LT(far_copy.checked_frame_size(), number + 60) << number;
    RepeatingInput long_copy;
    long_copy.add({literals.data(), 1}, std::max(number, 3U), 1);
    long_copy.add({literals.data(), 8}, 500, 8);
    EXPECT_LT(long_copy.checked_frame_size(), 70) << number;
  }
}

TEST(ZstdEncoder, counts_sequences_in_one_to_three_bytes) {
  const std::vector<std::uint8_t> literals = noisy_literals(kMostEncodedBytes / 4);
  for (const std::size_t count : {20, 127, 128, 255, 256, 0x7EFF, 0x7F00, 0x8000}) {
    RepeatingInput input;
    for (std::size_t i = 0; i < count; ++i) input.add({&literals[i], 1}, 3, 1);
    EXPECT_LT(input.checked_frame_size(), count + 30) << count;
  }
}

/// Counts that grow as Fibonacci's numbers do make the deepest tree, and equal ones the flattest.
TEST(ZstdEncoder, gives_huffman_codes_to_alphabets_of_any_size_and_skew) {
  for (const unsigned first : {0, 1, 100}) {
    for (const unsigned count : {2, 3, 22, 64, 128, 129, 130, 156, 256}) {
      for (const bool is_skewed : {false, true}) {
        if (first + count > 256 || (count > 128 && !is_skewed)) continue;
        std::vector<std::uint8_t> literals;
        for (unsigned i = 0, last = 1, times = 1; i < count; ++i) {
          literals.insert(literals.end(), is_skewed && i < 22 ? times : 100, first + i);
          if (i < 22) times = std::exchange(last, last + times);
        }
        literals.resize(std::max<std::size_t>(literals.size(), 2001), first);
        RepeatingInput input;
        input.add(literals, 3, 1);
        EXPECT_LT(input.checked_frame_size(), literals.size() * 15 / 16)
            << first << ' ' << count << ' ' << is_skewed;
      }
    }
  }
}

TEST(ZstdEncoder, stores_a_block_that_would_grow) {
  RepeatingInput input;
  input.add(noisy_literals(kMostEncodedBytes - 3), 3, 1);
  EXPECT_EQ(input.checked_frame_size(), kMostEncodedBytes + 12);
}

}  // namespace
}  // namespace lamella
