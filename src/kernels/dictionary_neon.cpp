#include <array>
#include <cstring>

#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// The most that four registers hold.
constexpr std::size_t kTableBytes = 64;

/// A dictionary that fits four registers is held as 16 parts of four bytes, with a register for
/// each of a part's bytes. Then four shuffles look up 16 parts, and the store weaves them together.
template <std::size_t kWidth>
void gather(const std::uint8_t* entries, std::size_t entry_count, const std::uint32_t* codes,
            std::size_t count, std::uint8_t* out) {
  constexpr std::size_t kStep = kTableBytes / kWidth;
  std::size_t i = 0;
  if (entry_count * kWidth <= kTableBytes && count >= kStep) {
    const uint8x16x4_t planes = vld4q_u8(entries);
    for (; i + kStep <= count; i += kStep) {
      const auto codes_at = [&](std::size_t vector) { return load(codes + i + (4 * vector)); };
      // An entry of eight bytes is the parts 2 * code and 2 * code + 1.
      const Vector parts =
          kWidth == 4 ? low_bytes<4>(codes_at, 0)
                      : as_bytes((as<std::uint16_t>(low_bytes<2>(codes_at, 0)) * 0x0202) + 0x0100);
      const auto plane = [&](int byte) { return vqtbl1q_u8(planes.val[byte], parts); };
      const uint8x16x4_t found = {{plane(0), plane(1), plane(2), plane(3)}};
      vst4q_u8(out + (i * kWidth), found);
    }
  }
#pragma GCC unroll 4
  for (; i < count; ++i) std::memcpy(out + (i * kWidth), entries + (codes[i] * kWidth), kWidth);
}

/// `look_up(indices)` gives those bytes of the verdicts.
template <class LookUp>
void shuffle_bits(const std::uint32_t* codes, std::size_t count, std::uint64_t* out,
                  LookUp look_up) {
  fill_bitmap<4>(codes, count, out, [=](auto vector_at, std::size_t first) {
    const auto halves = [&](std::size_t i) {
      return vuzp1q_u16(as<std::uint16_t>(vector_at(i)), as<std::uint16_t>(vector_at(i + 1)));
    };
    const uint16x8_t low = halves(first);
    const uint16x8_t high = halves(first + 2);
    const Vector bytes = look_up(vshrn_high_n_u16(vshrn_n_u16(low, 3), high, 3));
    return vtstq_u8(bytes, vdupq_n_u8(1) << (vuzp1q_u8(as_bytes(low), as_bytes(high)) & 7));
  });
}

/// Each verdict enters a word at the top, which takes a single EXTR.
void fetch_bits(const std::uint64_t* verdicts, const std::uint32_t* codes, std::size_t count,
                std::uint64_t* out) {
  for (std::size_t first = 0; first < count; first += 64) {
    const std::size_t size = std::min<std::size_t>(64, count - first);
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t i = first; i < first + size; ++i) {
      word = (word >> 1) | (verdicts[codes[i] / 64] >> (codes[i] % 64) << 63);
    }
    *out++ = word >> (64 - size);
  }
}

void gather_bits(const std::uint64_t* verdicts, std::size_t entry_count, const std::uint32_t* codes,
                 std::size_t count, std::uint64_t* out) {
  if (entry_count > 8 * kTableBytes) return fetch_bits(verdicts, codes, count, out);
  std::array<std::uint64_t, kTableBytes / 8> words{};
  std::copy_n(verdicts, words_for(entry_count), words.begin());
  const uint8x16x4_t table = vld1q_u8_x4(reinterpret_cast<const std::uint8_t*>(words.data()));
  // A shuffle costs more for each register that it spans.
  if (entry_count <= 128) {
    shuffle_bits(codes, count, out, [=](Vector at) { return vqtbl1q_u8(table.val[0], at); });
  } else {
    shuffle_bits(codes, count, out, [=](Vector at) { return vqtbl4q_u8(table, at); });
  }
}

}  // namespace

void add_dictionary_kernels(VectorKernels& table) {
  table.gather.of_4 = gather<4>;
  table.gather.of_8 = gather<8>;
  table.gather_bits = gather_bits;
}

}  // namespace lamella::kernels::neon
