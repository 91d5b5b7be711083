#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

void pack_bits(const std::uint32_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  const Vector odd_shifts = _mm256_set1_epi64x(std::int64_t{width} << 32);
  const Vector pair_shifts = _mm256_setr_epi64x(0, 2 * width, 0, 2 * width);
  const Vector up = _mm256_set1_epi64x(4 * width);
  const Vector down = _mm256_set1_epi64x(64 - (4 * width));
  for (std::size_t i = 0; i < count; i += 8, out += width) {
    // Neighbours close up: values into pairs, pairs into a four in each lane, fours into eight.
    const Vector values = _mm256_sllv_epi32(load(in + i), odd_shifts);
    const Vector evens = _mm256_blend_epi32(values, _mm256_setzero_si256(), 0b1010'1010);
    const Vector pairs = _mm256_sllv_epi64(evens | _mm256_srli_epi64(values, 32), pair_shifts);
    const Vector fours = pairs | _mm256_bsrli_epi128(pairs, 8);
    const Vector second = _mm256_permute4x64_epi64(fours, 2);
    const Vector low = fours | _mm256_sllv_epi64(second, up);
    const Vector eight = _mm256_unpacklo_epi64(low, _mm256_srlv_epi64(second, down));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_castsi256_si128(eight));
  }
}

}  // namespace

void add_pack_kernels(VectorKernels& table) { table.pack_bits_32 = pack_bits; }

}  // namespace lamella::kernels::avx2
