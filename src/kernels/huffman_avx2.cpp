// Zstandard's literals. Each code waits for the length of the last, so several streams take turns.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

/// A stream's next bits, at the top of a word. A set bit below them shows how far they have moved.
class CodeReader {
 public:
  /// Has the bits for this many codes after a refill.
  static constexpr std::size_t kCodes = 5;

  CodeReader() = default;
  explicit CodeReader(const BackwardBits& bits)
      : at_(bits.first + (bits.count >> 3) - 7),
        word_(std::uint64_t{1} << (8 - (bits.count & 7))) {}

  void refill() {
    const std::uint64_t used = _tzcnt_u64(word_);
    at_ -= used / 8;
    std::memcpy(&word_, at_, sizeof(word_));
    word_ = (word_ | 1) << (used % 8);
  }

  std::uint16_t take(const HuffmanTable& table, std::uint64_t to_index) {
    const std::uint32_t entry = table.entries[word_ >> to_index];
    word_ <<= entry & 63;
    return entry;
  }

  void update(BackwardBits& bits) const {
    bits.count = (8 * (at_ + 8 - bits.first)) - _tzcnt_u64(word_);
  }

 private:
  const std::uint8_t* at_ = nullptr;
  std::uint64_t word_ = 0;
};

/// Hands the stream the bytes of `count` entries, which are padded.
void deliver(const std::uint16_t* entries, std::size_t count, HuffmanStream& stream) {
  const auto high = [&](std::size_t at) { return _mm256_srli_epi16(load(entries + at), 8); };
  std::uint8_t* const out = stream.out;
  std::size_t i = 0;
  // The next stream's output follows, so a vector may spill only within this one's.
  for (const std::size_t room = stream.count; i < count && i + 32 <= room; i += 32) {
    store(out + i, order_packed<2>(_mm256_packus_epi16(high(i), high(i + 16))));
  }
  for (; i < count; ++i) out[i] = entries[i] >> 8;
  stream.out += count;
  stream.count -= count;
}

/// Decodes the streams side by side, for as long as each has a round of codes left.
template <std::size_t kStreams>
[[gnu::noinline]] void decode_streams(const HuffmanTable& table, HuffmanStream* const* streams) {
  constexpr std::size_t kRound = CodeReader::kCodes;
  constexpr std::size_t kRow = 128 * kRound;
  // Storing whole entries saves an instruction for each.
  alignas(32) std::uint16_t entries[kStreams * kRow];
  std::uint64_t to_index = 64 - kLongestHuffmanCode;
  asm("" : "+r"(to_index));  // a shift by a register needs no copy of the word
  for (;;) {
    std::size_t count = kRow;
    CodeReader readers[kStreams];
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kStreams; ++s) {
      count = min(count, min(streams[s]->count, streams[s]->bits.count / kLongestHuffmanCode));
      readers[s] = CodeReader(streams[s]->bits);
    }
    count -= count % kRound;
    if (count == 0) return;

    // GCC would otherwise gather neighbouring stores in registers, which takes longer.
    for (volatile std::uint16_t* next = entries; next != entries + count; next += kRound) {
#pragma GCC unroll 8
      for (CodeReader& reader : readers) reader.refill();
#pragma GCC unroll 40
      for (std::size_t i = 0; i < kStreams * kRound; ++i) {
        next[(i % kStreams * kRow) + (i / kStreams)] = readers[i % kStreams].take(table, to_index);
      }
    }
#pragma GCC unroll 8
    for (std::size_t s = 0; s < kStreams; ++s) readers[s].update(streams[s]->bits);
    for (std::size_t s = 0; s < kStreams; ++s) deliver(entries + (s * kRow), count, *streams[s]);
  }
}

void decode_huffman(const HuffmanTable& table, HuffmanStreams streams) {
  (streams.count == 8 ? decode_streams<8> : decode_streams<4>)(table, streams.each);
}

}  // namespace

void add_huffman_kernels(VectorKernels& table) { table.decode_huffman = decode_huffman; }

}  // namespace lamella::kernels::avx2
