#include "kernels/alp.h"

#include "base/bytes.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

/// NEON converts integers of both widths, so compilers vectorize this loop for it.
template <class T>
void scale_each(const AlpScale<T> scale, std::size_t count, void* deltas) {
  using Scale = AlpScale<T>;
  auto* const bytes = static_cast<std::uint8_t*>(deltas);
  for (std::size_t i = 0; i < count; ++i) {
    const auto delta = load<typename Scale::Delta>(bytes + (i * sizeof(T)));
    store(bytes + (i * sizeof(T)),
          scale.value_of(static_cast<typename Scale::Integer>(scale.frame + delta)));
  }
}

}  // namespace

void scale_alp(const AlpScale<float>& scale, std::size_t count, void* deltas) {
  if (auto* fast = vector_kernels.scale_alp_float) return fast(scale, count, deltas);
  scale_each(scale, count, deltas);
}

void scale_alp(const AlpScale<double>& scale, std::size_t count, void* deltas) {
  if (auto* fast = vector_kernels.scale_alp_double) return fast(scale, count, deltas);
  scale_each(scale, count, deltas);
}

}  // namespace lamella::kernels
