#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// AVX2 converts no 64-bit integers. Each half becomes the low bits of a double's fraction instead,
/// the high half with a bias that makes it unsigned. Taking away the constants is exact, so only
/// the final sum rounds, as a conversion would.
__m256d to_doubles(Vector integers) {
  const Vector low =
      _mm256_blend_epi32(integers, _mm256_castpd_si256(_mm256_set1_pd(0x1p52)), 0xAA);
  const Vector high =
      _mm256_srli_epi64(integers, 32) ^ _mm256_castpd_si256(_mm256_set1_pd(0x1p84 + 0x1p63));
  return (_mm256_castsi256_pd(high) - (0x1p84 + 0x1p63 + 0x1p52)) + _mm256_castsi256_pd(low);
}

template <class Scale>
void scale_vectors(void* deltas, std::size_t bytes, Scale scale) {
  auto* const first = static_cast<std::uint8_t*>(deltas);
  for (std::uint8_t* at = first; at < first + bytes; at += 64) {
    store(at, scale(load(at)));
    store(at + 32, scale(load(at + 32)));
  }
}

void scale_alp_float(const AlpScale<float>& scale, std::size_t count, void* deltas) {
  const Vector frame = _mm256_set1_epi32(scale.frame);
  scale_vectors(deltas, 4 * count, [frame, up = scale.up, down = scale.down](Vector some) {
    return _mm256_castps_si256(_mm256_cvtepi32_ps(_mm256_add_epi32(some, frame)) * up * down);
  });
}

void scale_alp_double(const AlpScale<double>& scale, std::size_t count, void* deltas) {
  const Vector frame = _mm256_set1_epi64x(scale.frame);
  scale_vectors(deltas, 8 * count, [frame, up = scale.up, down = scale.down](Vector some) {
    return _mm256_castpd_si256(to_doubles(_mm256_add_epi64(some, frame)) * up * down);
  });
}

}  // namespace

void add_alp_kernels(VectorKernels& table) {
  table.scale_alp_float = scale_alp_float;
  table.scale_alp_double = scale_alp_double;
}

}  // namespace lamella::kernels::avx2
