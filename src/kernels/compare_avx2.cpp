#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// Packs the `kCount` vectors of verdicts from `first` on into one. A verdict is all ones or all
/// zeros, so the same instruction halves verdicts of any width.
template <std::size_t kCount, class VerdictsAt>
Vector pack_verdicts(VerdictsAt verdicts_at, std::size_t first = 0) {
  if constexpr (kCount == 1) {
    return verdicts_at(first);
  } else {
    return _mm256_packs_epi16(pack_verdicts<kCount / 2>(verdicts_at, first),
                              pack_verdicts<kCount / 2>(verdicts_at, first + (kCount / 2)));
  }
}

/// Fills a bitmap with `test`, or its negation, which takes a vector of T and gives verdicts.
template <class T, bool kNegate, class Test>
void compare(const std::uint8_t* values, std::size_t count, std::uint64_t* out, Test test) {
  using Values [[gnu::vector_size(32)]] = T;
  fill_bitmap<sizeof(T)>(values, count, out, [=](auto vector_at) {
    const Vector verdicts = pack_verdicts<sizeof(T)>([&](std::size_t i) {
      return reinterpret_cast<Vector>(test(reinterpret_cast<Values>(vector_at(i))));
    });
    return top_bits(order_packed<sizeof(T)>(verdicts)) ^ (kNegate ? low_bits(32) : 0);
  });
}

/// AVX2 has only a signed `>`. Flipping the top bits of both sides makes that unsigned, and one
/// addition both flips the bit and subtracts `low`.
template <class Unsigned, class Signed>
void in_range(const std::uint8_t* values, std::size_t count, std::uint64_t low, std::uint64_t high,
              std::uint64_t* out) {
  using SignedValues [[gnu::vector_size(32)]] = Signed;
  constexpr std::uint64_t kTopBit = std::uint64_t{1} << ((8 * sizeof(Signed)) - 1);
  const auto bias = static_cast<Unsigned>(kTopBit - low);
  const auto limit = static_cast<Signed>(high + bias);
  compare<Unsigned, true>(values, count, out, [=](auto vector) {
    return reinterpret_cast<SignedValues>(vector + bias) > limit;
  });
}

/// Clamps the values of two vectors to 64 bits. They come out in the order 0, 2, 1, 3.
Vector clamp_four(Vector first, Vector second) {
  const Vector low = _mm256_unpacklo_epi64(first, second);
  const Vector high = _mm256_unpackhi_epi64(first, second);
  const Vector fits = _mm256_cmpeq_epi64(high, _mm256_cmpgt_epi64(zeros(), low));
  const Vector nearest =
      _mm256_add_epi64(_mm256_srli_epi64(high, 63), _mm256_set1_epi64x(INT64_MAX));
  return _mm256_blendv_epi8(nearest, low, fits);
}

/// Compares as `in_range` does. After packing, the even values' verdicts are in the low lane and
/// the odd ones' in the high lane.
void in_clamped_range(const std::uint8_t* values, std::size_t count, std::uint64_t low,
                      std::uint64_t high, std::uint64_t* out) {
  const std::uint64_t shift = (std::uint64_t{1} << 63) - low;
  const Vector bias = _mm256_set1_epi64x(shift);
  const Vector limit = _mm256_set1_epi64x(high + shift);
  fill_bitmap<16>(values, count, out, [=](auto vector_at) {
    const Vector outside = pack_verdicts<8>([&](std::size_t i) {
      const Vector four = clamp_four(vector_at(2 * i), vector_at((2 * i) + 1));
      return _mm256_cmpgt_epi64(_mm256_add_epi64(four, bias), limit);
    });
    const Vector halves = _mm256_permute4x64_epi64(outside, 0b11'01'10'00);
    const __m128i weave = _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    return top_bits(_mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(weave))) ^ low_bits(32);
  });
}

template <class T>
void in_float_range(const std::uint8_t* values, std::size_t count, T low, T high,
                    std::uint64_t* out) {
  compare<T, false>(values, count, out,
                    [=](auto vector) { return (low <= vector) & (vector <= high); });
}

}  // namespace

void add_compare_kernels(VectorKernels& table) {
  table.in_range.of_1 = in_range<std::uint8_t, std::int8_t>;
  table.in_range.of_2 = in_range<std::uint16_t, std::int16_t>;
  table.in_range.of_4 = in_range<std::uint32_t, std::int32_t>;
  table.in_range.of_8 = in_range<std::uint64_t, std::int64_t>;
  table.in_range.of_16 = in_clamped_range;
  table.in_float_range = in_float_range<float>;
  table.in_double_range = in_float_range<double>;
}

}  // namespace lamella::kernels::avx2
