// Dense masks move a vector of values at a time, by a permutation that their bits look up. Sparse
// masks move one value for each set bit, in rounds of four; the
// moves beyond a word's last set bit touch the slot after its values, to no lasting effect.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// The values that one permutation moves.
template <std::size_t kWidth>
constexpr std::size_t kStep = min(8, 32 / kWidth);

// Wider values are permuted as parts of four bytes, by indices of four bits. In the tables for
// spreading, an index's top bit asks for zeros.
template <unsigned kParts>
constexpr ByteTable<std::uint32_t> kCompactParts([](unsigned bits, unsigned i) {
  return ((select_in(bits, i / kParts) * kParts) + (i % kParts)) % 8;
});
template <unsigned kParts>
constexpr ByteTable<std::uint32_t> kSpreadParts([](unsigned bits, unsigned i) {
  return ((bits >> (i / kParts)) & 1) != 0 ? (rank_in(bits, i / kParts) * kParts) + (i % kParts)
                                           : 8;
});
constexpr ByteTable<std::uint64_t> kSpreadBytes([](unsigned bits, unsigned i) {
  return ((bits >> i) & 1) != 0 ? rank_in(bits, i) : 0x80;
});

Vector unpack_indices(std::uint32_t indices) {
  return _mm256_srlv_epi32(_mm256_set1_epi32(indices),
                           _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}

void shuffle_eight_bytes(const std::uint8_t* from, std::uint64_t indices, std::uint8_t* to) {
  _mm_storeu_si64(to, _mm_shuffle_epi8(_mm_loadu_si64(from), _mm_cvtsi64_si128(indices)));
}

/// Calls `step(bits)` for each `kStep` bits of the first `count` of `mask`.
template <std::size_t kWidth, class Step>
[[gnu::always_inline]] inline void for_each_step(std::uint64_t mask, std::size_t count, Step step) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; i += kStep<kWidth>, mask >>= kStep<kWidth>) {
    step(mask & low_bits(kStep<kWidth>));
  }
}

template <std::size_t kWidth>
[[gnu::always_inline]] inline void compact_dense(const std::uint8_t* from, std::uint64_t mask,
                                                 std::size_t count, std::uint8_t* to) {
  for_each_step<kWidth>(mask, count, [&](std::uint64_t bits) {
    if constexpr (kWidth == 1) {
      shuffle_eight_bytes(from, kSetBitPositions.entries[bits], to);
    } else {
      const Vector indices = unpack_indices(kCompactParts<kWidth / 4>.entries[bits]);
      store(to, _mm256_permutevar8x32_epi32(load(from), indices));
    }
    from += kStep<kWidth> * kWidth;
    to += popcount(bits) * kWidth;
  });
}

template <std::size_t kWidth>
[[gnu::always_inline]] inline void spread_dense(const std::uint8_t* from, std::uint64_t mask,
                                                std::size_t count, std::uint8_t* to) {
  for_each_step<kWidth>(mask, count, [&](std::uint64_t bits) {
    if constexpr (kWidth == 1) {
      shuffle_eight_bytes(from, kSpreadBytes.entries[bits], to);
    } else {
      const Vector indices = unpack_indices(kSpreadParts<kWidth / 4>.entries[bits]);
      const Vector unset = _mm256_srai_epi32(_mm256_slli_epi32(indices, 28), 31);
      store(to, _mm256_andnot_si256(unset, _mm256_permutevar8x32_epi32(load(from), indices)));
    }
    from += popcount(bits) * kWidth;
    to += kStep<kWidth> * kWidth;
  });
}

/// `kDense` is the mean number of set bits in a word from which permuting is the faster. It is
/// judged over the whole mask, since a choice for each word would often be mispredicted.
template <std::size_t kWidth, std::size_t kDense>
std::size_t compact(const std::uint8_t* values, const std::uint64_t* mask, std::size_t count,
                    std::uint8_t* out) {
  const std::size_t words = count / 64;
  const std::size_t total = count_bits(mask, 0, count);
  const bool dense = total >= words * kDense;
  // Skipping empty words pays unless they are scattered among as many others.
  const std::uint64_t never_empty = !dense && total >= words / 4 ? 1 : 0;
  for (std::size_t word = 0; word < words; ++word, values += 64 * kWidth) {
    const std::uint64_t bits = mask[word];
    if ((bits | never_empty) == 0) continue;
    if (kWidth >= 8 && bits == low_bits(64)) {
      for (std::size_t i = 0; i < 64 * kWidth; i += 32) store(out + i, load(values + i));
    } else if (dense) {
      compact_dense<kWidth>(values, bits, 64, out);
    } else {
      visit_in_rounds(bits, [=](std::size_t rank, std::size_t position) {
        std::memcpy(out + (rank * kWidth), values + (position * kWidth), kWidth);
      });
    }
    out += popcount(bits) * kWidth;
  }
  if (count % 64 != 0) compact_dense<kWidth>(values, mask[words], count % 64, out);
  return total;
}

template <std::size_t kWidth, std::size_t kDense>
void spread(const std::uint8_t* values, const std::uint64_t* mask, std::size_t count,
            std::uint8_t* out) {
  const std::size_t words = count / 64;
  const bool dense = count_bits(mask, 0, count) >= words * kDense;
  for (std::size_t word = 0; word < words; ++word, out += 64 * kWidth) {
    const std::uint64_t bits = mask[word];
    if (kWidth >= 8 && bits == low_bits(64)) {
      for (std::size_t i = 0; i < 64 * kWidth; i += 32) store(out + i, load(values + i));
    } else if (dense) {
      spread_dense<kWidth>(values, bits, 64, out);
    } else {
#pragma GCC unroll 32
      for (std::size_t i = 0; i < 64 * kWidth; i += 32) store(out + i, _mm256_setzero_si256());
      visit_in_rounds(bits, [=](std::size_t rank, std::size_t position) {
        std::memcpy(out + (position * kWidth), values + (rank * kWidth), kWidth);
      });
    }
    values += popcount(bits) * kWidth;
  }
  if (count % 64 != 0) spread_dense<kWidth>(values, mask[words], count % 64, out);
}

}  // namespace

void add_compact_kernels(VectorKernels& table) {
  table.compact.of_1 = compact<1, 4>;
  table.compact.of_4 = compact<4, 5>;
  table.compact.of_8 = compact<8, 18>;
  table.compact.of_16 = compact<16, 40>;
  table.spread.of_1 = spread<1, 3>;
  table.spread.of_4 = spread<4, 3>;
  table.spread.of_8 = spread<8, 8>;
  table.spread.of_16 = spread<16, 24>;
}

}  // namespace lamella::kernels::avx2
