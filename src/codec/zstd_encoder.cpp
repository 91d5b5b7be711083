// The frame has one block, whose layout zstd_decoder.cpp gives.
#include "codec/zstd_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "codec/zstd_entropy.h"

namespace lamella::internal::codec::zstd {
namespace {

/// The headers and tables of a frame take less than this.
constexpr std::size_t kMostHeaderBytes = 1024;
/// The states and extra bits of a sequence take less than this.
constexpr std::size_t kMostSequenceBytes = 9;

/// A number as a symbol and the `width` extra bits that tell it from the symbol's other numbers.
struct CodedNumber {
  std::uint8_t symbol;
  std::uint8_t width;
  std::uint16_t extra;
};

/// Codes the lengths of literals or of copies, counted from the least that is allowed.
class LengthCoder {
 public:
  /// The first symbols stand for one length each, and the next have these extra bits. Beyond the
  /// lengths that those cover, there is a symbol for each power of two.
  constexpr LengthCoder(std::size_t single_count, std::initializer_list<std::uint8_t> widths) {
    const auto end = static_cast<std::uint8_t>(single_count + widths.size());
    for (; symbol_count_ < end; ++symbol_count_) {
      const std::uint8_t width =
          symbol_count_ < single_count ? 0 : widths.begin()[symbol_count_ - single_count];
      for (std::uint16_t extra = 0; extra >> width == 0; ++extra) {
        short_[short_count_++] = {symbol_count_, width, extra};
      }
    }
  }

  CodedNumber operator()(std::uint32_t length) const {
    if (length < short_count_) [[likely]]
      return short_[length];
    const std::uint8_t width = std::bit_width(length) - 1;
    return {static_cast<std::uint8_t>(symbol_count_ + width - std::countr_zero(short_count_)),
            width, static_cast<std::uint16_t>(length - (1U << width))};
  }

