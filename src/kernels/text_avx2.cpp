// Text has no padding, so its end is read by a load that overlaps the one before.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

bool is_ascii(const char* text, std::size_t size) {
  Vector seen = load(text + size - 32);
  for (; size > 128; size -= 128, text += 128) {
    if (top_bits(load(text) | load(text + 32) | load(text + 64) | load(text + 96)) != 0) {
      return false;
    }
  }
  for (; size > 32; size -= 32, text += 32) seen |= load(text);
  return top_bits(seen) == 0;
}

/// Finds candidates: the positions at which both a needle's first and its last byte match.
class Filter {
 public:
  Filter(const char* bytes, std::size_t size)
      : size_(size), first_(_mm256_set1_epi8(bytes[0])), last_(_mm256_set1_epi8(bytes[size - 1])) {}

  /// The candidates among the 32 positions from `text` on.
  std::uint64_t candidates_from(const char* text) const {
    return top_bits(_mm256_cmpeq_epi8(load(text), first_) &
                    _mm256_cmpeq_epi8(load(text + size_ - 1), last_));
  }

  /// The candidates in a whole text of 2 to 64 bytes.
  std::uint64_t candidates_in_short(const char* text, std::size_t size) const {
    if (size > 32) return candidates_in<32>(text, size);
    if (size >= 16) return candidates_in<16>(text, size);
    if (size >= 8) return candidates_in<8>(text, size);
    return size >= 4 ? candidates_in<4>(text, size) : candidates_in<2>(text, size);
  }

 private:
  /// The candidates in a whole text of `kHalf` to twice `kHalf` bytes.
  template <std::size_t kHalf>
  std::uint64_t candidates_in(const char* text, std::size_t size) const {
    const Vector head = load_exactly<kHalf>(text);
    const Vector tail = load_exactly<kHalf>(text + size - kHalf);
    const auto matches = [&](Vector byte) {
      return (top_bits(_mm256_cmpeq_epi8(head, byte)) & low_bits(kHalf)) |
             ((top_bits(_mm256_cmpeq_epi8(tail, byte)) & low_bits(kHalf)) << (size - kHalf));
    };
    return matches(first_) & (matches(last_) >> (size_ - 1));
  }

  /// The bytes beyond `kSize` are junk.
  template <std::size_t kSize>
  static Vector load_exactly(const char* from) {
    if constexpr (kSize == 2) return _mm256_castsi128_si256(_mm_loadu_si16(from));
    if constexpr (kSize == 4) return _mm256_castsi128_si256(_mm_loadu_si32(from));
    if constexpr (kSize == 8) return _mm256_castsi128_si256(_mm_loadu_si64(from));
    if constexpr (kSize == 16) return _mm256_castsi128_si256(load_lane(from));
    return load(from);
  }

  std::size_t size_;
  Vector first_;
  Vector last_;
};

/// The first candidate that matches in full, or null. It stays out of line so that its callers need
/// save no registers on the way that finds none.
[[gnu::noinline]] const char* confirm(const char* text, std::uint64_t candidates,
                                      const char* needle, std::size_t needle_size) {
  for (; candidates != 0; candidates &= candidates - 1) {
    const char* start = text + _tzcnt_u64(candidates);
    if (start[1] == needle[1] && std::memcmp(start, needle, needle_size) == 0) return start;
  }
  return nullptr;
}

/// Repetitive text can make every position a candidate. Once confirming them may have compared
/// many times the bytes passed, the C library's linear search takes over.
[[gnu::noinline]] const char* find_in_long(const char* text, std::size_t size, const char* needle,
                                           std::size_t needle_size) {
  constexpr std::size_t kComparedPerByte = 8;
  const Filter filter(needle, needle_size);
  const std::size_t positions = size - needle_size + 1;
  std::size_t at = 0;
  if (positions >= 32) {
    for (std::size_t compared = 0; at + 32 < positions; at += 32) {
      const std::uint64_t candidates = filter.candidates_from(text + at);
      if (candidates == 0) [[likely]]
        continue;
      if (const char* found = confirm(text + at, candidates, needle, needle_size)) return found;
      compared += popcount(candidates) * needle_size;
      if (compared > kComparedPerByte * (at + needle_size)) break;
    }
    if (at + 32 >= positions) {
      const char* last = text + positions - 32;
      return confirm(last, filter.candidates_from(last), needle, needle_size);
    }
  }
  return static_cast<const char*>(memmem(text + at, size - at, needle, needle_size));
}

const char* find_substring(const char* text, std::size_t size, const char* needle,
                           std::size_t needle_size) {
  if (size > 64) return find_in_long(text, size, needle, needle_size);
  const std::uint64_t candidates = Filter(needle, needle_size).candidates_in_short(text, size);
  return candidates == 0 ? nullptr : confirm(text, candidates, needle, needle_size);
}

}  // namespace

void add_text_kernels(VectorKernels& table) {
  table.is_ascii = is_ascii;
  table.find_substring = find_substring;
}

}  // namespace lamella::kernels::avx2
