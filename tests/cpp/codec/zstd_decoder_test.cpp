// Our Zstandard decoder against the library's.
#include "codec/zstd_decoder.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include "base/buffer.h"
#include "codec/codec.h"
#include "kernels/vector_kernels.h"

namespace lamella {

using namespace internal::codec;

namespace {

class ZstdDecoder : public testing::Test {
 protected:
  void SetUp() override {
    if (kernels::vector_kernels.run_sequences == nullptr) GTEST_SKIP() << "this CPU has no kernels";
  }

  std::size_t one_of(std::initializer_list<std::size_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Literals and copies with a character of their own: short or long, near or far, repeated or
  /// not.
  std::string random_data(std::size_t size) {
    const std::size_t letters = one_of({1, 2, 5, 40, 256});
    const std::size_t longest_literal = one_of({2, 5, 20, 300, 3000});
    const std::size_t longest_copy = one_of({4, 12, 40, 300, 3000});
    const std::size_t reach = one_of({4, 20, 40, 5000, 1 << 20});
    std::array<std::size_t, 3> distances = {1, 8, 24};
    std::string data = "x";
    while (data.size() < size) {
      for (std::size_t left = random_() % longest_literal; left > 0; --left) {
        data += static_cast<char>(std::min(random_() % letters, random_() % letters));
      }
      std::size_t& distance = distances[random_() % distances.size()];
      distance = one_of({distance, distance, distance - 1, random_() % reach});
      distance = std::clamp<std::size_t>(distance, 1, data.size());
      for (std::size_t left = random_() % longest_copy; left > 0; --left) {
        data += data[data.size() - distance];
      }
    }
    data.resize(size);
    return data;
  }

  /// In blocks of any size, so that some reuse the tables of the last.
  std::string compressed(const std::string& data, int level, bool has_checksum = false) {
    ZSTD_CCtx_reset(compressor_.get(), ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, has_checksum ? 1 : 0);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_contentSizeFlag, one_of({0, 1}));
    ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), data.size());
    std::string stream((2 * data.size()) + 1024, '\0');
    ZSTD_outBuffer to{stream.data(), stream.size(), 0};
    const std::size_t block = one_of({300, 5000, data.size(), data.size()});
    for (ZSTD_inBuffer from{data.data(), 0, 0}; from.pos < data.size();) {
      from.size = std::min(from.pos + block, data.size());
      const auto directive = from.size == data.size() ? ZSTD_e_end : ZSTD_e_flush;
      EXPECT_EQ(ZSTD_compressStream2(compressor_.get(), &to, &from, directive), 0U);
    }
    return stream.substr(0, to.pos);
  }

  /// Fails the test if the decoder writes beyond the padding.
  static std::optional<std::string> decoded(const std::string& stream, std::size_t size,
                                            std::size_t wanted = SIZE_MAX) {
    wanted = std::min(wanted, size);
    std::string out(size + kPadding + 256, '#');
    const std::optional<std::size_t> produced =
        zstd::decode_front(Buffer::copy_of(bytes_of(stream)).bytes(),
                           {reinterpret_cast<std::uint8_t*>(out.data()), size}, wanted);
    EXPECT_EQ(out.substr(size + kPadding), std::string(256, '#'));
    if (!produced) return std::nullopt;
    EXPECT_GE(*produced, wanted);
    EXPECT_LE(*produced, size);
    return out.substr(0, *produced);
  }

