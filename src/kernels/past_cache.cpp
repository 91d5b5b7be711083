#include "kernels/past_cache.h"

#include <algorithm>
#include <cstring>

#include "kernels/dictionary.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

constexpr std::size_t kCacheLine = 64;

std::size_t bytes_to_next_line(const void* at) {
  return -reinterpret_cast<std::uintptr_t>(at) % kCacheLine;
}

}  // namespace

PastCacheScope::~PastCacheScope() {
  if (auto* finish = vector_kernels.finish_past_cache) finish();
}

void copy_past_cache(const void* in, std::size_t size, void* out) {
  const auto* from = static_cast<const std::uint8_t*>(in);
  auto* to = static_cast<std::uint8_t*>(out);
  auto* const fast = vector_kernels.copy_past_cache;
  const std::size_t head = fast == nullptr ? size : std::min(size, bytes_to_next_line(out));
  const std::size_t tail = size - ((size - head) % kCacheLine);
  std::copy_n(from, head, to);
  if (tail > head) fast(from + head, tail - head, to + head);
  std::copy_n(from + tail, size - tail, to + tail);
}

void gather_past_cache(const void* entries, std::size_t entry_count, std::size_t width,
                       const std::uint32_t* codes, std::size_t count, void* out) {
  auto* const fast = vector_kernels.gather_past_cache[width];
  const std::size_t lead = bytes_to_next_line(out);
  if (fast == nullptr || lead % width != 0 || count < kCacheLine) {
    return gather(entries, entry_count, width, codes, count, out);
  }
  const auto* from = static_cast<const std::uint8_t*>(entries);
  auto* to = static_cast<std::uint8_t*>(out);
  const auto copy_values = [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      std::memcpy(to + (i * width), from + (codes[i] * width), width);
    }
  };
  const std::size_t head = lead / width;
  const std::size_t tail = count - ((count - head) % (kCacheLine / width));
  copy_values(0, head);
  fast(from, entry_count, codes + head, tail - head, to + lead);
  copy_values(tail, count);
}

}  // namespace lamella::kernels
