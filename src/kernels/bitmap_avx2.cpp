#include "kernels/avx2.h"
#include "kernels/masked_bits.h"

namespace lamella::kernels::avx2 {
namespace {

struct PextWord {
  static std::uint64_t extract(std::uint64_t bits, std::uint64_t mask) {
    return _pext_u64(bits, mask);
  }
  static std::uint64_t deposit(std::uint64_t bits, std::uint64_t mask) {
    return _pdep_u64(bits, mask);
  }
};

/// Takes a byte at a time: looks up the ranks of all its bits, and keeps those of the starts.
void rank_many(std::uint64_t starts, std::uint64_t members, std::uint32_t base,
               std::uint32_t* out) {
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i, starts >>= 8, members >>= 8) {
    const __m128i ranks =
        _mm_shuffle_epi8(_mm_loadu_si64(&kRanks.entries[members & 0xFF]),
                         _mm_loadu_si64(&kSetBitPositions.entries[starts & 0xFF]));
    store(out, _mm256_add_epi32(_mm256_cvtepu8_epi32(ranks), _mm256_set1_epi32(base)));
    out += popcount(starts & 0xFF);
    base += popcount(members & 0xFF);
  }
}

std::size_t rank_set_bits(const std::uint64_t* starts, const std::uint64_t* members,
                          std::size_t count, std::uint32_t base, std::uint32_t* out) {
  const bool dense = count_bits(starts, 0, count) >= 5 * words_for(count);
  std::size_t written = 0;
  for (std::size_t word = 0; word < words_for(count); ++word) {
    if (dense) {
      rank_many(starts[word], members[word], base, out + written);
    } else {
      visit_in_rounds(starts[word], [&](std::size_t rank, std::size_t position) {
        out[written + rank] = base + popcount(_bzhi_u64(members[word], position));
      });
    }
    written += popcount(starts[word]);
    base += popcount(members[word]);
  }
  return written;
}

}  // namespace

void add_bitmap_kernels(VectorKernels& table) { table.rank_set_bits = rank_set_bits; }

void add_pext_kernels(VectorKernels& table) {
  table.extract_bits = MaskedBits<PextWord>::extract;
  table.deposit_bits = MaskedBits<PextWord>::deposit;
  table.expand_groups = MaskedBits<PextWord>::expand_groups;
}

}  // namespace lamella::kernels::avx2
