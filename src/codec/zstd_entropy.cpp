#include "codec/zstd_entropy.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/zstd.h"

namespace lamella::internal::codec::zstd {
namespace {

/// A table of weights takes at most this many bytes.
constexpr std::size_t kMostTableBytes = 128;
/// Huffman codes have to save one part in so many.
constexpr std::size_t kLeastHuffmanSaving = 32;

using ByteCounts = std::array<std::uint32_t, 256>;
/// The bits of each byte's code, or 0 if it has none.
using CodeLengths = std::array<std::uint8_t, 256>;

ByteCounts count_bytes(Bytes bytes) {
  // With one table, a run of equal bytes would wait for each of its increments.
  std::array<ByteCounts, 4> counts{};
  std::size_t i = 0;
  for (; i + 4 <= bytes.size(); i += 4) {
    for (std::size_t k = 0; k < 4; ++k) ++counts[k][bytes[i + k]];
  }
  for (; i < bytes.size(); ++i) ++counts[0][bytes[i]];
  for (i = 0; i < 256; ++i) counts[0][i] += counts[1][i] + counts[2][i] + counts[3][i];
  return counts[0];
}

/// Runs Huffman's algorithm on two or more ascending `leaves`, each a count above its byte. Smaller
/// counts than `least` are raised to that.
CodeLengths huffman_lengths(std::span<const std::uint32_t> leaves, std::uint32_t least) {
  // Inner nodes follow the leaves, and are made in ascending order too.
  std::array<std::uint32_t, 512> totals;
  std::array<std::uint16_t, 512> parents;
  const std::size_t root = (2 * leaves.size()) - 2;
  totals.fill(UINT32_MAX);
  for (std::size_t i = 0; i < leaves.size(); ++i) totals[i] = std::max(leaves[i] >> 8, least);
  for (std::size_t node = leaves.size(), leaf = 0, inner = node; node <= root; ++node) {
    const auto adopt_lightest = [&] {
      const bool is_leaf = leaf < leaves.size() && totals[leaf] <= totals[inner];
      const std::size_t child = is_leaf ? leaf++ : inner++;
      parents[child] = node;
      return totals[child];
    };
    const std::uint32_t first = adopt_lightest();
    totals[node] = first + adopt_lightest();
  }
  std::array<std::uint8_t, 512> depths{};
  for (std::size_t node = root; node-- > 0;) depths[node] = depths[parents[node]] + 1;
  CodeLengths lengths{};
  for (std::size_t i = 0; i < leaves.size(); ++i) lengths[leaves[i] & 0xFF] = depths[i];
  return lengths;
}

/// Returns all zeros if fewer than two bytes come.
CodeLengths choose_lengths(const ByteCounts& counts, std::size_t total) {
  std::array<std::uint32_t, 256> all;
  std::size_t count = 0;
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    if (counts[byte] != 0) all[count++] = (counts[byte] << 8) | byte;
  }
  if (count < 2) return {};
  const std::span leaves(all.data(), count);
  std::ranges::sort(leaves);
  for (std::uint32_t least = (total >> kernels::kLongestHuffmanCode) + 1;; least *= 2) {
    const CodeLengths lengths = huffman_lengths(leaves, least);
    if (std::ranges::max(lengths) <= kernels::kLongestHuffmanCode) return lengths;
  }
}

/// Returns null if the format cannot hold these weights.
std::uint8_t* put_weights(Bytes weights, std::uint8_t* to) {
  constexpr std::size_t kMostPlainWeights = 128;
  if (weights.size() <= kMostPlainWeights) {
    *to++ = 127 + weights.size();
    for (std::size_t i = 0; i < weights.size(); i += 2) {
      *to++ = (weights[i] << 4) | (i + 1 < weights.size() ? weights[i + 1] : 0);
    }
    return to;
  }
  FseEncoder::Counts counts{};
  for (const std::uint8_t weight : weights) ++counts[weight];
  const FseEncoder encoder(counts, 6);
  if (encoder.has_one_symbol()) return nullptr;

  // One state has the even places, and another the odd ones.
  kernels::BitStream bits(encoder.describe(to + 1));
  std::array<std::uint32_t, 2> states{};
  for (std::size_t i = weights.size(); i-- > 0;) {
    states[i % 2] = i + 2 >= weights.size() ? encoder.start(weights[i])
                                            : encoder.add(weights[i], states[i % 2], bits);
    bits.flush();
  }
  encoder.finish(states[1], bits);
  encoder.finish(states[0], bits);
  std::uint8_t* const end = close_backward_bits(bits);
  *to = end - (to + 1);
  return end <= to + kMostTableBytes ? end : nullptr;
}

class HuffmanEncoder {
 public:
  explicit HuffmanEncoder(const CodeLengths& lengths)
      : lengths_(lengths), longest_(std::ranges::max(lengths)) {
    // Longer codes come first, and equally long ones in the order of their bytes.
    std::array<std::uint32_t, kernels::kLongestHuffmanCode + 1> counts{};
    for (const std::uint8_t length : lengths) ++counts[length];
    decltype(counts) next{};
    for (unsigned length = longest_; length > 1; --length) {
      next[length - 1] = (next[length] + counts[length]) / 2;
    }
    for (std::size_t byte = 0; byte < 256; ++byte) codes_[byte] = next[lengths[byte]]++;
  }

