#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "codec/codec.h"

namespace lamella {
namespace {

using ByteVector = std::vector<std::uint8_t>;

ByteVector noise(std::size_t size, unsigned lowest, unsigned distinct) {
  std::mt19937 random(size);
  ByteVector bytes(size);
  for (std::uint8_t& byte : bytes) byte = lowest + (random() % distinct);
  return bytes;
}

TEST(Compress, appends_a_stream_that_decompresses) {
  using enum Codec;
  const std::vector<std::size_t> breaks = {0, 1, 2000, 2000, 4000, 150'000, 900'000};
  for (const Codec codec : {Uncompressed, Snappy, Gzip, Brotli, Zstd, Lz4Raw}) {
    const int level = compression_levels(codec).value_or(CompressionLevels{}).usual;
    for (const std::size_t size : {0, 1, 4000, 300'000}) {
      for (const unsigned distinct : {1, 5, 256}) {
        const ByteVector original = noise(size, 0, distinct);
        MutableBuffer stored;
        stored.append(bytes_of("abc"));
        compress(codec, level, original, breaks, stored);
        ASSERT_EQ(as_text(stored.bytes().first(3)), "abc");
        ByteVector restored(size);
        decompress(codec, stored.bytes().subspan(3), restored);
        ASSERT_EQ(restored, original) << static_cast<int>(codec);
      }
    }
  }
}

TEST(Compress, zstd_gains_from_a_break_between_unlike_parts) {
  ByteVector bytes = noise(20'000, 0, 64);
  const ByteVector second = noise(20'001, 128, 64);
  bytes.insert(bytes.end(), second.begin(), second.end());
  MutableBuffer whole;
  MutableBuffer parted;
  compress(Codec::Zstd, 3, bytes, {}, whole);
  compress(Codec::Zstd, 3, bytes, std::vector<std::size_t>{20'000}, parted);
  EXPECT_LT(parted.size(), whole.size() * 9 / 10);
}

}  // namespace
}  // namespace lamella
