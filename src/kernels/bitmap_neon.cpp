#include "kernels/byte_table.h"
#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// The set bits of a word that fall in each of its bytes, as that byte.
std::uint64_t count_by_byte(std::uint64_t bits) {
  return vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(bits))), 0);
}

/// Takes a byte at a time: looks up the ranks of all its bits, and keeps those of the starts.
void rank_many(std::uint64_t starts, std::uint64_t members, std::uint32_t base,
               std::uint32_t* out) {
  // Each byte of these counts the set bits of the bytes before it.
  constexpr std::uint64_t kSumEarlier = 0x0101'0101'0101'0100;
  const std::uint64_t starts_before = count_by_byte(starts) * kSumEarlier;
  const std::uint64_t members_before = count_by_byte(members) * kSumEarlier;
  for (int shift = 0; shift < 64; shift += 8) {
    const auto byte = [=](std::uint64_t word) { return (word >> shift) & 0xFF; };
    const uint16x8_t ranks = vaddl_u8(vtbl1_u8(vcreate_u8(kRanks.entries[byte(members)]),
                                               vcreate_u8(kSetBitPositions.entries[byte(starts)])),
                                      vdup_n_u8(byte(members_before)));
    store(out + byte(starts_before), vaddw_u16(vdupq_n_u32(base), vget_low_u16(ranks)));
    store(out + byte(starts_before) + 4, vaddw_high_u16(vdupq_n_u32(base), ranks));
  }
}

std::size_t rank_set_bits(const std::uint64_t* starts, const std::uint64_t* members,
                          std::size_t count, std::uint32_t base, std::uint32_t* out) {
  // From this many starts in a word, the look-ups take fewer instructions than counting for each.
  constexpr std::size_t kDense = 15;
  const bool dense = count_bits(starts, 0, count) >= kDense * words_for(count);
  std::size_t written = 0;
  for (std::size_t word = 0; word < words_for(count); ++word) {
    if (dense) {
      rank_many(starts[word], members[word], base, out + written);
      written += std::popcount(starts[word]);
    } else {
      for (std::uint64_t rest = starts[word]; rest != 0; rest &= rest - 1) {
        out[written++] = base + std::popcount(members[word] & ~rest & (rest - 1));
      }
    }
    base += std::popcount(members[word]);
  }
  return written;
}

}  // namespace

void add_bitmap_kernels(VectorKernels& table) { table.rank_set_bits = rank_set_bits; }

}  // namespace lamella::kernels::neon