  /// Returns null if the format cannot hold the table. The last code's weight is left out.
  std::uint8_t* describe(std::uint8_t* to) const {
    std::array<std::uint8_t, 256> weights{};
    std::size_t last = 0;
    for (std::size_t byte = 0; byte < 256; ++byte) {
      if (lengths_[byte] == 0) continue;
      weights[byte] = longest_ + 1 - lengths_[byte];
      last = byte;
    }
    return put_weights({weights.data(), last}, to);
  }

  std::uint8_t* put_stream(Bytes bytes, std::uint8_t* to) const {
    kernels::BitStream bits(to);
    std::size_t left = bytes.size();
    for (; left >= 4; left -= 4) {
      std::uint64_t word = 0;
      unsigned width = 0;
      for (const std::uint8_t byte : bytes.subspan(left - 4).first<4>()) {
        word = (word << lengths_[byte]) | codes_[byte];
        width += lengths_[byte];
      }
      bits.put(word, width);
    }
    while (left-- > 0) bits.put(codes_[bytes[left]], lengths_[bytes[left]]);
    return close_backward_bits(bits);
  }

 private:
  CodeLengths lengths_;
  unsigned longest_;
  std::array<std::uint32_t, 256> codes_;
};

}  // namespace

FseEncoder::FseEncoder(const Counts& counts, unsigned state_bits) {
  const std::size_t used = counts.size() - std::ranges::count(counts, 0U);
  const std::size_t total = std::reduce(counts.begin(), counts.end());
  state_bits_ = used == 1 ? 0 : state_bits;
  const std::uint32_t size = 1U << state_bits_;
  std::uint32_t left = size;
  for (std::size_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] == 0) continue;
    symbols_[symbol].share = 1 + (counts[symbol] * (size - used) / total);
    left -= symbols_[symbol].share;
  }
  symbols_[std::ranges::max_element(counts) - counts.begin()].share += left;

  const std::uint32_t stride = (size / 2) + (size / 8) + 3;
  std::array<std::uint8_t, 1 << kMostStateBits> owners{};
  std::array<std::uint16_t, Counts().size()> next{};
  for (std::uint32_t symbol = 0, first = 0; symbol < counts.size(); ++symbol) {
    Symbol& own = symbols_[symbol];
    const std::uint32_t most_width = state_bits_ + 1 - std::bit_width(own.share);
    own.to_width = (most_width << 8) - (std::uint32_t{own.share} << most_width);
    own.first = next[symbol] = first;
    for (; first < own.first + own.share; ++first) owners[first * stride % size] = symbol;
  }
  for (std::uint32_t state = 0; state < size; ++state)
    states_[next[owners[state]]++] = size + state;
}

/// Each share is stored plus one, in as few bits as the states that are left allow. Zeros come in
/// runs.
std::uint8_t* FseEncoder::describe(std::uint8_t* to) const {
  if (has_one_symbol()) {
    *to = std::ranges::max_element(symbols_, {}, &Symbol::share) - symbols_.begin();
    return to + 1;
  }
  kernels::BitStream bits(to);
  bits.put(state_bits_ - 5, 4);
  for (unsigned left = 1U << state_bits_, symbol = 0; left > 0;) {
    const unsigned share = symbols_[symbol++].share;
    const unsigned value = share + 1;
    const unsigned width = std::bit_width(left + 1);
    const unsigned short_values = (1U << width) - (left + 2);
    bits.put(value >> (width - 1) == 0 ? value : value + short_values,
             value < short_values ? width - 1 : width);
    left -= share;
    for (unsigned run = 3; share == 0 && run == 3; bits.put(run, 2)) {
      for (run = 0; run < 3 && symbols_[symbol].share == 0; ++run) ++symbol;
    }
  }
  return bits.end();
}

std::uint8_t* put_huffman_coded(Bytes literals, std::uint8_t* to) {
  if (literals.size() <= kMostTableBytes) return nullptr;
  const ByteCounts counts = count_bytes(literals);
  const CodeLengths lengths = choose_lengths(counts, literals.size());
  const std::size_t bits = std::inner_product(counts.begin(), counts.end(), lengths.begin(), 0U);
  const std::size_t saving = literals.size() / kLeastHuffmanSaving;
  if (bits == 0 || (bits / 8) + kMostTableBytes + saving > literals.size()) return nullptr;

  const HuffmanEncoder encoder(lengths);
  std::uint8_t* const sizes = encoder.describe(to);
  if (sizes == nullptr) return nullptr;
  to = sizes + (3 * sizeof(std::uint16_t));
  const std::size_t quarter = divide_up(literals.size(), 4);
  for (std::size_t i = 0; i < 3; ++i) {
    std::uint8_t* const end = encoder.put_stream(literals.subspan(i * quarter, quarter), to);
    store(sizes + (i * sizeof(std::uint16_t)), static_cast<std::uint16_t>(end - to));
    to = end;
  }
  return encoder.put_stream(literals.subspan(3 * quarter), to);
}

}  // namespace lamella::internal::codec::zstd
