#include "kernels/dictionary.h"

#include <algorithm>
#include <cstring>

#include "kernels/bitmap.h"
#include "kernels/fixed_width.h"
#include "kernels/pack_tests.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

template <class T>
T largest(const T* values, std::size_t count) {
  T result = 0;
  for (std::size_t i = 0; i < count; ++i) result = std::max(result, values[i]);
  return result;
}

}  // namespace

std::uint32_t max_value(const std::uint32_t* values, std::size_t count) {
  if (auto* fast = vector_kernels.max_value_32) return fast(values, count);
  return largest(values, count);
}

std::uint8_t max_value(const std::uint8_t* values, std::size_t count) {
  if (auto* fast = vector_kernels.max_value_8) return fast(values, count);
  return largest(values, count);
}

void gather(const void* entries, std::size_t entry_count, std::size_t width,
            const std::uint32_t* codes, std::size_t count, void* out) {
  const auto* from = static_cast<const std::uint8_t*>(entries);
  auto* to = static_cast<std::uint8_t*>(out);
  if (auto* fast = vector_kernels.gather[width]) return fast(from, entry_count, codes, count, to);
  with_fixed_width(width, [=](auto size) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * size), from + (codes[i] * size), size);
    }
  });
}

void gather_bits(const std::uint64_t* verdicts, std::size_t entry_count, const std::uint32_t* codes,
                 std::size_t count, std::uint64_t* out) {
  if (auto* fast = vector_kernels.gather_bits) {
    return fast(verdicts, entry_count, codes, count, out);
  }
  pack_tests(count, out, [=](std::size_t i) { return get_bit(verdicts, codes[i]); });
}

}  // namespace lamella::kernels
