#include "kernels/min_max.h"

#include <cmath>
#include <type_traits>

#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

auto* vector_version(const std::int32_t* /*tag*/) { return vector_kernels.min_max_int32; }
auto* vector_version(const std::uint32_t* /*tag*/) { return vector_kernels.min_max_uint32; }
auto* vector_version(const std::int64_t* /*tag*/) { return vector_kernels.min_max_int64; }
auto* vector_version(const std::uint64_t* /*tag*/) { return vector_kernels.min_max_uint64; }
auto* vector_version(const float* /*tag*/) { return vector_kernels.min_max_float; }
auto* vector_version(const double* /*tag*/) { return vector_kernels.min_max_double; }

}  // namespace

template <class T>
void min_max(const T* values, std::size_t count, Extremes<T>& extremes) {
  std::size_t done = 0;
  if (auto* fast = vector_version(values)) done = fast(values, count, extremes);
  auto [min, max, nan_count] = extremes;
  for (std::size_t i = done; i < count; ++i) {
    min = values[i] < min ? values[i] : min;
    max = values[i] > max ? values[i] : max;
    if constexpr (std::is_floating_point_v<T>) nan_count += std::isnan(values[i]) ? 1 : 0;
  }
  extremes = {min, max, nan_count};
}

template void min_max(const std::int32_t*, std::size_t, Extremes<std::int32_t>&);
template void min_max(const std::uint32_t*, std::size_t, Extremes<std::uint32_t>&);
template void min_max(const std::int64_t*, std::size_t, Extremes<std::int64_t>&);
template void min_max(const std::uint64_t*, std::size_t, Extremes<std::uint64_t>&);
template void min_max(const float*, std::size_t, Extremes<float>&);
template void min_max(const double*, std::size_t, Extremes<double>&);

}  // namespace lamella::kernels
