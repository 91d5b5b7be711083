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
  table.in_float_range = in_float_range<float>;
  table.in_double_range = in_float_range<double>;
}

}  // namespace lamella::kernels::avx2