  /// Flips more and more bits. Whatever is then decoded must be what the library decodes.
  void check_damaged(std::string stream, std::size_t size) {
    for (int damage = 0; damage < 4; ++damage) {
      stream[random_() % stream.size()] ^= static_cast<char>(1 << (random_() % 8));
      const std::optional<std::string> ours = decoded(stream, size);
      if (!ours) continue;
      std::string theirs(size, '\0');
      ASSERT_EQ(ZSTD_decompress(theirs.data(), size, stream.data(), stream.size()), size);
      ASSERT_TRUE(ours == theirs);
    }
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> compressor_{ZSTD_createCCtx(),
                                                                      ZSTD_freeCCtx};
};

TEST_F(ZstdDecoder, restores_what_the_library_compressed_and_agrees_with_it_on_damage) {
  for (int round = 0; round < 600; ++round) {
    const std::string data = random_data(1 + (random_() % one_of({50, 2000, 20'000, 20'000})));
    const std::string stream = compressed(data, static_cast<int>(one_of({0, 4, 6, 8, 12, 22})) - 3);
    ASSERT_EQ(decoded(stream, data.size()), data) << "round " << round;
    ASSERT_TRUE(
        data.starts_with(decoded(stream, data.size(), random_() % data.size()).value_or("?")));
    ASSERT_FALSE(decoded(stream, data.size() + 1));
    ASSERT_FALSE(decoded(stream, data.size() - 1));
    ASSERT_FALSE(decoded(stream + "x", data.size()));
    ASSERT_FALSE(decoded(stream.substr(0, random_() % stream.size()), data.size()));
    ASSERT_NO_FATAL_FAILURE(check_damaged(stream, data.size())) << "round " << round;
  }
}

/// A reader that starts in the middle of a stream falls into step at once, late or never, according
/// to the lengths of the codes. The halves differ in their counts where the bytes change character.
TEST_F(ZstdDecoder, restores_literals_whatever_the_lengths_of_their_codes) {
  for (int round = 0; round < 150; ++round) {
    const std::size_t letters = one_of({32, 64, 65, 127, 128, 129, 200});
    const std::size_t skew = one_of({0, 0, 2, 50});
    const std::size_t stretch = one_of({1, 1000, 3000, 20'000});
    std::string data(one_of({5990, 6000, 9000, 40'000}) + (random_() % 8), '\0');
    for (std::size_t i = 0; i < data.size(); ++i) {
      const bool is_common = skew > 0 && i / stretch % 2 == 0 && random_() % skew != 0;
      data[i] = static_cast<char>(random_() % (is_common ? 12 : letters));
    }
    const std::string stream = compressed(data, 1);
    ASSERT_TRUE(decoded(stream, data.size()) == data) << "round " << round;
    ASSERT_NO_FATAL_FAILURE(check_damaged(stream, data.size())) << "round " << round;
  }
}

/// The codes are 000, 001, 01, 10 and 11, and the streams hold only 01. A reader that starts an odd
/// number of bits into one takes those for 10, up to its end.
TEST_F(ZstdDecoder, restores_literals_that_a_second_reader_never_falls_into_step_with) {
  for (std::size_t codes = 2000; codes < 2024; codes += 4) {
    std::string frame;
    const auto add = [&](std::uint64_t number, std::size_t size) {
      frame.append(reinterpret_cast<const char*>(&number), size);
    };
    const std::string stream = std::string(codes / 4, '\x55') + '\x01';
    const std::size_t stored = 3 + 6 + (4 * stream.size());
    add(0x50'00'FD2FB528, 6);                            // a frame with a window of 1 MiB
    add(0b101 | ((4 + stored + 1) << 3), 3);             // its only block, which is compressed
    add(0b1010 | (4 * codes << 4) | (stored << 18), 4);  // literals in four streams
    add(0x22'11'83, 3);                                  // the weights 1, 1, 2 and 2
    add(stream.size() * 0x1'0001'0001, 6);
    for (int i = 0; i < 4; ++i) frame += stream;
    add(0, 1);  // no sequences

    std::string theirs(4 * codes, '\0');
    ASSERT_EQ(ZSTD_decompress(theirs.data(), theirs.size(), frame.data(), frame.size()), 4 * codes);
    ASSERT_TRUE(theirs == std::string(4 * codes, '\x02'));
    ASSERT_TRUE(decoded(frame, theirs.size()) == theirs) << codes << " codes";
  }
}

/// Numbers copy from recent distances, and evenly spaced ones take almost no bits for that.
TEST_F(ZstdDecoder, restores_columns_of_numbers) {
  for (int round = 0; round < 100; ++round) {
    const std::size_t width = one_of({3, 4, 7, 8, 8});
    const std::size_t spread = one_of({1, 3, 50, 1'000'000});
    const bool is_sorted = round % 2 == 0;
    std::string data;
    for (std::uint64_t value = 0; data.size() < 20'000;) {
      value = (is_sorted ? value + 1 : 0) + (random_() % spread);
      data.append(reinterpret_cast<const char*>(&value), width);
    }
    const std::string stream = compressed(data, static_cast<int>(one_of({1, 3, 7, 16})));
    ASSERT_TRUE(decoded(stream, data.size()) == data) << "round " << round;
    ASSERT_NO_FATAL_FAILURE(check_damaged(stream, data.size())) << "round " << round;
  }
}

TEST_F(ZstdDecoder, restores_frames_of_many_blocks_with_the_longest_lengths) {
  for (int round = 0; round < 8; ++round) {
    std::string noise(70'000, '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random_()); });
    const std::string data =
        noise + noise + random_data(150'000) + std::string(300'000, 'z') + noise;
    const std::string stream = compressed(data, static_cast<int>(one_of({1, 3, 7})));
    ASSERT_TRUE(decoded(stream, data.size()) == data) << "round " << round;
  }
}

TEST_F(ZstdDecoder, stops_within_a_block) {
  std::string data;
  while (data.size() < 100'000) data += std::to_string(random_() % 3000) + " and ";
  MutableBuffer stream;
  compress(Codec::Zstd, 1, bytes_of(data), {}, stream);
  MutableBuffer out(data.size());
  const std::size_t produced =
      decompress_front(Codec::Zstd, stream.bytes(), {out.data(), out.size()}, 10'000);
  EXPECT_GE(produced, 10'000U);
  EXPECT_LT(produced, 20'000U);
  EXPECT_TRUE(data.starts_with(as_text(out.bytes().first(produced))));
}

TEST_F(ZstdDecoder, leaves_checksums_and_further_frames_to_the_library) {
  const std::string data = random_data(5000);
  for (const std::string& stream :
       {compressed(data, 1, true),
        compressed(data.substr(0, 2000), 1) + compressed(data.substr(2000), 1)}) {
    EXPECT_FALSE(decoded(stream, data.size()));
    MutableBuffer out(data.size());
    decompress(Codec::Zstd, Buffer::copy_of(bytes_of(stream)).bytes(), {out.data(), out.size()});
    EXPECT_EQ(as_text(out.bytes()), data);
  }
}

}  // namespace
}  // namespace lamella
