// Eight values fill `width` whole bytes, so one shuffle and one set of shifts serve every group of
// eight: the shuffle brings each value's bytes to its slot, and a shift and a mask trim the rest.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// Eight values this wide fit one lane.
constexpr unsigned kMaxWidthOfOneLane = 16;
/// A value this wide lies within four bytes, wherever it starts in the first.
constexpr unsigned kMaxWidthOfOneShuffle = 25;

/// For each width, where the values of a group lie in the bytes that their lanes load.
template <class Slot, unsigned kMaxWidth>
struct Layouts {
  struct alignas(sizeof(Slot) * 8) Layout {
    std::uint8_t shuffle[8 * sizeof(Slot)];
    Slot shifts[8];
  };
  Layout by_width[kMaxWidth + 1]{};

  /// `lane_start(width, i)` is the byte from which the lane of value i is loaded.
  template <class LaneStart>
  consteval explicit Layouts(LaneStart lane_start) {
    for (unsigned width = 0; width <= kMaxWidth; ++width) {
      for (unsigned i = 0; i < 8; ++i) {
        const unsigned bit = (i * width) - (8 * lane_start(width, i));
        by_width[width].shifts[i] = bit % 8;
        for (unsigned byte = 0; byte < sizeof(Slot); ++byte) {
          by_width[width].shuffle[(i * sizeof(Slot)) + byte] = (bit / 8) + byte;
        }
      }
    }
  }
};

constexpr Layouts<std::uint16_t, 8> kLayouts16([](unsigned, unsigned) { return 0U; });
constexpr Layouts<std::uint32_t, 32> kLayouts32([](unsigned width, unsigned i) {
  return width > kMaxWidthOfOneLane && i >= 4 ? width / 2 : 0;
});
constexpr Layouts<std::uint64_t, 56> kLayouts64([](unsigned width, unsigned i) {
  return i / 2 * width / 4;
});

/// AVX2 cannot shift 16-bit slots by different amounts, but multiplying by 2^(8 - shift) moves
/// each value to its slot's high byte.
void unpack_8(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  const auto& layout = kLayouts16.by_width[width];
  const Vector first_group = broadcast_lane(layout.shuffle);
  const Vector second_group = _mm256_add_epi8(first_group, _mm256_set1_epi8(width));
  const Vector wide_factors =
      _mm256_srlv_epi32(_mm256_set1_epi32(256), _mm256_cvtepu16_epi32(load_lane(layout.shifts)));
  const Vector factors =
      _mm256_permute4x64_epi64(_mm256_packus_epi32(wide_factors, wide_factors), 0b10'00'10'00);
  const Vector mask = _mm256_set1_epi8(low_bits(width));
  for (std::size_t i = 0; i < count; i += 32, in += 4 * width) {
    const Vector bytes = load_lanes(in, in + (2 * width));
    const auto unpack = [&](Vector group) {
      const Vector slots = _mm256_shuffle_epi8(bytes, group);
      return _mm256_srli_epi16(_mm256_mullo_epi16(slots, factors), 8);
    };
    store(out + i, _mm256_packus_epi16(unpack(first_group), unpack(second_group)) & mask);
  }
}

void unpack_32(const std::uint8_t* in, unsigned width, std::size_t count, std::uint32_t* out) {
  const Vector shuffle = load(kLayouts32.by_width[width].shuffle);
  const Vector shifts = load(kLayouts32.by_width[width].shifts);
  const Vector mask = _mm256_set1_epi32(low_bits(width));
  const auto unpack_groups = [&](auto unpack) {
    for (std::size_t i = 0; i < count; i += 16, in += 2 * width) {
      store(out + i, unpack(in) & mask);
      store(out + i + 8, unpack(in + width) & mask);
    }
  };
  const auto slots_of = [&](const std::uint8_t* group) {
    return _mm256_shuffle_epi8(load_lanes(group, group + (width / 2)), shuffle);
  };
  if (width <= kMaxWidthOfOneLane) {
    unpack_groups([&](const std::uint8_t* group) {
      return _mm256_srlv_epi32(_mm256_shuffle_epi8(broadcast_lane(group), shuffle), shifts);
    });
  } else if (width <= kMaxWidthOfOneShuffle) {
    unpack_groups(
        [&](const std::uint8_t* group) { return _mm256_srlv_epi32(slots_of(group), shifts); });
  } else {
    // The same slots, loaded one byte later, bring the fifth byte and agree on the others.
    const Vector rises = _mm256_sub_epi32(_mm256_set1_epi32(8), shifts);
    unpack_groups([&](const std::uint8_t* group) {
      return _mm256_srlv_epi32(slots_of(group), shifts) |
             _mm256_sllv_epi32(slots_of(group + 1), rises);
    });
  }
}

void unpack_64(const std::uint8_t* in, unsigned width, std::size_t count, std::uint64_t* out) {
  const auto& layout = kLayouts64.by_width[width];
  const Vector shuffles[] = {load(layout.shuffle), load(layout.shuffle + 32)};
  const Vector shifts[] = {load(layout.shifts), load(layout.shifts + 4)};
  const Vector mask = _mm256_set1_epi64x(low_bits(width));
  for (std::size_t i = 0; i < count; i += 8, in += width) {
    const auto unpack = [&](unsigned half) {
      const Vector bytes = load_lanes(in + (half * width / 2), in + (((2 * half) + 1) * width / 4));
      return _mm256_srlv_epi64(_mm256_shuffle_epi8(bytes, shuffles[half]), shifts[half]) & mask;
    };
    store(out + i, unpack(0));
    store(out + i + 4, unpack(1));
  }
}

}  // namespace

void add_unpack_kernels(VectorKernels& table) {
  table.unpack_bits_8 = unpack_8;
  table.unpack_bits_32 = unpack_32;
  table.unpack_bits_64 = unpack_64;
}

}  // namespace lamella::kernels::avx2
