#include <type_traits>

#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// One vector's running extremes. Floats are compared and blended, since FMINNM and FMAXNM would
/// let a signalling NaN through.
template <class T>
struct Chain {
  Lanes<T> min;
  Lanes<T> max;

  void cover(Lanes<T> low, Lanes<T> high) {
    min = low < min ? low : min;
    max = high > max ? high : max;
  }
};

template <class T>
std::size_t min_max(const T* values, std::size_t count, Extremes<T>& extremes) {
  constexpr std::size_t kLanes = 16 / sizeof(T);
  // The compiler's own loop keeps one chain, and so waits for each comparison in turn.
  constexpr std::size_t kChains = 4;
  Chain<T> chains[kChains];
  std::ranges::fill(chains, Chain<T>{Lanes<T>{} + extremes.min, Lanes<T>{} + extremes.max});
  Lanes<std::int64_t> numbers{};
  std::size_t done = 0;
  while (count - done >= kChains * kLanes) {
    // A comparison gives -1 for each four bytes of a value that is not NaN.
    Lanes<std::int32_t> words{};
    for (Chain<T>& chain : chains) {
      const Lanes<T> next = as<T>(load(values + done));
      chain.cover(next, next);
      // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
      if constexpr (std::is_floating_point_v<T>) words += as<std::int32_t>(next == next);
      done += kLanes;
    }
    if constexpr (std::is_floating_point_v<T>) numbers = vpadalq_s32(numbers, words);
  }
  for (std::size_t i = 1; i < kChains; ++i) chains[0].cover(chains[i].min, chains[i].max);
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    extremes.min = std::min(extremes.min, T{chains[0].min[lane]});
    extremes.max = std::max(extremes.max, T{chains[0].max[lane]});
  }
  if constexpr (std::is_floating_point_v<T>) {
    extremes.nan_count += done - (-vaddvq_s64(numbers) * 4 / sizeof(T));
  }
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

}  // namespace lamella::kernels::neon
