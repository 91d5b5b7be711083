#include "kernels/unpack_bits.h"

#include <cassert>

#include "base/bytes.h"
#include "kernels/bitmap.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

/// A value this wide lies within eight bytes, wherever it starts in the first.
constexpr unsigned kMaxWidthOfOneLoad = 56;

template <class T>
void unpack(const std::uint8_t* in, unsigned width, std::size_t count, T* out) {
  const std::uint64_t mask = low_bits(width);
  // Eight values take `width` bytes, so every group has the same offsets and shifts.
  for (std::size_t first = 0; first < count; first += 8, in += width) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned bit = i * width;
      std::uint64_t value = load<std::uint64_t>(in + (bit / 8)) >> (bit % 8);
      if (sizeof(T) == 8 && width > kMaxWidthOfOneLoad) {
        value |= (std::uint64_t{in[(bit / 8) + 8]} << 1) << (63 - (bit % 8));
      }
      out[first + i] = static_cast<T>(value & mask);
    }
  }
}

}  // namespace

void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  assert(width <= 8);
  if (auto* fast = vector_kernels.unpack_bits_8) return fast(in, width, count, out);
  unpack(in, width, count, out);
}

void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint32_t* out) {
  assert(width <= 32);
  if (auto* fast = vector_kernels.unpack_bits_32) return fast(in, width, count, out);
  unpack(in, width, count, out);
}

void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint64_t* out) {
  assert(width <= 64);
  if (auto* fast = vector_kernels.unpack_bits_64; fast != nullptr && width <= kMaxWidthOfOneLoad) {
    return fast(in, width, count, out);
  }
  unpack(in, width, count, out);
}

}  // namespace lamella::kernels
