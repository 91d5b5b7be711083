// The kernels behind the encoders and statistics.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/bitmap.h"
#include "kernels/harness.h"
#include "kernels/min_max.h"
#include "kernels/pack_bits.h"

namespace lamella::kernels {
namespace {

template <class T>
void check_pack(std::size_t any_count) {
  const std::size_t count = std::min<std::size_t>(any_count, 200) / 8 * 8;
  for (unsigned width = 0; width <= 8 * sizeof(T); ++width) {
    std::vector<T> values(count);
    for (T& value : values) value = random_word() & low_bits(width);
    ByteVector expected(count / 8 * width);
    for (std::size_t bit = 0; bit < count * width; ++bit) {
      expected[bit / 8] |= ((values[bit / width] >> (bit % width)) & 1) << (bit % 8);
    }
    const Fenced in = Fenced::copy_of(values, 0);
    const Fenced out(expected.size(), kPadding);
    pack_bits(in.data<T>(), width, count, out.data());
    ASSERT_EQ(out.contents(), expected) << "width " << width;
  }
}

TEST(PackBits, packs_every_width) {
  for_each_count(check_pack<std::uint8_t>);
  for_each_count(check_pack<std::uint32_t>);
  for_each_count(check_pack<std::uint64_t>);
}

template <class T>
void check_min_max(std::size_t count) {
  const auto random_value = [] {
    const std::uint64_t bits = random_up_to(30) == 0 ? UINT64_MAX : random_word();
    return load<T>(&bits);
  };
  std::vector<T> values(count);
  std::ranges::generate(values, random_value);
  std::vector<T> numbers = {T{7}};
  std::ranges::copy_if(values, std::back_inserter(numbers), [](T x) { return !std::isnan(x); });

  const Fenced in = Fenced::copy_of(values, 0);
  Extremes<T> found{7, 7, 3};
  min_max(in.data<T>(), count, found);
  ASSERT_EQ(found.min, std::ranges::min(numbers));
  ASSERT_EQ(found.max, std::ranges::max(numbers));
  ASSERT_EQ(found.nan_count, 3 + count - (numbers.size() - 1));
}

TEST(MinMax, widens_the_extremes_and_counts_nans) {
  for_each_count(check_min_max<std::int32_t>);
  for_each_count(check_min_max<std::uint32_t>);
  for_each_count(check_min_max<std::int64_t>);
  for_each_count(check_min_max<std::uint64_t>);
  for_each_count(check_min_max<float>);
  for_each_count(check_min_max<double>);
}

}  // namespace
}  // namespace lamella::kernels
