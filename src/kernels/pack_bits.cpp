#include "kernels/pack_bits.h"

#include <cassert>

#include "base/bytes.h"
#include "kernels/bit_stream.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

template <class T>
void pack(const T* in, unsigned width, std::size_t count, std::uint8_t* out) {
  BitStream stream(out);
  if (2 * width <= BitStream::kMaxWidth) {
    for (std::size_t i = 0; i < count; i += 2) {
      stream.put(in[i] | (std::uint64_t{in[i + 1]} << width), 2 * width);
    }
  } else if (width <= BitStream::kMaxWidth) {
    for (std::size_t i = 0; i < count; ++i) stream.put(in[i], width);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      stream.put(in[i] & UINT32_MAX, 32);
      stream.put(std::uint64_t{in[i]} >> 32, width - 32);
    }
  }
}

}  // namespace

void pack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  assert(width <= 8 && count % 8 == 0);
  for (std::size_t i = 0; i < count; i += 8, out += width) {
    // Neighbours close up: bytes into pairs, pairs into fours, fours into eight.
    auto word = load<std::uint64_t>(in + i);
    word = (word & 0x00FF00FF00FF00FF) | ((word & 0xFF00FF00FF00FF00) >> (8 - width));
    word = (word & 0x0000FFFF0000FFFF) | ((word & 0xFFFF0000FFFF0000) >> (16 - (2 * width)));
    word = (word & 0x00000000FFFFFFFF) | ((word & 0xFFFFFFFF00000000) >> (32 - (4 * width)));
    store(out, word);
  }
}

void pack_bits(const std::uint32_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  assert(width <= 32 && count % 8 == 0);
  if (auto* fast = vector_kernels.pack_bits_32; fast != nullptr && width <= 16) {
    return fast(in, width, count, out);
  }
  pack(in, width, count, out);
}

void pack_bits(const std::uint64_t* in, unsigned width, std::size_t count, std::uint8_t* out) {
  assert(width <= 64 && count % 8 == 0);
  pack(in, width, count, out);
}

}  // namespace lamella::kernels
