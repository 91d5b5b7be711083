#include "kernels/bitmap.h"

#include <algorithm>

#include "base/bytes.h"
#include "kernels/masked_bits.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

constexpr std::uint64_t kAllBits = ~std::uint64_t{0};

/// The bits of its word that lie at or after bit `from`.
std::uint64_t bits_from(std::size_t from) { return kAllBits << (from % 64); }
/// The bits of the word of bit `end - 1` that lie before bit `end`.
std::uint64_t bits_before(std::size_t end) { return kAllBits >> (63 - ((end - 1) % 64)); }

void clear_tail(std::uint64_t* bits, std::size_t count) {
  if (count % 64 != 0) bits[count / 64] &= bits_before(count);
}

/// The bits [from, from + count), for a count from 1 to 64, reading only the bytes that hold them.
std::uint64_t read_bits(const std::uint8_t* bytes, std::size_t from, std::size_t count) {
  const std::uint8_t* first = bytes + (from / 8);
  const std::size_t shift = from % 8;
  const std::size_t size = (shift + count + 7) / 8;
  std::uint64_t word = 0;
  if (size >= 8) {
    word = load<std::uint64_t>(first);
  } else if (size >= 4) {
    const std::uint64_t last = load<std::uint32_t>(first + size - 4);
    word = load<std::uint32_t>(first) | (last << (8 * (size - 4)));
  } else {
    word = first[0] | (first[size / 2] << (8 * (size / 2))) | (first[size - 1] << (8 * (size - 1)));
  }
  word >>= shift;
  if (size == 9) word |= std::uint64_t{first[8]} << (64 - shift);
  return word & bits_before(count);
}

void copy_words(const std::uint8_t* bytes, std::size_t from, std::size_t word_count,
                std::uint64_t* out) {
  const std::uint8_t* first = bytes + (from / 8);
  const std::size_t shift = from % 8;
  // Two loads a byte apart agree where they overlap. Unshifted words have no ninth byte to read.
  const std::uint8_t* second = shift == 0 ? first : first + 1;
  const std::size_t second_shift = (8 - shift) % 8;
  for (std::size_t i = 0; i < word_count; ++i) {
    out[i] = (load<std::uint64_t>(first + (8 * i)) >> shift) |
             (load<std::uint64_t>(second + (8 * i)) << second_shift);
  }
}

/// Moves a run of the mask's bits at a time, so that sparse and nearly full masks are both cheap.
struct PortableWord {
  static std::uint64_t extract(std::uint64_t bits, std::uint64_t mask) {
    std::uint64_t result = 0;
    for_each_run(mask, [&](std::uint64_t run, int gaps) { result |= (bits & run) >> gaps; });
    return result;
  }

  static std::uint64_t deposit(std::uint64_t bits, std::uint64_t mask) {
    std::uint64_t result = 0;
    for_each_run(mask, [&](std::uint64_t run, int gaps) { result |= (bits << gaps) & run; });
    return result;
  }

  /// Visits each run of set bits with the number of clear bits below it.
  template <class Visit>
  static void for_each_run(std::uint64_t mask, Visit visit) {
    for (int seen = 0; mask != 0;) {
      const std::uint64_t rest = mask & ((mask | (mask - 1)) + 1);
      visit(mask ^ rest, std::countr_zero(mask) - seen);
      seen += std::popcount(mask ^ rest);
      mask = rest;
    }
  }
};

}  // namespace

std::size_t list_set_bits(const std::uint64_t* bits, std::size_t count, std::uint16_t* out) {
  constexpr std::uint64_t kLastBit = std::uint64_t{1} << 63;
  std::size_t total = 0;
  for (std::size_t word = 0; word < words_for(count); ++word) {
    std::uint64_t rest = bits[word];
    std::uint16_t* next = out + total;
    total += std::popcount(rest);
    do {  // in rounds of four, which leaves a sparse word no branch to mispredict
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i, rest &= rest - 1) {
        *next++ = (word * 64) + std::countr_zero(rest | kLastBit);
      }
    } while (rest != 0);
  }
  return total;
}

std::size_t find_bit(const std::uint64_t* bits, std::size_t from, std::size_t end, bool value) {
  if (from >= end) return end;
  const std::uint64_t flip = value ? 0 : kAllBits;
  std::size_t word = from / 64;
  std::uint64_t found = (bits[word] ^ flip) & bits_from(from);
  while (found == 0) {
    if (++word * 64 >= end) return end;
    found = bits[word] ^ flip;
  }
  return std::min(end, (word * 64) + std::countr_zero(found));
}

std::size_t find_set_bit_by_rank(const std::uint64_t* bits, std::size_t count, std::size_t rank) {
  for (std::size_t word = 0; word < words_for(count); ++word) {
    std::uint64_t rest = bits[word];
    const std::size_t set_count = std::popcount(rest);
    if (rank < set_count) {
      for (; rank > 0; --rank) rest &= rest - 1;
      return (word * 64) + std::countr_zero(rest);
    }
    rank -= set_count;
  }
  return count;
}

