#include "codec/zstd_tables.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <span>
#include <utility>

namespace lamella::internal::codec::zstd {
namespace {

using kernels::FseState;
using enum kernels::SequencePart;

constexpr std::size_t kMostSymbols = 53;

/// How many of 2 ^ `bits` states each symbol has. A share of -1 is one state, less than its due.
struct Shares {
  unsigned bits = 0;
  std::size_t symbol_count = 0;
  std::array<std::int16_t, kMostSymbols> of{};
};

/// What the symbols of a table stand for: states that do not lead anywhere yet.
struct Alphabet {
  unsigned most_bits = 0;
  std::size_t symbol_count = 0;
  std::array<FseState, kMostSymbols> states{};
};

/// The first `single_count` symbols stand for one number each. The others add these many bits to
/// theirs, and so cover the numbers up to the next one's.
constexpr Alphabet make_alphabet(kernels::SequencePart part, unsigned most_bits, std::uint32_t base,
                                 std::size_t single_count,
                                 std::initializer_list<std::uint8_t> added_bits) {
  Alphabet alphabet{most_bits, single_count + added_bits.size()};
  const auto [base_shift, base_width] = kernels::kBaseFields[part];
  for (std::size_t symbol = 0; symbol < alphabet.symbol_count; ++symbol) {
    const std::uint32_t bits =
        symbol < single_count ? 0 : added_bits.begin()[symbol - single_count];
    FseState& state = alphabet.states[symbol];
    state.all_bits = bits;
    state.number = bits << kernels::kCountFields[part].shift;
    if (part != kOffset && base >> base_width == 0) {
      state.number |= base << base_shift;
    } else if (part != kOffset) {
      state = {FseState::kRare, 0, 0, (base << 5) | bits};
    }
    base += std::uint32_t{1} << bits;
  }
  return alphabet;
}

/// A state's `number` is simply its weight.
constexpr Alphabet kWeights =
    make_alphabet(kLiteralLength, 6, 0, kernels::kLongestHuffmanCode + 1, {});

/// Both by SequencePart.
constexpr std::array kAlphabets = {
    make_alphabet(kLiteralLength, 9, 0, 16,
                  {1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}),
    make_alphabet(kOffset, 8, 1, 1, {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31}),
    make_alphabet(kCopyLength, 9, 3, 32,
                  {1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16})};
constexpr std::array kPredefined = {
    Shares{6, 36, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
                   2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
    Shares{5, 29, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                   1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    Shares{6, 53, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                   1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                   1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}};

/// Each share is stored plus one, in as few bits as the states that are left allow. Zeros come in
/// runs.
bool read_shares(Bytes& in, const Alphabet& alphabet, Shares& shares) {
  std::size_t position = 0;
  const auto peek = [&](unsigned count) {
    const std::size_t byte = std::min(position / 8, in.size());
    return (load<std::uint32_t>(in.data() + byte) >> (position % 8)) & ((1U << count) - 1);
  };
  shares.bits = peek(4) + 5;
  position = 4;
  if (shares.bits > alphabet.most_bits) return false;
  for (unsigned left = 1U << shares.bits; left > 0;) {
    if (shares.symbol_count >= alphabet.symbol_count) return false;
    const unsigned width = std::bit_width(left + 1);
    const unsigned short_values = (1U << width) - (left + 2);
    unsigned value = peek(width - 1);
    const bool is_short = value < short_values;
    if (!is_short && peek(width) != value) value = peek(width) - short_values;
    position += is_short ? width - 1 : width;
    shares.of[shares.symbol_count++] = static_cast<std::int16_t>(static_cast<int>(value) - 1);
    left -= value == 0 ? 1 : value - 1;
    for (unsigned run = 3; value == 1 && run == 3 && shares.symbol_count < kMostSymbols;
         position += 2) {
      shares.symbol_count += run = peek(2);
    }
  }
  if (divide_up(position, 8) > in.size()) return false;
  in = in.subspan(divide_up(position, 8));
  return true;
}

/// Returns the symbol of each state. The symbols take the states in strides, and pass over the last
/// ones, which belong to the rarest.
std::array<std::uint8_t, kernels::kFseTableSize> spread_symbols(const Shares& shares) {
  const std::size_t size = std::size_t{1} << shares.bits;
  std::array<std::uint8_t, kernels::kFseTableSize + 32> in_order;
  std::array<std::uint8_t, kMostSymbols + 1> rarest;
  std::size_t end = 0;
  std::size_t rarest_count = 0;
  for (std::size_t symbol = 0; symbol < shares.symbol_count; ++symbol) {
    const std::size_t share = std::max<int>(shares.of[symbol], 0);
    for (std::size_t i = 0; i <= share; i += 32) std::fill_n(&in_order[end + i], 32, symbol);
    end += share;
    rarest[rarest_count] = symbol;
    rarest_count += shares.of[symbol] < 0 ? 1 : 0;
  }
  std::array<std::uint8_t, kernels::kFseTableSize> symbols;
  const std::size_t stride = (size / 2) + (size / 8) + 3;
#pragma GCC unroll 4
  for (std::size_t step = 0, next = 0; step < size * stride; step += stride) {
    const std::size_t state = step & (size - 1);
    symbols[state] = in_order[next];
    next += state < end ? 1 : 0;
  }
  std::reverse_copy(rarest.data(), rarest.data() + rarest_count, symbols.data() + end);
  return symbols;
}

/// A symbol with a share of n gives its states the ranks from n on. In a table of 2 ^ b states,
/// `kWaysOn[2 ^ (b + 1) + rank]` is what the rank adds to `all_bits`, `state_bits` and `next`.
constexpr auto kWaysOn = [] {
  std::array<std::uint32_t, 4 * kernels::kFseTableSize> ways{};
  for (std::uint32_t size = 1; size <= kernels::kFseTableSize; size *= 2) {
    for (std::uint32_t rank = 1; rank < 2 * size; ++rank) {
      const std::uint32_t bits = std::bit_width(size) - std::bit_width(rank);
      ways[(2 * size) + rank] = bits | (bits << 8) | (((rank << bits) - size) << 16);
    }
  }
  return ways;
}();

/// The table's states are numbered from `first`.
void fill_table(const Shares& shares, const Alphabet& alphabet, std::size_t first,
                FseState* table) {
  const std::size_t size = std::size_t{1} << shares.bits;
  const auto symbols = spread_symbols(shares);
  std::array<std::uint32_t, kMostSymbols> ways;
  for (std::size_t symbol = 0; symbol < shares.symbol_count; ++symbol) {
    ways[symbol] = (2 * size) + std::abs(shares.of[symbol]);
  }
#pragma GCC unroll 4
  for (std::size_t state = 0; state < size; ++state) {
    const std::uint8_t symbol = symbols[state];
    store(table + first + state,
          load<std::uint64_t>(&alphabet.states[symbol]) + kWaysOn[ways[symbol]++] + (first << 16));
  }
}

/// A byte's weight w gives its code 2 ^ (w - 1) parts of the whole; 0 means that it has none.
struct Weights {
  std::size_t count = 0;
  std::array<std::uint8_t, 256> of{};
};

/// Two states take turns, until one asks for more bits than there are.
bool decode_weights(Bytes in, Weights& weights) {
  Shares shares;
  if (!read_shares(in, kWeights, shares)) return false;
  std::array<FseState, 1 << kWeights.most_bits> table;
  fill_table(shares, kWeights, 0, table.data());
  std::optional<kernels::BackwardBits> bits = open_bits(in);
  if (!bits || bits->count < 2 * static_cast<int>(shares.bits)) return false;
  std::size_t state = take_bits(*bits, shares.bits);
  std::size_t other = take_bits(*bits, shares.bits);
  while (bits->count >= 0) {
    if (weights.count + 2 >= weights.of.size()) return false;
    const FseState& current = table[state];
    weights.of[weights.count++] = current.number;
    state = std::exchange(other, current.next + take_bits(*bits, current.state_bits));
  }
  weights.of[weights.count++] = table[state].number;
  return true;
}

bool read_weights(Bytes& in, Weights& weights) {
  if (in.empty()) return false;
  const bool is_plain = in[0] >= 128;
  const std::size_t size = is_plain ? (in[0] - 126) / 2 : in[0];
  if (size >= in.size()) return false;
  const Bytes stored = in.subspan(1, size);
  if (is_plain) weights.count = in[0] - 127;
  for (std::size_t i = 0; i < weights.count; ++i) {
    weights.of[i] = i % 2 == 0 ? stored[i / 2] >> 4 : stored[i / 2] & 15;
  }
  in = in.subspan(1 + size);
  return is_plain || decode_weights(stored, weights);
}

}  // namespace

std::optional<kernels::BackwardBits> open_bits(Bytes stream) {
  if (stream.empty() || stream.back() == 0) return std::nullopt;
  return {{stream.data(), (8 * std::ssize(stream)) - 1 - std::countl_zero(stream.back())}};
}

std::uint64_t take_bits(kernels::BackwardBits& bits, unsigned count) {
  const std::uint64_t value = peek_bits(bits, count);
  bits.count -= count;
  return value;
}

std::optional<unsigned> read_sequence_table(Bytes& in, TableMode mode, kernels::SequencePart part,
                                            FseState* tables) {
  const Alphabet& alphabet = kAlphabets[part];
  const std::size_t first = part * kernels::kFseTableSize;
  if (mode == TableMode::OneSymbol) {
    if (in.empty() || in[0] >= alphabet.symbol_count) return std::nullopt;
    tables[first] = alphabet.states[in[0]];
    tables[first].next = first;
    in = in.subspan(1);
    return 0;
  }
  Shares shares = mode == TableMode::Predefined ? kPredefined[part] : Shares();
  if (mode == TableMode::Described && !read_shares(in, alphabet, shares)) return std::nullopt;
  fill_table(shares, alphabet, first, tables);
  return shares.bits;
}

bool read_huffman_table(Bytes& in, kernels::HuffmanTable& table) {
  Weights weights;
  if (!read_weights(in, weights)) return false;
  std::array<std::array<std::uint8_t, 256>, 16> bytes_by_weight;
  std::array<std::uint16_t, 16> counts{};
  std::uint32_t total = 0;
  for (std::size_t byte = 0; byte < weights.count; ++byte) {
    const unsigned weight = weights.of[byte];
    bytes_by_weight[weight][counts[weight]++] = byte;
    total += (1U << weight) / 2;
  }
  // The last weight is not stored: it makes the parts up to a power of two.
  const unsigned longest = std::bit_width(total);
  const std::uint32_t rest = (1U << longest) - total;
  if (total == 0 || longest > kernels::kLongestHuffmanCode || !std::has_single_bit(rest)) {
    return false;
  }
  bytes_by_weight[std::bit_width(rest)][counts[std::bit_width(rest)]++] = weights.count;
  if (counts[1] == 0) return false;

  // Longer codes come first, and equally long ones in the order of their bytes.
  std::uint16_t* next = table.entries;
  for (unsigned weight = 1; weight <= longest; ++weight) {
    const unsigned length = longest + 1 - weight;
    const std::size_t repeats = std::size_t{1} << (kernels::kLongestHuffmanCode - length);
    for (const std::uint8_t byte : std::span(bytes_by_weight[weight]).first(counts[weight])) {
      std::array<std::uint16_t, 8> eight;
      eight.fill((byte << 8) | length);
      for (std::size_t i = 0; i < repeats; i += eight.size()) store(next + i, eight);
      next += repeats;
    }
  }
  return true;
}

}  // namespace lamella::internal::codec::zstd
