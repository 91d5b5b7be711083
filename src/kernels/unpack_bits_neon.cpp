// Eight values fill `width` whole bytes, so the same shuffles and shifts serve every group: a
// shuffle brings each value's bytes to its slot, and a shift and a mask trim the rest.
#include <array>

#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// A value this wide lies within four bytes, wherever it starts in the first.
constexpr unsigned kMaxWidthOfOneShuffle = 25;

/// Where a vector's worth of values lie, from the one at `first` in a group.
template <class Slot>
class Slots {
 public:
  Slots(unsigned width, unsigned first) : start_(first * width / 8) {
    Lanes<Slot> lanes{};
    for (unsigned i = 0; i < 16 / sizeof(Slot); ++i) lanes[i] = i;
    const Lanes<Slot> bits =
        (lanes * static_cast<Slot>(width)) + static_cast<Slot>(first * width % 8);
    shuffle_ = as_bytes((bits / 8 * static_cast<Slot>(0x0101'0101'0101'0101)) +
                        static_cast<Slot>(0x0706'0504'0302'0100));
    shifts_ = bits % 8;
  }

  /// Each value, under junk.
  Lanes<Slot> of(const std::uint8_t* group) const { return bytes_of(group) >> shifts_; }
  /// The same slots, loaded one byte later, bring a further byte and agree on the others.
  Lanes<Slot> of_wide(const std::uint8_t* group) const {
    return of(group) | (bytes_of(group + 1) << (8 - shifts_));
  }

 private:
  Lanes<Slot> bytes_of(const std::uint8_t* group) const {
    return as<Slot>(vqtbl1q_u8(load(group + start_), shuffle_));
  }

  std::size_t start_;
  Vector shuffle_;
  Lanes<Slot> shifts_;
};

void unpack_8(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  const Slots<std::uint16_t> slots(width, 0);
  const Vector mask = vdupq_n_u8(low_bits(width));
  for (std::size_t i = 0; i < count; i += 16, in += 2 * width) {
    store(out + i, vuzp1q_u8(as_bytes(slots.of(in)), as_bytes(slots.of(in + width))) & mask);
  }
}

void unpack_32(const std::uint8_t* in, unsigned width, std::size_t count, std::uint32_t* out) {
  const Slots<std::uint32_t> low(width, 0);
  const Slots<std::uint32_t> high(width, 4);
  const auto mask = static_cast<std::uint32_t>(low_bits(width));
  const auto unpack_groups = [&](auto unpack) {
    for (std::size_t i = 0; i < count; i += 8, in += width) {
      const std::array values = {unpack(low), unpack(high)};
      store(out + i, values[0] & mask);
      store(out + i + 4, values[1] & mask);
    }
  };
  if (width <= kMaxWidthOfOneShuffle) {
    unpack_groups([&](const auto& slots) { return slots.of(in); });
  } else {
    unpack_groups([&](const auto& slots) { return slots.of_wide(in); });
  }
}

void unpack_64(const std::uint8_t* in, unsigned width, std::size_t count, std::uint64_t* out) {
  // Four values fill whole bytes only at even widths, so each pair of the eight has its own slots.
  const std::array<Slots<std::uint64_t>, 4> pairs = {
      {{width, 0}, {width, 2}, {width, 4}, {width, 6}}};
  const std::uint64_t mask = low_bits(width);
  for (std::size_t i = 0; i < count; i += 8, in += width) {
    for (std::size_t pair = 0; pair < 4; ++pair)
      store(out + i + (2 * pair), pairs[pair].of(in) & mask);
  }
}

}  // namespace

void add_unpack_kernels(VectorKernels& table) {
  table.unpack_bits_8 = unpack_8;
  table.unpack_bits_32 = unpack_32;
  table.unpack_bits_64 = unpack_64;
}

}  // namespace lamella::kernels::neon
