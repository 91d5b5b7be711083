// The inner loops of decoding Zstandard. codec/zstd_decoder.cpp reads the headers around them, and
// the reference is the Zstandard library.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamella::kernels {

/// Bits that are read from the last to the first. Eight readable bytes precede them.
struct BackwardBits {
  const std::uint8_t* first;
  /// How many are unread.
  std::ptrdiff_t count;
};

inline constexpr unsigned kLongestHuffmanCode = 11;

/// Indexed by the next `kLongestHuffmanCode` bits: a code's length, and above that its byte. Some
/// spare entries follow.
struct HuffmanTable {
  std::uint16_t entries[(1 << kLongestHuffmanCode) + 8];
};

/// A stream of a block's literals, and the output that it has yet to fill.
struct HuffmanStream {
  BackwardBits bits;
  std::uint8_t* out;
  std::size_t count;
};

/// The streams that are decoded side by side. There are four or eight.
struct HuffmanStreams {
  HuffmanStream* const* each;
  std::size_t count;
};

/// A sequence is some literals and then a copy. Each of its three numbers has a table of states.
enum SequencePart : std::uint8_t { kLiteralLength, kOffset, kCopyLength };

/// A state of finite state entropy. The sum of three, one of each table, describes a sequence.
struct alignas(8) FseState {
  /// The sum of `state_bits` and the bits to add to the number's base; at least `kRare` in a rare
  /// state.
  std::uint8_t all_bits;
  /// The next state is `next` plus this many bits.
  std::uint8_t state_bits;
  std::uint16_t next;
  /// The base and the count of those bits, each in the field that the table has below. An offset's
  /// base is two to that power. A rare state has its base shifted left by five, and then the count.
  std::uint32_t number;

  /// Marks a length too large for its field.
  static constexpr std::uint8_t kRare = 64;
};

struct BitField {
  unsigned shift;
  unsigned width;
};
/// The fields are indexed by SequencePart.
inline constexpr BitField kBaseFields[] = {{0, 10}, {0, 0}, {10, 9}};
inline constexpr BitField kCountFields[] = {{19, 4}, {27, 5}, {23, 4}};

/// Each table has room for this many states, and they are numbered on from one table to the next.
inline constexpr std::size_t kFseTableSize = 512;

/// A block's sequences, part-way decoded.
struct Sequences {
  FseState tables[3 * kFseTableSize];
  /// The kernel keeps 32 set and 32 clear bytes here, where they need no register of their own.
  alignas(64) std::uint8_t masks[64];
  FseState states[3];
  BackwardBits bits;
  /// The first readable byte, which is the frame's.
  const std::uint8_t* in_begin;
  std::size_t count;
  /// The latest distances, which an offset below 4 refers to. There are three.
  std::uint32_t recent[4];

  /// The literals and the output are padded. The output has fewer than 2 ^ 31 bytes.
  const std::uint8_t* literals;
  const std::uint8_t* literals_end;
  std::uint8_t* out_begin;
  std::uint8_t* out;
  std::uint8_t* out_end;
};

}  // namespace lamella::kernels
