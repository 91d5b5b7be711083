// The loops of extract_bits, deposit_bits and expand_groups (see bitmap.h), over any way to extract
// and deposit the bits of one word. Instantiate them with a type private to the file, which keeps
// each instruction set's copy private too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/bitmap.h"

namespace lamella::kernels {

/// `Word::extract(bits, mask)` and `Word::deposit(bits, mask)` act as x86's PEXT and PDEP do.
template <class Word>
class MaskedBits {
 public:
  static std::size_t extract(const std::uint64_t* bits, const std::uint64_t* mask,
                             std::size_t count, std::uint64_t* out) {
    std::size_t total = 0;
    std::uint64_t pending = 0;
    for (std::size_t i = 0; i < words_for(count); ++i) {
      if (mask[i] == 0) continue;
      const std::uint64_t packed = Word::extract(bits[i], mask[i]);
      const std::size_t used = total % 64;
      const std::size_t size = __builtin_popcountll(mask[i]);
      pending |= packed << used;
      out[total / 64] = pending;
      const std::uint64_t unfilled = ((used + size) / 64) - 1;  // all ones or none: no branch
      pending = (pending & unfilled) | ((packed >> 1) >> (63 - used));
      total += size;
    }
    if (total % 64 != 0) out[total / 64] = pending;
    return total;
  }

  static void deposit(const std::uint64_t* bits, const std::uint64_t* mask, std::size_t count,
                      std::uint64_t* out) {
    std::size_t position = 0;
    for (std::size_t i = 0; i < words_for(count); ++i) {
      const std::uint64_t slots = mask[i];
      out[i] = Word::deposit(take(bits, position, slots), slots);
    }
  }

  /// The members of a group are the bits 2^end - 2^start, so one subtraction fills every chosen
  /// group of a word. A group ends where the next starts, or at 2^64, which wraps to nothing.
  static void expand_groups(const std::uint64_t* chosen, const std::uint64_t* starts,
                            std::size_t count, bool open_chosen, std::uint64_t* out) {
    std::size_t position = 0;
    std::uint64_t open = open_chosen ? 1 : 0;
    for (std::size_t i = 0; i < words_for(count); ++i) {
      const std::uint64_t groups = take(chosen, position, starts[i]);
      const std::uint64_t ends = Word::deposit((groups << 1) | open, starts[i]);
      out[i] = ends - Word::deposit(groups, starts[i]) - open;
      open = out[i] >> 63;
    }
    if (count % 64 != 0) out[count / 64] &= low_bits(count % 64);
  }

 private:
  /// Consumes one bit for each set bit of `slots`. The result's higher bits are junk.
  static std::uint64_t take(const std::uint64_t* bits, std::size_t& position, std::uint64_t slots) {
    if (slots == 0) return 0;
    const std::size_t shift = position % 64;
    const std::uint64_t low = bits[position / 64] >> shift;
    position += __builtin_popcountll(slots);
    return low | ((bits[(position - 1) / 64] << 1) << (63 - shift));
  }
};

}  // namespace lamella::kernels
