// One harness takes every encoder through its decoder.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "arrow/string_view.h"
#include "encoding/dictionary_encoder.h"
#include "encoding/value_decoder.h"

namespace lamella {

using namespace internal::encoding;

namespace {

using Values = std::vector<std::string>;

struct Column {
  internal::format::PhysicalType type;
  std::size_t width;
};

constexpr auto kColumns =
    std::to_array<Column>({{internal::format::PhysicalType::Boolean, 1},
                           {internal::format::PhysicalType::Int32, 4},
                           {internal::format::PhysicalType::Int64, 8},
                           {internal::format::PhysicalType::Double, 8},
                           {internal::format::PhysicalType::ByteArray, 0},
                           {internal::format::PhysicalType::FixedLenByteArray, 3},
                           {internal::format::PhysicalType::FixedLenByteArray, 13},
                           {internal::format::PhysicalType::FixedLenByteArray, 70}});
constexpr auto kCounts = std::to_array<std::size_t>({0, 1, 2, 7, 8, 9, 33, 128, 129, 130, 3000});

/// Runs of any length, of values that differ from the last in a byte or in many. Bytes are mostly
/// extremes, so that deltas wrap and values differ only by trailing zeros.
Values random_values(Column column, std::size_t count, std::mt19937& random) {
  const std::size_t longest_run = std::array{1, 12, 200}[random() % 3];
  const std::size_t longest_value = std::array{8, 30, 100}[random() % 3];
  const std::size_t changes = std::array{1, 20}[random() % 2];
  Values values;
  for (std::string value; values.size() < count;) {
    value.resize(column.width != 0 ? column.width : random() % longest_value);
    for (std::size_t i = 0; i < changes && !value.empty(); ++i) {
      value[random() % value.size()] = "\x00\x00\x01\x7f\x80\xff"[random() % 6];
    }
    if (column.type == internal::format::PhysicalType::Boolean) value[0] &= 1;
    values.insert(values.end(), 1 + (random() % longest_run), value);
  }
  values.resize(count);
  return values;
}

/// Puts the values in parts of any size, and takes the page.
Buffer encode(ValueEncoder& encoder, Column column, const Values& values, std::mt19937& random) {
  for (std::size_t at = 0; at < values.size();) {
    PhysicalValues part(column.width);
    for (std::size_t left = random() % 300; left > 0 && at < values.size(); --left) {
      part.append(bytes_of(values[at++]));
    }
    encoder.put(part);
  }
  EncodedBytes page;
  encoder.write(page);
  encoder.clear();
  return std::move(page.bytes).freeze();
}

Values decode(internal::format::Encoding encoding, Column column, const Buffer& page,
              std::size_t count) {
  const std::size_t width = column.width != 0 ? column.width : sizeof(StringView);
  const auto decoder = make_value_decoder(encoding, column.type, width, page);
  MutableBuffer out(count * width);
  if (count != 0) decoder->read(count, out.data());
  const Buffer heap = decoder->take_heap();
  const std::uint8_t* heap_start = heap.data();
  Values values;
  for (std::size_t i = 0; i < count; ++i) {
    values.emplace_back(column.width != 0 ? as_text(out.bytes().subspan(i * width, width))
                                          : out.as<StringView>()[i].text(&heap_start));
  }
  return values;
}

TEST(Encoders, write_pages_that_decode_to_their_values) {
  using enum internal::format::Encoding;
  std::mt19937 random(1);
  for (const internal::format::Encoding encoding :
       {Plain, Rle, DeltaBinaryPacked, DeltaLengthByteArray, DeltaByteArray, ByteStreamSplit,
        Alp}) {
    for (const Column column : kColumns) {
      if (!internal::format::can_encode(encoding, column.type)) continue;
      const auto encoder = make_encoder(encoding, column.type, column.width);
      for (std::size_t round = 0; round < 5 * kCounts.size(); ++round) {
        const Values values = random_values(column, kCounts[round % kCounts.size()], random);
        const Buffer page = encode(*encoder, column, values, random);
        ASSERT_EQ(decode(encoding, column, page, values.size()), values)
            << "encoding " << static_cast<int>(encoding) << ", width " << column.width;
      }
    }
  }
}

TEST(DictionaryEncoder, stores_each_value_once_across_pages) {
  std::mt19937 random(2);
  for (const bool aligns_codes : {false, true}) {
    for (const Column column : std::span(kColumns).subspan(1)) {
      DictionaryEncoder encoder(column.width, aligns_codes);
      std::set<std::string> distinct;
      for (std::size_t round = 0; round < 5 * kCounts.size(); ++round) {
        const Values values = random_values(column, kCounts[round % kCounts.size()], random);
        const Buffer page = encode(encoder, column, values, random);
        const Values codes =
            decode(internal::format::Encoding::RleDictionary,
                   {internal::format::PhysicalType::Int32, 4}, page, values.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
          ASSERT_EQ(as_text(encoder.entries()[load<std::uint32_t>(codes[i].data())]), values[i]);
        }
        distinct.insert(values.begin(), values.end());
        ASSERT_EQ(encoder.entries().count(), distinct.size());
      }
    }
  }
}

TEST(DictionaryEncoder, writes_codes_that_read_the_same_under_a_mask) {
  std::mt19937 random(4);
  const Column column{internal::format::PhysicalType::Int32, 4};
  for (int round = 0; round < 200; ++round) {
    DictionaryEncoder encoder(column.width);
    const Buffer page = encode(encoder, column, random_values(column, 3000, random), random);
    const Values codes = decode(internal::format::Encoding::RleDictionary, column, page, 3000);
    const auto decoder =
        make_value_decoder(internal::format::Encoding::RleDictionary, column.type, 4, page);
    for (std::size_t first = 0, count = 0; first < codes.size(); first += count) {
      count = std::min<std::size_t>(1 + (random() % 1000), codes.size() - first);
      const std::size_t rarity = std::array{2, 30, 300}[random() % 3];
      std::vector<std::uint64_t> mask(divide_up(count, 64));
      std::string expected;
      for (std::size_t i = 0; i < count; ++i) {
        if (random() % rarity != 0) continue;
        mask[i / 64] |= std::uint64_t{1} << (i % 64);
        expected += codes[first + i];
      }
      MutableBuffer spare(count * 4);
      MutableBuffer out(expected.size());
      decoder->read_masked(count, mask.data(), spare.data(), out.data());
      ASSERT_EQ(as_text(out.bytes()), expected) << "round " << round;
    }
  }
}

/// Integers are found directly while they lie close together, and by hashing at other times.
template <class T>
void check_codes_of_spreading_integers(T center, std::mt19937_64& random) {
  using Unsigned = std::make_unsigned_t<T>;
  DictionaryEncoder encoder(sizeof(T));
  std::map<T, std::uint32_t> expected;
  for (const Unsigned spread : {1U, 10U, 5000U, 100U, 20'000U, 300'000U, 50U, 1U << 30, 70U}) {
    for (const std::size_t count : {3, 0, 1000, 3000}) {
      PhysicalValues values(sizeof(T));
      for (std::size_t i = 0; i < count; ++i) {
        store<Unsigned>(values.extend(1),
                        static_cast<Unsigned>(center) + (random() % spread) - (spread / 3));
      }
      const std::span<const std::uint32_t> codes = encoder.look_up(values);
      for (std::size_t i = 0; i < count; ++i) {
        const T value = values.as<T>()[i];
        ASSERT_EQ(codes[i], expected.try_emplace(value, expected.size()).first->second) << value;
        ASSERT_EQ(encoder.entries().as<T>()[codes[i]], value);
      }
    }
  }
}

TEST(DictionaryEncoder, numbers_integers_in_order_however_far_they_spread) {
  std::mt19937_64 random(3);
  for (const std::int32_t center : {0, INT32_MIN, INT32_MIN + 2000, INT32_MAX - 4000}) {
    check_codes_of_spreading_integers(center, random);
  }
  for (const std::int64_t center :
       {std::int64_t{-1}, INT64_MIN, INT64_MIN + 2000, INT64_MAX - 4000}) {
    check_codes_of_spreading_integers(center, random);
  }
}

TEST(DictionaryEncoder, tells_apart_values_whose_hashes_are_the_same) {
  // The hash multiplies the last word by the first, less a constant, so these all collide.
  PhysicalValues values(24);
  for (std::uint64_t i = 0; i < 600; ++i) {
    store(values.extend(1), std::array<std::uint64_t, 3>{0xC2B2AE3D27D4EB4F, 7, i % 200});
  }
  DictionaryEncoder encoder(24);
  const std::span<const std::uint32_t> codes = encoder.look_up(values);
  for (std::size_t i = 0; i < codes.size(); ++i) ASSERT_EQ(codes[i], i % 200);
}

TEST(RleEncoder, turns_long_repeats_into_runs_and_packs_the_rest) {
  std::vector<std::uint8_t> levels = {0, 1, 2, 3, 4, 5, 6, 7};
  levels.insert(levels.end(), 100, 5);
  levels.push_back(1);
  RleEncoder<std::uint8_t> encoder;
  encoder.put(levels, 3);
  MutableBuffer out;
  encoder.write(3, out);
  const std::vector<std::uint8_t> expected = {3, 0x88, 0xC6, 0xFA, 200, 1, 5, 3, 1, 0, 0};
  EXPECT_EQ(std::vector(out.bytes().begin(), out.bytes().end()), expected);
}

}  // namespace
}  // namespace lamella
