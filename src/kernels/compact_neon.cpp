// Dense masks move several values at a time, by a shuffle that their bits look up. Sparse masks
// move one value for each set bit.
#include <array>
#include <cstring>

#include "kernels/byte_table.h"
#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// The values that one step moves.
template <std::size_t kWidth>
constexpr std::size_t kStep = kWidth == 1 ? 8 : 4;
template <std::size_t kWidth>
constexpr std::size_t kStepBytes = kStep<kWidth> * kWidth;

/// The mean number of set bits in a word from which steps take fewer instructions than single
/// moves.
template <std::size_t kWidth>
constexpr std::size_t kDense = kWidth == 1   ? 11
                               : kWidth == 4 ? 22
                                             : 29;

constexpr unsigned kZero = 0xFF;

template <std::size_t kWidth>
struct Steps {
  static constexpr unsigned kMasks = 1U << kStep<kWidth>;

  alignas(16) std::array<std::array<std::uint8_t, kStepBytes<kWidth>>, kMasks> shuffles{};
  /// A load is cheaper than counting bits, which only the vector unit can do.
  std::array<std::uint8_t, kMasks> chosen_bytes{};

  /// `source(bits, i)` is the value that slot i gets, or `kZero`.
  template <class Source>
  consteval explicit Steps(Source source) {
    for (unsigned bits = 0; bits < kMasks; ++bits) {
      chosen_bytes[bits] = std::popcount(bits) * kWidth;
      for (unsigned byte = 0; byte < kStepBytes<kWidth>; ++byte) {
        const unsigned value = source(bits, byte / kWidth);
        shuffles[bits][byte] = value == kZero ? kZero : (value * kWidth) + (byte % kWidth);
      }
    }
  }

  void move(unsigned bits, const std::uint8_t* from, std::uint8_t* to) const {
    const std::uint8_t* shuffle = shuffles[bits].data();
    if constexpr (kWidth == 1) {
      vst1_u8(to, vqtbl1_u8(load(from), vld1_u8(shuffle)));
    } else if constexpr (kWidth == 4) {
      store(to, vqtbl1q_u8(load(from), load(shuffle)));
    } else {
      const uint8x16x2_t values = vld1q_u8_x2(from);
      const Vector low = vqtbl2q_u8(values, load(shuffle));
      const Vector high = vqtbl2q_u8(values, load(shuffle + 16));
      store(to, low);
      store(to + 16, high);
    }
  }
};

template <std::size_t kWidth>
constexpr Steps<kWidth> kCompacting(select_in);
template <std::size_t kWidth>
constexpr Steps<kWidth> kSpreading([](unsigned bits, unsigned i) {
  return ((bits >> i) & 1) != 0 ? rank_in(bits, i) : kZero;
});

/// Calls `step(bits)` for each `kStep` bits of the first `count` of `mask`.
template <std::size_t kWidth, class Step>
[[gnu::always_inline]] inline void for_each_step(std::uint64_t mask, std::size_t count, Step step) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < count; i += kStep<kWidth>)
    step((mask >> i) & low_bits(kStep<kWidth>));
}

/// Density is judged over the whole mask, since a choice for each word would often be mispredicted.
template <std::size_t kWidth>
std::size_t compact(const std::uint8_t* values, const std::uint64_t* mask, std::size_t count,
                    std::uint8_t* out) {
  const auto step = [&](unsigned bits) {
    kCompacting<kWidth>.move(bits, values, out);
    values += kStepBytes<kWidth>;
    out += kCompacting<kWidth>.chosen_bytes[bits];
  };
  const std::size_t words = count / 64;
  const std::size_t total = count_bits(mask, 0, count);
  const bool dense = total >= words * kDense<kWidth>;
  for (std::size_t word = 0; word < words; ++word) {
    std::uint64_t bits = mask[word];
    if (bits == low_bits(64)) {
      std::memcpy(out, values, 64 * kWidth);
      out += 64 * kWidth;
    } else if (dense && bits != 0) {
      for_each_step<kWidth>(bits, 64, step);
      continue;
    } else {
      for (; bits != 0; bits &= bits - 1, out += kWidth) {
        std::memcpy(out, values + (std::countr_zero(bits) * kWidth), kWidth);
      }
    }
    values += 64 * kWidth;
  }
  if (count % 64 != 0) for_each_step<kWidth>(mask[words], count % 64, step);
  return total;
}

template <std::size_t kWidth>
void spread(const std::uint8_t* values, const std::uint64_t* mask, std::size_t count,
            std::uint8_t* out) {
  const auto step = [&](unsigned bits) {
    kSpreading<kWidth>.move(bits, values, out);
    values += kSpreading<kWidth>.chosen_bytes[bits];
    out += kStepBytes<kWidth>;
  };
  const std::size_t words = count / 64;
  const bool dense = count_bits(mask, 0, count) >= words * kDense<kWidth>;
  for (std::size_t word = 0; word < words; ++word) {
    std::uint64_t bits = mask[word];
    if (bits == low_bits(64)) {
      std::memcpy(out, values, 64 * kWidth);
      values += 64 * kWidth;
    } else if (dense && bits != 0) {
      for_each_step<kWidth>(bits, 64, step);
      continue;
    } else {
      std::memset(out, 0, 64 * kWidth);
      for (; bits != 0; bits &= bits - 1, values += kWidth) {
        std::memcpy(out + (std::countr_zero(bits) * kWidth), values, kWidth);
      }
    }
    out += 64 * kWidth;
  }
  if (count % 64 != 0) for_each_step<kWidth>(mask[words], count % 64, step);
}

}  // namespace

void add_compact_kernels(VectorKernels& table) {
  table.compact.of_1 = compact<1>;
  table.compact.of_4 = compact<4>;
  table.compact.of_8 = compact<8>;
  table.spread.of_1 = spread<1>;
  table.spread.of_4 = spread<4>;
  table.spread.of_8 = spread<8>;
}

}  // namespace lamella::kernels::neon