 private:
  std::array<CodedNumber, 128> short_{};
  std::uint32_t short_count_ = 0;
  std::uint8_t symbol_count_ = 0;
};

constexpr LengthCoder kCodeLiteralLength(16, {1, 1, 1, 1, 2, 2, 3, 3, 4});
constexpr LengthCoder kCodeCopyLength(32, {1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5});

/// An offset of 1 stands for the last distance, and the next two for older ones.
CodedNumber code_distance(std::uint32_t distance, std::uint32_t last) {
  if (distance == last) [[likely]]
    return {};
  const std::uint8_t width = std::bit_width(distance + 3) - 1;
  return {width, width, static_cast<std::uint16_t>(distance + 3 - (1U << width))};
}

struct CodedSequence {
  CodedNumber literals;
  CodedNumber offset;
  CodedNumber copy;
};

/// Stores a little-endian number of up to eight bytes.
std::uint8_t* put_number(std::uint64_t number, std::size_t size, std::uint8_t* to) {
  std::memcpy(to, &number, size);
  return to + size;
}

std::uint8_t* put_literals(Bytes literals, std::uint8_t* to) {
  // Raw and Huffman-coded literals both get the form of header that has the widest size fields.
  constexpr std::uint64_t kRaw = 0b1100;
  constexpr std::uint64_t kInFourStreams = 0b1110;
  const std::uint64_t count = literals.size();
  std::uint8_t* const end = put_huffman_coded(literals, to + 5);
  if (end == nullptr)
    return std::ranges::copy(literals, put_number(kRaw | (count << 4), 3, to)).out;
  put_number(kInFourStreams | (count << 4) | (std::uint64_t(end - (to + 5)) << 22), 5, to);
  return end;
}

std::uint8_t* put_sequence_count(std::size_t count, std::uint8_t* to) {
  constexpr std::size_t kLeastOfThreeBytes = 0x7F00;
  if (count < 128) return put_number(count, 1, to);
  if (count < kLeastOfThreeBytes) return put_number(128 | (count >> 8) | (count << 8), 2, to);
  return put_number(255 | ((count - kLeastOfThreeBytes) << 8), 3, to);
}

std::uint8_t* put_sequences(std::span<const CodedSequence> sequences, std::uint8_t* to) {
  std::array<FseEncoder::Counts, 3> counts{};
  for (const CodedSequence& sequence : sequences) {
    ++counts[0][sequence.literals.symbol];
    ++counts[1][sequence.offset.symbol];
    ++counts[2][sequence.copy.symbol];
  }
  const FseEncoder literals(counts[0], FseEncoder::kMostStateBits);
  const FseEncoder offsets(counts[1], FseEncoder::kMostStateBits);
  const FseEncoder copies(counts[2], FseEncoder::kMostStateBits);
  const auto mode = [](const FseEncoder& table) { return table.has_one_symbol() ? 1 : 2; };
  to = put_sequence_count(sequences.size(), to);
  *to++ = (mode(literals) << 6) | (mode(offsets) << 4) | (mode(copies) << 2);

  kernels::BitStream bits(copies.describe(offsets.describe(literals.describe(to))));
  const auto put_extra_bits = [&bits](const CodedSequence& sequence) {
    bits.flush();
    if ((sequence.literals.width | sequence.copy.width | sequence.offset.width) == 0) return;
    bits.add(sequence.literals.extra, sequence.literals.width);
    bits.add(sequence.copy.extra, sequence.copy.width);
    bits.put(sequence.offset.extra, sequence.offset.width);
  };
  std::uint32_t literal_state = literals.start(sequences.back().literals.symbol);
  std::uint32_t offset_state = offsets.start(sequences.back().offset.symbol);
  std::uint32_t copy_state = copies.start(sequences.back().copy.symbol);
  put_extra_bits(sequences.back());
  for (std::size_t i = sequences.size() - 1; i-- > 0;) {
    offset_state = offsets.add(sequences[i].offset.symbol, offset_state, bits);
    copy_state = copies.add(sequences[i].copy.symbol, copy_state, bits);
    literal_state = literals.add(sequences[i].literals.symbol, literal_state, bits);
    put_extra_bits(sequences[i]);
  }
  copies.finish(copy_state, bits);
  offsets.finish(offset_state, bits);
  literals.finish(literal_state, bits);
  return close_backward_bits(bits);
}

std::uint8_t* put_block(Bytes in, std::span<const Repeat> repeats, std::uint8_t* to) {
  MutableBuffer literals(in.size());
  MutableBuffer room;
  auto* const sequences = room.extend<CodedSequence>(repeats.size());
  std::uint8_t* literal = literals.data();
  CodedSequence* sequence = sequences;
  Repeat last{0, 0, 1};
  for (const Repeat repeat : repeats) {
    const std::uint32_t count = repeat.begin - last.end;
    copy_padded(literal, in.data() + last.end, count);
    literal += count;
    *sequence++ = {kCodeLiteralLength(count), code_distance(repeat.distance, last.distance),
                   kCodeCopyLength(repeat.end - repeat.begin - kShortestRepeat)};
    last = repeat;
  }
  literal = std::ranges::copy(in.subspan(last.end), literal).out;
  return put_sequences({sequences, repeats.size()}, put_literals({literals.data(), literal}, to));
}

}  // namespace

void encode_frame(Bytes in, std::span<const Repeat> repeats, MutableBuffer& out) {
  // The magic number, and flags which say that the size follows in four bytes and is the window.
  constexpr std::uint64_t kFrameStart = 0xA0'FD2FB528;
  constexpr std::uint64_t kLastRawBlock = 0b001;
  constexpr std::uint64_t kLastCompressedBlock = 0b101;
  std::uint8_t* to =
      out.extend(kMostHeaderBytes + in.size() + (repeats.size() * kMostSequenceBytes));
  std::uint8_t* const block_header = put_number(in.size(), 4, put_number(kFrameStart, 5, to));
  std::uint8_t* const block = block_header + 3;
  to = put_block(in, repeats, block);
  const bool is_smaller = to < block + in.size();
  if (!is_smaller) to = std::ranges::copy(in, block).out;
  put_number((is_smaller ? kLastCompressedBlock : kLastRawBlock) | ((to - block) << 3), 3,
             block_header);
  out.resize(to - out.data());
}

}  // namespace lamella::internal::codec::zstd
