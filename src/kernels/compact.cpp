#include "kernels/compact.h"

#include <algorithm>
#include <cstring>

#include "kernels/bitmap.h"
#include "kernels/fixed_width.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {

std::size_t compact(const void* values, std::size_t width, const std::uint64_t* mask,
                    std::size_t count, void* out) {
  const auto* from = static_cast<const std::uint8_t*>(values);
  auto* to = static_cast<std::uint8_t*>(out);
  if (auto* fast = vector_kernels.compact[width]) return fast(from, mask, count, to);
  return with_fixed_width(width, [=](auto size) {
    std::size_t kept = 0;
    for (std::size_t word = 0; word < words_for(count); ++word) {
      const std::uint8_t* block = from + (word * 64 * size);
      if (mask[word] == low_bits(64)) {
        std::memcpy(to + (kept * size), block, 64 * size);
        kept += 64;
        continue;
      }
      for (std::uint64_t rest = mask[word]; rest != 0; rest &= rest - 1) {
        // An odd width, as decimals have, is better moved by one wide copy than by a call.
        const std::uint8_t* value = block + (std::countr_zero(rest) * size);
        size < 16 && !std::has_single_bit(std::size_t{size})
            ? std::memcpy(to + (kept * size), value, 16)
            : std::memcpy(to + (kept * size), value, size);
        ++kept;
      }
    }
    return kept;
  });
}

void spread(const void* values, std::size_t width, const std::uint64_t* mask, std::size_t count,
            void* out) {
  const auto* from = static_cast<const std::uint8_t*>(values);
  auto* to = static_cast<std::uint8_t*>(out);
  if (auto* fast = vector_kernels.spread[width]) return fast(from, mask, count, to);
  with_fixed_width(width, [=](auto size) {
    std::size_t taken = 0;
    for (std::size_t word = 0; word < words_for(count); ++word) {
      std::uint8_t* block = to + (word * 64 * size);
      if (mask[word] == low_bits(64)) {
        std::memcpy(block, from + (taken * size), 64 * size);
        taken += 64;
        continue;
      }
      std::memset(block, 0, std::min<std::size_t>(64, count - (word * 64)) * size);
      for (std::uint64_t rest = mask[word]; rest != 0; rest &= rest - 1) {
        std::memcpy(block + (std::countr_zero(rest) * size), from + (taken++ * size), size);
      }
    }
  });
}

}  // namespace lamella::kernels
