// The kernels that work on fixed-width values.
#include <algorithm>
#include <array>
#include <limits>

#include "base/int128.h"
#include "kernels/bitmap.h"
#include "kernels/compact.h"
#include "kernels/compare.h"
#include "kernels/dictionary.h"
#include "kernels/harness.h"
#include "kernels/past_cache.h"
#include "kernels/reshape.h"
#include "kernels/unpack_bits.h"

namespace lamella::kernels {
namespace {

constexpr std::array<std::size_t, 8> kWidths = {1, 2, 3, 4, 8, 12, 16, 32};

/// Padding that leaves values at any alignment half of the time, and is otherwise exact.
std::size_t odd_padding() { return kPadding + (random_up_to(1) * random_up_to(15)); }

void append_value(ByteVector& to, const ByteVector& values, std::size_t index, std::size_t width) {
  to.insert(to.end(), &values[index * width], &values[index * width] + width);
}

std::vector<std::uint32_t> random_codes(std::size_t count, std::size_t entry_count) {
  std::vector<std::uint32_t> codes(count);
  for (auto& code : codes) {
    code = random_up_to(9) == 0 ? entry_count - 1 : random_up_to(entry_count - 1);
  }
  return codes;
}

template <class T>
void check_unpack(std::size_t count) {
  for (unsigned width = 0; width <= 8 * sizeof(T); ++width) {
    const Fenced in(divide_up(count * width, 8), kPadding);
    const std::uint8_t* bytes = in.data();
    std::vector<T> expected(count);
    for (std::size_t bit = 0; bit < count * width; ++bit) {
      expected[bit / width] |= static_cast<T>((bytes[bit / 8] >> (bit % 8)) & 1) << (bit % width);
    }
    const Fenced out(count * sizeof(T), kPadding);
    unpack_bits(bytes, width, count, out.data<T>());
    ASSERT_EQ(out.contents<T>(), expected) << "width " << width;
  }
}

TEST(UnpackBits, unpacks_every_width_to_8_bits) { for_each_count(check_unpack<std::uint8_t>); }
TEST(UnpackBits, unpacks_every_width_to_32_bits) { for_each_count(check_unpack<std::uint32_t>); }
TEST(UnpackBits, unpacks_every_width_to_64_bits) { for_each_count(check_unpack<std::uint64_t>); }

template <class T>
void check_max_value(std::size_t count) {
  const Fenced in = Fenced::copy_of(std::vector<T>(count, 3), kPadding);
  T* values = in.data<T>();
  EXPECT_EQ(max_value(values, count), count == 0 ? 0 : 3);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = static_cast<T>(random_word() | 4);
    ASSERT_EQ(max_value(values, count), values[i]) << "at " << i;
    values[i] = random_up_to(3);
  }
}

TEST(Dictionary, finds_the_largest_value_anywhere) {
  for_each_count(check_max_value<std::uint8_t>);
  for_each_count(check_max_value<std::uint32_t>);
}

TEST(Dictionary, gathers_entries_of_any_width) {
  for_each_count([](std::size_t count) {
    for (const std::size_t width : kWidths) {
      for (const std::size_t entry_count : {1, 4, 8, 9, 16, 17, 300}) {
        const ByteVector entries = random_bytes(entry_count * width);
        const auto codes = random_codes(count, entry_count);
        ByteVector expected;
        for (const std::uint32_t code : codes) append_value(expected, entries, code, width);
        const Fenced out(count * width, odd_padding());
        gather(Fenced::copy_of(entries, odd_padding()).data(), entry_count, width,
               Fenced::copy_of(codes, kPadding).data<std::uint32_t>(), count, out.data());
        ASSERT_EQ(out.contents(), expected) << entry_count << " entries of width " << width;
      }
    }
  });
}

TEST(PastCache, gathers_and_copies_to_any_alignment) {
  for_each_count([](std::size_t count) {
    const PastCacheScope scope;
    for (const std::size_t width : kWidths) {
      for (const std::size_t entry_count : {1, 8, 16, 300}) {
        const ByteVector entries = random_bytes(entry_count * width);
        const auto codes = random_codes(count, entry_count);
        ByteVector expected;
        for (const std::uint32_t code : codes) append_value(expected, entries, code, width);
        const Fenced gathered(count * width, odd_padding() + (width * random_up_to(16)));
        gather_past_cache(Fenced::copy_of(entries, odd_padding()).data(), entry_count, width,
                          Fenced::copy_of(codes, kPadding).data<std::uint32_t>(), count,
                          gathered.data());
        ASSERT_EQ(gathered.contents(), expected) << entry_count << " entries of width " << width;
        const Fenced copied(expected.size(), random_up_to(1) * random_up_to(63));
        copy_past_cache(Fenced::copy_of(expected, 0).data(), expected.size(), copied.data());
        ASSERT_EQ(copied.contents(), expected);
      }
    }
  });
}

TEST(Dictionary, gathers_verdicts_from_tables_of_any_size) {
  for_each_count([](std::size_t count) {
    for (const std::size_t entry_count :
         {1, 64, 65, 128, 129, 256, 257, 512, 513, 1024, 1025, 70'000}) {
      const Fenced verdicts = Fenced::bitmap(entry_count);
      verdicts.words()[(entry_count - 1) / 64] &= low_bits(((entry_count - 1) % 64) + 1);
      const auto codes = random_codes(count, entry_count);
      Bits expected;
      for (const std::uint32_t code : codes) expected.push_back(get_bit(verdicts.words(), code));
      const Fenced out = Fenced::bitmap(count);
      gather_bits(verdicts.words(), entry_count,
                  Fenced::copy_of(codes, kPadding).data<std::uint32_t>(), count, out.words());
      ASSERT_TRUE(out.holds(expected)) << entry_count << " entries";
    }
  });
}

/// Values and bounds come from one small pool, so that many values lie on or beside a bound.
template <class T>
void check_in_range(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  const auto some = static_cast<T>(random_word() | 1);
  const std::vector<T> pool = {Limits::min(),
                               Limits::max(),
                               0,
                               1,
                               static_cast<T>(-1),
                               some,
                               static_cast<T>(some - 1),
                               static_cast<T>(random_word())};
  const auto draw = [&] { return pool[random_up_to(pool.size() - 1)]; };
  const auto [low, high] = std::minmax({draw(), draw()});
  std::vector<T> values;
  Bits expected;
  for (std::size_t i = 0; i < count; ++i) {
    values.push_back(draw());
    expected.push_back(low <= values[i] && values[i] <= high);
  }
  const Fenced in = Fenced::copy_of(values, odd_padding());
  const Fenced out = Fenced::bitmap(count);
  in_range(in.data(), sizeof(T), count, low, high, out.words());
  EXPECT_TRUE(out.holds(expected)) << "width " << sizeof(T);
  if (low == Limits::min() && high == Limits::max()) return;
  // A range that wraps around is the complement.
  in_range(in.data(), sizeof(T), count, static_cast<std::uint64_t>(high) + 1,
           static_cast<std::uint64_t>(low) - 1, out.words());
  expected.flip();
  EXPECT_TRUE(out.holds(expected)) << "wrapped, width " << sizeof(T);
}

TEST(Compare, tests_signed_and_unsigned_integers) {
  for (auto* check :
       {check_in_range<std::int8_t>, check_in_range<std::uint8_t>, check_in_range<std::int16_t>,
        check_in_range<std::uint16_t>, check_in_range<std::int32_t>, check_in_range<std::uint32_t>,
        check_in_range<std::int64_t>, check_in_range<std::uint64_t>}) {
    for_each_count(check, 4);
  }
}

void check_in_clamped_range(std::size_t count) {
  const auto some = static_cast<std::int64_t>(random_word());
  const std::vector<std::int64_t> ends = {INT64_MIN, INT64_MIN + 1, -1,       0,
                                          some,      INT64_MAX - 1, INT64_MAX};
  const auto draw = [&] { return ends[random_up_to(ends.size() - 1)]; };
  const auto [low, high] = std::minmax({draw(), draw()});
  std::vector<Int128> values;
  Bits expected;
  for (std::size_t i = 0; i < count; ++i) {
    const Int128 beyond = random_up_to(1) == 0 ? 0 : Int128{draw() / 2} * (Int128{1} << 64);
    values.push_back(beyond + draw() + static_cast<Int128>(random_up_to(2)) - 1);
    const Int128 clamped = std::clamp<Int128>(values[i], INT64_MIN, INT64_MAX);
    expected.push_back(low <= clamped && clamped <= high);
  }
  const Fenced in = Fenced::copy_of(values, odd_padding());
  const Fenced out = Fenced::bitmap(count);
  in_clamped_range(in.data(), count, low, high, out.words());
  EXPECT_TRUE(out.holds(expected));
}

TEST(Compare, clamps_wide_integers_to_a_word) { for_each_count(check_in_clamped_range, 4); }

template <class T, auto kKernel>
void check_float_range(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> pool = {-Limits::infinity(),
                               -1.5,
                               -0.0,
                               0.0,
                               Limits::denorm_min(),
                               2.5,
                               Limits::infinity(),
                               Limits::quiet_NaN(),
                               -Limits::quiet_NaN()};
  const auto draw = [&] { return pool[random_up_to(pool.size() - 1)]; };
  const T low = draw();
  const T high = draw();
  std::vector<T> values;
  Bits expected;
  for (std::size_t i = 0; i < count; ++i) {
    values.push_back(draw());
    expected.push_back(low <= values[i] && values[i] <= high);
  }
  const Fenced out = Fenced::bitmap(count);
  kKernel(Fenced::copy_of(values, odd_padding()).data(), count, low, high, out.words());
  EXPECT_TRUE(out.holds(expected)) << low << " to " << high;
}

TEST(Compare, tests_floats_with_nans_and_signed_zeros) {
  for_each_count(check_float_range<float, in_float_range>, 10);
  for_each_count(check_float_range<double, in_double_range>, 10);
}

void check_compact_and_spread(std::size_t count) {
  const Bits mask = random_bits(count);
  const Fenced bitmap = Fenced::bitmap(mask);
  for (const std::size_t width : kWidths) {
    ByteVector values = random_bytes(count * width);
    const Fenced in = Fenced::copy_of(values, odd_padding());
    ByteVector kept;
    for (std::size_t i = 0; i < count; ++i) {
      if (mask[i]) {
        append_value(kept, values, i, width);
      } else {
        std::memset(&values[i * width], 0, width);
      }
    }
    const Fenced compacted(kept.size(), odd_padding());
    EXPECT_EQ(compact(in.data(), width, bitmap.words(), count, compacted.data()), count_set(mask));
    ASSERT_EQ(compacted.contents(), kept) << "width " << width;
    const Fenced out(values.size(), odd_padding());
    spread(Fenced::copy_of(kept, odd_padding()).data(), width, bitmap.words(), count, out.data());
    ASSERT_EQ(out.contents(), values) << "width " << width;
  }
}

TEST(Compact, keeps_and_spreads_values_at_every_density) {
  for_each_count(check_compact_and_spread, 12);
}

TEST(Reshape, interleaves_streams) {
  for_each_count([](std::size_t count) {
    for (const std::size_t width : kWidths) {
      const std::size_t stride = count + random_up_to(40);
      const ByteVector streams = random_bytes(((width - 1) * stride) + count);
      ByteVector expected(count * width);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        expected[i] = streams[(i % width * stride) + (i / width)];
      }
      const Fenced out(expected.size(), odd_padding());
      interleave_streams(Fenced::copy_of(streams, kPadding).data(), stride, width, count,
                         out.data());
      ASSERT_EQ(out.contents(), expected) << "width " << width;
    }
  });
}

TEST(Reshape, widens_big_endian_integers_with_their_sign) {
  for_each_count([](std::size_t count) {
    for (const std::size_t out_width : {4, 8, 16, 32}) {
      for (std::size_t in_width = 1; in_width <= out_width; ++in_width) {
        const Fenced in(count * in_width, kPadding);
        ByteVector expected(count * out_width);
        for (std::size_t i = 0; i < count; ++i) {
          const std::uint8_t* value = in.data() + (i * in_width);
          std::memset(&expected[i * out_width], value[0] < 0x80 ? 0 : 0xFF, out_width);
          std::reverse_copy(value, value + in_width, &expected[i * out_width]);
        }
        const Fenced out(expected.size(), odd_padding());
        widen_big_endian(in.data(), in_width, count, out_width, out.data());
        ASSERT_EQ(out.contents(), expected) << in_width << " to " << out_width << " bytes";
      }
    }
  });
}

template <class T>
void check_prefix_sum(std::size_t count) {
  const Fenced values(count * sizeof(T), 0);
  const auto step = static_cast<T>(random_word());
  const auto start = static_cast<T>(random_word());
  std::vector<T> expected = values.contents<T>();
  T sum = start;
  for (T& value : expected) value = sum += value + step;
  EXPECT_EQ(prefix_sum(values.data<T>(), count, step, start), sum);
  EXPECT_EQ(values.contents<T>(), expected);
}

TEST(Reshape, sums_prefixes_and_wraps) {
  for_each_count(check_prefix_sum<std::uint32_t>, 2);
  for_each_count(check_prefix_sum<std::uint64_t>, 2);
}

}  // namespace
}  // namespace lamella::kernels
