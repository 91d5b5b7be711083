#include <type_traits>

#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// On the compiler's vector types, whose comparisons pick the instruction for each T.
template <class T>
std::size_t min_max(const T* values, std::size_t count, Extremes<T>& extremes) {
  using Values [[gnu::vector_size(32)]] = T;
  constexpr std::size_t kLanes = 32 / sizeof(T);
  // Comparing and blending is slow enough to want several chains at once.
  constexpr std::size_t kChains = 4;
  Values min[kChains];
  Values max[kChains];
  for (std::size_t chain = 0; chain < kChains; ++chain) {
    min[chain] = Values{} + extremes.min;
    max[chain] = Values{} + extremes.max;
  }
  std::size_t nan_bytes = 0;
  std::size_t done = 0;
  while (count - done >= kChains * kLanes) {
#pragma GCC unroll 4
    for (std::size_t chain = 0; chain < kChains; ++chain, done += kLanes) {
      const auto next = reinterpret_cast<Values>(load(values + done));
      min[chain] = next < min[chain] ? next : min[chain];
      max[chain] = next > max[chain] ? next : max[chain];
      if constexpr (std::is_floating_point_v<T>) {
        // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
        nan_bytes += popcount(top_bits(reinterpret_cast<Vector>(next != next)));
      }
    }
  }
  for (std::size_t chain = 1; chain < kChains; ++chain) {
    min[0] = min[chain] < min[0] ? min[chain] : min[0];
    max[0] = max[chain] > max[0] ? max[chain] : max[0];
  }
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    extremes.min = min[0][lane] < extremes.min ? min[0][lane] : extremes.min;
    extremes.max = max[0][lane] > extremes.max ? max[0][lane] : extremes.max;
  }
  extremes.nan_count += nan_bytes / sizeof(T);
  return done;
}

}  // namespace

void add_min_max_kernels(VectorKernels& table) {
  table.min_max_int32 = min_max<std::int32_t>;
  table.min_max_uint32 = min_max<std::uint32_t>;
  table.min_max_int64 = min_max<std::int64_t>;
  table.min_max_uint64 = min_max<std::uint64_t>;
  table.min_max_float = min_max<float>;
  table.min_max_double = min_max<double>;
}

}  // namespace lamella::kernels::avx2