std::size_t end_of_set_bits(const std::uint64_t* bits, std::size_t count) {
  for (std::size_t end = words_for(count); end > 0; --end) {
    if (bits[end - 1] != 0) return (end * 64) - std::countl_zero(bits[end - 1]);
  }
  return 0;
}

std::size_t count_bits(const std::uint64_t* bits, std::size_t from, std::size_t end) {
  if (from >= end) return 0;
  const std::size_t first = from / 64;
  const std::size_t last = (end - 1) / 64;
  std::size_t total = std::popcount(bits[last] & bits_before(end));
#pragma GCC unroll 4
  for (std::size_t word = first; word < last; ++word) total += std::popcount(bits[word]);
  return total - std::popcount(bits[first] & ~bits_from(from));
}

std::size_t count_set_runs(const std::uint64_t* bits, std::size_t count) {
  std::size_t runs = 0;
  std::uint64_t previous = 0;
  for (std::size_t word = 0; word < words_for(count); ++word) {
    runs += std::popcount(bits[word] & ~((bits[word] << 1) | (previous >> 63)));
    previous = bits[word];
  }
  return runs;
}

void append_bits(std::uint64_t* out, std::size_t offset, bool value, std::size_t count) {
  const std::uint64_t fill = value ? kAllBits : 0;
  if (offset % 64 != 0) {
    out[offset / 64] = (out[offset / 64] & ~bits_from(offset)) | (fill & bits_from(offset));
  }
  std::fill(out + words_for(offset), out + words_for(offset + count), fill);
  clear_tail(out, offset + count);
}

void append_bits(std::uint64_t* out, std::size_t offset, const void* bits, std::size_t from,
                 std::size_t count) {
  clear_tail(out, offset);
  if (count == 0) return;
  const auto* bytes = static_cast<const std::uint8_t*>(bits);
  out += offset / 64;
  if (const std::size_t used = offset % 64; used != 0) {
    const std::size_t head = std::min(count, 64 - used);
    *out++ |= read_bits(bytes, from, head) << used;
    from += head;
    count -= head;
  }
  copy_words(bytes, from, count / 64, out);
  if (const std::size_t tail = count % 64; tail != 0) {
    out[count / 64] = read_bits(bytes, from + count - tail, tail);
  }
}

void set_bits(std::uint64_t* bits, std::size_t from, std::size_t end) {
  if (from >= end) return;
  const std::size_t first = from / 64;
  const std::size_t last = (end - 1) / 64;
  if (first == last) {
    bits[first] |= bits_from(from) & bits_before(end);
    return;
  }
  bits[first] |= bits_from(from);
  std::fill(bits + first + 1, bits + last, kAllBits);
  bits[last] |= bits_before(end);
}

void and_bits(std::uint64_t* bits, const std::uint64_t* other, std::size_t count) {
  for (std::size_t word = 0; word < words_for(count); ++word) bits[word] &= other[word];
}

void and_not_bits(std::uint64_t* bits, const std::uint64_t* other, std::size_t count) {
  for (std::size_t word = 0; word < words_for(count); ++word) bits[word] &= ~other[word];
}

void or_bits(std::uint64_t* bits, const std::uint64_t* other, std::size_t count) {
  for (std::size_t word = 0; word < words_for(count); ++word) bits[word] |= other[word];
}

void invert_bits(std::uint64_t* bits, std::size_t count) {
  for (std::size_t word = 0; word < words_for(count); ++word) bits[word] = ~bits[word];
  clear_tail(bits, count);
}

std::size_t extract_bits(const std::uint64_t* bits, const std::uint64_t* mask, std::size_t count,
                         std::uint64_t* out) {
  if (auto* fast = vector_kernels.extract_bits) return fast(bits, mask, count, out);
  return MaskedBits<PortableWord>::extract(bits, mask, count, out);
}

void deposit_bits(const std::uint64_t* bits, const std::uint64_t* mask, std::size_t count,
                  std::uint64_t* out) {
  if (auto* fast = vector_kernels.deposit_bits) return fast(bits, mask, count, out);
  MaskedBits<PortableWord>::deposit(bits, mask, count, out);
}

void expand_groups(const std::uint64_t* chosen, const std::uint64_t* starts, std::size_t count,
                   bool open_chosen, std::uint64_t* out) {
  if (auto* fast = vector_kernels.expand_groups) {
    return fast(chosen, starts, count, open_chosen, out);
  }
  MaskedBits<PortableWord>::expand_groups(chosen, starts, count, open_chosen, out);
}

std::size_t rank_set_bits(const std::uint64_t* starts, const std::uint64_t* members,
                          std::size_t count, std::uint32_t base, std::uint32_t* out) {
  if (auto* fast = vector_kernels.rank_set_bits) return fast(starts, members, count, base, out);
  std::size_t written = 0;
  for (std::size_t word = 0; word < words_for(count); ++word) {
    for (std::uint64_t rest = starts[word]; rest != 0; rest &= rest - 1) {
      out[written++] = base + std::popcount(members[word] & ~rest & (rest - 1));
    }
    base += std::popcount(members[word]);
  }
  return written;
}

}  // namespace lamella::kernels
