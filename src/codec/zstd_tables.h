// The entropy tables of a Zstandard block, from their descriptions (RFC 8878, section 4).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "kernels/zstd.h"

namespace lamella::internal::codec::zstd {

/// Finds the mark that ends a stream. Returns std::nullopt if there is none.
std::optional<kernels::BackwardBits> open_bits(Bytes stream);
/// Returns the next bits, up to 56, with anything in place of those before the first. `bits` has
/// not been overdrawn yet.
inline std::uint64_t peek_bits(const kernels::BackwardBits& bits, unsigned count) {
  const auto word = load<std::uint64_t>(bits.first + (bits.count >> 3) - 7);
  return (word >> (56 + (bits.count & 7) - count)) & ((std::uint64_t{1} << count) - 1);
}
/// Returns the next bits as `peek_bits` does, and consumes them. That may overdraw the bits.
std::uint64_t take_bits(kernels::BackwardBits& bits, unsigned count);

/// How a block gives one of its tables for sequences.
enum class TableMode : std::uint8_t { Predefined, OneSymbol, Described, Repeated };

// The next two functions take a table's description off the front of `in`, which is padded, and
// fail if it is damaged.

/// Fills the table of `part` among the `tables`, and returns the bits of a state. `mode` is not
/// `Repeated`.
std::optional<unsigned> read_sequence_table(Bytes& in, TableMode mode, kernels::SequencePart part,
                                            kernels::FseState* tables);
bool read_huffman_table(Bytes& in, kernels::HuffmanTable& table);

}  // namespace lamella::internal::codec::zstd
