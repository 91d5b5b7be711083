#include "codec/compress_numbers.h"

#include <gtest/gtest.h>
#include <snappy.h>
#include <zstd.h>

#include <cstring>
#include <random>
#include <string>

namespace lamella {

using namespace internal::codec;

namespace {

/// Returns numbers whose changes have a random size, skew and frequency, after a few other bytes.
MutableBuffer random_numbers(std::mt19937_64& random, std::size_t width) {
  const std::size_t size = 1024 + (random() % (random() % 4 == 0 ? 127 * 1024 : 4096));
  const unsigned bits = 1 + (random() % 64);
  const unsigned skew = 1 + (random() % bits);
  const std::uint64_t mean_run = std::uint64_t{1} << (random() % 2 * (random() % 15));
  const bool rises = random() % 2 == 0;
  MutableBuffer bytes(size);
  std::memset(bytes.data(), 1, size);
  std::uint64_t number = 0;
  for (std::size_t at = size % width; at < size; at += width) {
    if (random() % mean_run == 0) {
      number = (rises ? number : 0) + (random() >> (64 - bits) >> (random() % skew));
    }
    std::memcpy(bytes.data() + at, &number, width);
  }
  return bytes;
}

std::string by_library(Codec codec, Bytes stored, std::size_t size) {
  std::string out(size, '\0');
  if (codec == Codec::Snappy) {
    return snappy::Uncompress(as_text(stored).data(), stored.size(), &out) ? out : "";
  }
  return ZSTD_decompress(out.data(), size, stored.data(), stored.size()) == size ? out : "";
}

TEST(CompressNumbers, appends_a_stream_that_the_libraries_and_lamella_decompress) {
  constexpr unsigned kSeeds = 400;
  unsigned taken = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t width = seed % 2 == 0 ? 8 : 4;
    const MutableBuffer original = random_numbers(random, width);
    for (const Codec codec : {Codec::Zstd, Codec::Snappy}) {
      MutableBuffer out;
      out.append(bytes_of("abc"));
      if (!compress_numbers(codec, original.bytes(), width, out)) {
        ASSERT_EQ(out.size(), 3) << seed;
        continue;
      }
      ++taken;
      const Bytes stored = out.bytes().subspan(3);
      ASSERT_TRUE(by_library(codec, stored, original.size()) == as_text(original.bytes())) << seed;
      MutableBuffer restored(original.size());
      decompress(codec, stored, {restored.data(), restored.size()});
      ASSERT_TRUE(as_text(restored.bytes()) == as_text(original.bytes())) << seed;
    }
  }
  EXPECT_GT(taken, kSeeds);
}

}  // namespace
}  // namespace lamella
