// Each code waits for the length of the last, and four streams are too few to keep a CPU busy. So
// a second reader starts in the middle of each. It may well start within a code, and then reads
// nonsense, but only until one of its codes happens to end where a true one does. That seldom takes
// long, and from there on both readers would agree.
#include "codec/zstd_huffman.h"

#include <algorithm>
#include <array>

#include "codec/zstd_tables.h"
#include "kernels/vector_kernels.h"

namespace lamella::internal::codec::zstd {
namespace {

using kernels::HuffmanStream;
using kernels::HuffmanTable;

/// Joining the halves of a shorter stream would cost more than it saves.
constexpr std::size_t kLeastCodesToHalve = 1500;

std::uint8_t take_code(const HuffmanTable& table, kernels::BackwardBits& bits) {
  const std::uint16_t entry = table.entries[peek_bits(bits, kernels::kLongestHuffmanCode)];
  bits.count -= entry & 0xff;
  return entry >> 8;
}

/// Decodes until no more than `bit_count` bits are left, or the output is full.
void decode_down_to(const HuffmanTable& table, HuffmanStream& stream, std::ptrdiff_t bit_count) {
  HuffmanStream local = stream;  // which the output cannot alias
  for (; local.count > 0 && local.bits.count > bit_count; --local.count) {
    *local.out++ = take_code(table, local.bits);
  }
  stream = local;
}

/// A stream that two readers decode, from its start and from its middle.
class Halves {
 public:
  /// All lengths of codes may share a factor, and a reader that is out of step with it would stay
  /// so. The table's first code is the longest, and the front has a multiple of its length.
  Halves(const HuffmanTable& table, const HuffmanStream& whole, std::uint8_t* spare)
      : middle_(whole.bits.count -
                (whole.bits.count / 2 / (table.entries[0] & 0xff) * (table.entries[0] & 0xff))),
        spare_(spare),
        front_{{whole.bits.first + (middle_ / 8), whole.bits.count - (middle_ / 8 * 8)},
               whole.out,
               whole.count},
        back_{{whole.bits.first, middle_}, spare, whole.count} {}

  HuffmanStream* front() { return &front_; }
  HuffmanStream* back() { return &back_; }

  /// Returns what is left of the whole stream. If the readers do not meet soon, that includes all
  /// that the second one did.
  HuffmanStream join(const HuffmanTable& table) const {
    constexpr std::ptrdiff_t kMostNonsense = 500;
    HuffmanStream whole = front_;
    whole.bits = {back_.bits.first, front_.bits.count + (middle_ / 8 * 8)};
    kernels::BackwardBits retraced{back_.bits.first, middle_};
    const std::uint8_t* const last = spare_ + std::min(kMostNonsense, back_.out - spare_);
    for (const std::uint8_t* first = spare_; first < last; ++first) {
      decode_down_to(table, whole, retraced.count);
      const std::size_t count = back_.out - first;
      if (whole.bits.count == retraced.count && count <= whole.count) {
        return {back_.bits, std::copy_n(first, count, whole.out), whole.count - count};
      }
      take_code(table, retraced);
    }
    return whole;
  }

 private:
  std::ptrdiff_t middle_;
  std::uint8_t* spare_;
  HuffmanStream front_;
  HuffmanStream back_;
};

void decode_in_halves(const HuffmanTable& table, std::span<HuffmanStream, 4> streams,
                      std::uint8_t* spare) {
  const auto halve = [&](std::size_t i) {
    return Halves(table, streams[i], spare + (streams[i].out - streams[0].out));
  };
  std::array halves = {halve(0), halve(1), halve(2), halve(3)};
  std::array<HuffmanStream*, 8> parts{};
  for (std::size_t i = 0; i < 4; ++i) {
    parts[i] = halves[i].front();
    parts[4 + i] = halves[i].back();
  }
  kernels::vector_kernels.decode_huffman(table, {parts.data(), 8});
  // Where codes are shorter, a half has more of them, so the four with the most left go on.
  const auto codes_left = [](const HuffmanStream* part) {
    return std::min<std::size_t>(part->count, part->bits.count / kernels::kLongestHuffmanCode);
  };
  constexpr std::size_t kWorthwhile = 16;
  for (;;) {
    std::ranges::sort(parts, std::greater(), codes_left);
    if (codes_left(parts[3]) < kWorthwhile) break;
    kernels::vector_kernels.decode_huffman(table, {parts.data(), 4});
  }
  for (std::size_t i = 0; i < 4; ++i) streams[i] = halves[i].join(table);
}

}  // namespace

bool decode_huffman_stream(const HuffmanTable& table, HuffmanStream stream) {
  decode_down_to(table, stream, 0);
  return stream.count == 0 && stream.bits.count == 0;
}

bool decode_huffman_streams(const HuffmanTable& table, std::span<HuffmanStream, 4> streams,
                            std::uint8_t* spare) {
  if (streams[0].count >= kLeastCodesToHalve) decode_in_halves(table, streams, spare);
  if (std::ranges::any_of(streams, [](const auto& one) { return one.bits.count < 0; }))
    return false;
  const std::array all = {streams.data(), &streams[1], &streams[2], &streams[3]};
  kernels::vector_kernels.decode_huffman(table, {all.data(), all.size()});
  return std::ranges::all_of(streams,
                             [&](const auto& one) { return decode_huffman_stream(table, one); });
}

}  // namespace lamella::internal::codec::zstd
