// Zstandard's two entropy coders, for writing (RFC 8878, section 4). All output is padded.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "kernels/bit_stream.h"

namespace lamella::internal::codec::zstd {

/// Ends a stream that will be read backwards, and returns where its bytes end.
inline std::uint8_t* close_backward_bits(kernels::BitStream& bits) {
  bits.put(1, 1);
  return bits.end();
}

/// Finite state entropy. Symbols are encoded from the last to the first.
class FseEncoder {
 public:
  static constexpr unsigned kMostStateBits = 7;
  /// How often each symbol comes.
  using Counts = std::array<std::uint32_t, 53>;

  /// At least one symbol comes. `state_bits` is 6 or 7.
  FseEncoder(const Counts& counts, unsigned state_bits);

  /// Returns whether just one symbol comes. The states then have no bits.
  bool has_one_symbol() const { return state_bits_ == 0; }
  /// Writes the table's description, or its one symbol, and returns the end of that.
  std::uint8_t* describe(std::uint8_t* to) const;

  /// Returns the state of the last symbol.
  std::uint32_t start(std::uint8_t symbol) const { return states_[symbols_[symbol].first]; }
  /// Adds the bits that lead from a state of `symbol` to `state`, and returns the former.
  std::uint32_t add(std::uint8_t symbol, std::uint32_t state, kernels::BitStream& bits) const {
    const Symbol& own = symbols_[symbol];
    const std::uint32_t width = (state + own.to_width) >> 8;
    const std::uint32_t rank = state >> width;
    bits.add(state - (rank << width), width);
    return states_[own.first + rank - own.share];
  }
  /// Writes the state of the first symbol.
  void finish(std::uint32_t state, kernels::BitStream& bits) const {
    bits.put(state - (1U << state_bits_), state_bits_);
  }

 private:
  struct Symbol {
    /// The symbol has `share` of the states, from `first` on.
    std::uint16_t share;
    std::uint16_t first;
    /// Added to a state, this gives the number of bits to write, times 256.
    std::uint32_t to_width;
  };

  unsigned state_bits_;
  std::array<Symbol, Counts().size()> symbols_{};
  /// The states are numbered from 2 ^ `state_bits_`, and are listed symbol by symbol.
  std::array<std::uint8_t, 1 << kMostStateBits> states_{};
};

/// Writes a Huffman table and the literals in four streams, and returns the end of those. Returns
/// null if that would save too little to be worth decoding. `to` has room for the literals and a
/// table.
std::uint8_t* put_huffman_coded(Bytes literals, std::uint8_t* to);

}  // namespace lamella::internal::codec::zstd
