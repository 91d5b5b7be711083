// Text has no padding, so its end is read by a load that overlaps the one before.
#include <cstring>

#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

bool has_high_bit(Vector bytes) {
  return (as<std::uint64_t>(vpmaxq_u8(bytes, bytes))[0] & 0x8080'8080'8080'8080) != 0;
}

bool is_ascii(const char* text, std::size_t size) {
  Vector seen = load(text + size - 16);
  for (; size > 64; size -= 64, text += 64) {
    if (has_high_bit(load(text) | load(text + 16) | load(text + 32) | load(text + 48)))
      return false;
  }
  for (; size > 16; size -= 16, text += 16) seen |= load(text);
  return !has_high_bit(seen);
}

/// Candidates are the positions at which both the needle's first and its last byte match.
/// Repetitive text can make every position one. Once confirming them has compared many times the
/// bytes passed, the C library's linear search takes over.
const char* find_substring(const char* text, std::size_t size, const char* needle,
                           std::size_t needle_size) {
  constexpr std::size_t kComparedPerByte = 8;
  const auto matches = [=](const char* start) {
    return start[1] == needle[1] && std::memcmp(start, needle, needle_size) == 0;
  };
  const std::size_t positions = size - needle_size + 1;
  if (positions < 16) {
    for (const char* start = text; start < text + positions; ++start) {
      if (*start == *needle && matches(start)) return start;
    }
    return nullptr;
  }

  const Vector first = vdupq_n_u8(needle[0]);
  const Vector last = vdupq_n_u8(needle[needle_size - 1]);
  std::size_t compared = 0;
  for (std::size_t at = 0; at < positions; at += 16) {
    const char* block = text + std::min(at, positions - 16);
    const Vector both =
        vceqq_u8(load(block), first) & vceqq_u8(load(block + needle_size - 1), last);
    // NEON has no bit for each byte to offer, but a narrowing shift leaves four.
    const auto nibbles = reinterpret_cast<std::uint64_t>(vshrn_n_u16(as<std::uint16_t>(both), 4));
    if (nibbles == 0) [[likely]]
      continue;
    for (std::uint64_t rest = nibbles & 0x1111'1111'1111'1111; rest != 0; rest &= rest - 1) {
      const char* start = block + (std::countr_zero(rest) / 4);
      if (matches(start)) return start;
      compared += needle_size;
    }
    if (compared > kComparedPerByte * (at + needle_size)) {
      return static_cast<const char*>(memmem(text + at, size - at, needle, needle_size));
    }
  }
  return nullptr;
}

}  // namespace

void add_text_kernels(VectorKernels& table) {
  table.is_ascii = is_ascii;
  table.find_substring = find_substring;
}

}  // namespace lamella::kernels::neon
