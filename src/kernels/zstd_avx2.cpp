// Zstandard's sequences. A column has one for every few bytes, and decoding them one by one takes
// about a hundred instructions each, with branches that varied offsets defeat. Here they go in
// batches: a loop follows the states and does nothing else, vectors work out the numbers, and a
// loop with no branch for the usual cases copies.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

using Byte = std::uint8_t;
using Batch = SequenceBatch;

/// A sequence's bits add to its numbers in the first order, and then give states in the second.
constexpr SequencePart kNumberOrder[] = {kOffset, kCopyLength, kLiteralLength};
constexpr SequencePart kStateOrder[] = {kLiteralLength, kCopyLength, kOffset};

/// One load always brings this many.
constexpr unsigned kBitsOfOneLoad = 56;

/// The `count` bits below this address, which is in bits, with anything above them.
[[gnu::always_inline]] inline std::uint64_t bits_below(std::uintptr_t position, unsigned count) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const Byte*>(position / 8) - 7, sizeof(word));
  return word >> (((position | kBitsOfOneLoad) - count) & 63);
}

std::uintptr_t origin(const BackwardBits& bits) {
  return 8 * reinterpret_cast<std::uintptr_t>(bits.first);
}

/// Reads the low bits of a word, as many as the low byte of `count` says, and drops them.
[[gnu::always_inline]] inline std::uint64_t take_low(std::uint64_t& word, std::uint64_t count) {
  const std::uint64_t value = _bzhi_u64(word, count);
  word >>= count & 63;
  return value;
}

/// Goes from states to states, which is a chain of 13 cycles for each sequence.
class Follower {
 public:
  explicit Follower(const Sequences& block)
      : position_(origin(block.bits) + block.bits.count),
        states_{block.states[0], block.states[1], block.states[2]} {}

  /// Stays put and returns false at a sequence that is rare, or too long for one load. Does not
  /// look for the end of the bits.
  [[gnu::always_inline]] bool step(Sequences& block, std::size_t index) {
    std::uint64_t entries[3];
#pragma GCC unroll 3
    for (int part = 0; part < 3; ++part) {
      std::memcpy(&entries[part], &block.tables[states_[part]], sizeof(FseState));
    }
    std::uint64_t sum = entries[kOffset] + entries[kCopyLength];
    asm("" : "+r"(sum));  // the third arrives last
    sum += entries[kLiteralLength];
    block.batch.sums[index] = sum;
    const unsigned all_bits = (sum >> 8) & 0xff;
    if (all_bits > kBitsOfOneLoad) [[unlikely]]
      return false;
    std::uint64_t word = bits_below(position_, all_bits);
    position_ -= all_bits;
#pragma GCC unroll 3
    for (int i = 2; i >= 0; --i) {
      const std::uint64_t entry = entries[kStateOrder[i]];
      const std::uint64_t added = take_low(word, entry);
      states_[kStateOrder[i]] = added + (static_cast<std::uint32_t>(entry) >> 16);
    }
    block.batch.bits[index] = word;
    return true;
  }

  [[gnu::always_inline]] void update(Sequences& block) const {
    block.bits.count = position_ - origin(block.bits);
#pragma GCC unroll 3
    for (int part = 0; part < 3; ++part) block.states[part] = states_[part];
  }

 private:
  std::uintptr_t position_;
  std::size_t states_[3];
};

Vector words(int value) { return held(_mm256_set1_epi32(value)); }

/// The low (0) or high (1) halves of eight 64-bit values.
template <int kHalf>
Vector halves(const std::uint64_t* values) {
  const __m256 mixed =
      _mm256_shuffle_ps(_mm256_castsi256_ps(load(values)), _mm256_castsi256_ps(load(values + 4)),
                        kHalf ? 0xDD : 0x88);
  return _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0b11'01'10'00);
}

/// Works out the numbers of the sequences whose states were followed.
[[gnu::noinline]] void find_numbers(Batch& batch, std::size_t count) {
  for (std::size_t i = 0; i < count; i += 8) {
    const Vector fields = halves<1>(batch.sums + i);
    const auto field = [&](BitField which) {
      return _mm256_srli_epi32(fields, which.shift) & words(low_bits(which.width));
    };
    const auto number = [&](SequencePart part, Vector base, Vector bits) {
      const Vector above = _mm256_sllv_epi32(words(-1), field(kCountFields[part]));
      store(batch.numbers[part] + i, _mm256_add_epi32(base, _mm256_andnot_si256(above, bits)));
    };
    const Vector low = halves<0>(batch.bits + i);
    const Vector to_copy = field(kCountFields[kLiteralLength]);
    const Vector to_offset = _mm256_add_epi32(to_copy, field(kCountFields[kCopyLength]));
    number(kLiteralLength, field(kBaseFields[kLiteralLength]), low);
    number(kCopyLength, field(kBaseFields[kCopyLength]), _mm256_srlv_epi32(low, to_copy));
    number(
        kOffset, _mm256_sllv_epi32(words(1), field(kCountFields[kOffset])),
        _mm256_srlv_epi32(low, to_offset) |
            _mm256_sllv_epi32(halves<1>(batch.bits + i), _mm256_sub_epi32(words(32), to_offset)));
  }
}

/// Decodes any one sequence, into the batch at `index`. False if the bits run out.
bool decode_one(Sequences& block, bool is_last, Batch& batch, std::size_t index) {
  std::ptrdiff_t& position = block.bits.count;
  const auto take = [&](unsigned count) -> std::uint64_t {
    if ((position -= count) < 0) return 0;
    return _bzhi_u64(bits_below(origin(block.bits) + position + count, count), count);
  };
  for (const SequencePart part : kNumberOrder) {
    const FseState state = block.tables[block.states[part]];
    const auto field = [&](BitField which) {
      return _bextr_u32(state.number, which.shift, which.width);
    };
    const bool is_rare = state.all_bits >= FseState::kRare;
    const unsigned bits = field(is_rare ? BitField{0, 5} : kCountFields[part]);
    const std::uint32_t base =
        part == kOffset ? 1U << bits : field(is_rare ? BitField{5, 27} : kBaseFields[part]);
    batch.numbers[part][index] = base + take(bits);
  }
  if (is_last) return position == 0;
  for (const SequencePart part : kStateOrder) {
    const FseState state = block.tables[block.states[part]];
    block.states[part] = state.next + take(state.state_bits);
  }
  return position >= 0;
}

/// Shuffles of the three recent distances, which bring to the front: the first, the second, the
/// third, the first again, and a zero. The last two push the others back.
alignas(16) constexpr std::uint32_t kRecalls[5][4] = {{0x03020100, 0x07060504, 0x0b0a0908},
                                                      {0x07060504, 0x03020100, 0x0b0a0908},
                                                      {0x0b0a0908, 0x03020100, 0x07060504},
                                                      {0x03020100, 0x03020100, 0x07060504},
                                                      {0x80808080, 0x03020100, 0x07060504}};

/// An offset above 3 is three more than a new distance. The others name a recent one, counting from
/// the second if there are no literals, when 3 means the first less one. False if the sequences
/// take more literals or room than there are.
[[gnu::noinline]] bool interpret(const Sequences& block, Batch& batch, std::size_t count) {
  Vector literal_total = zeros();
  Vector copy_total = zeros();
  for (std::size_t i = 0; i < count; i += 8) {
    const Vector live =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count - i), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    const Vector literals = load(batch.numbers[kLiteralLength] + i);
    literal_total = _mm256_add_epi32(literal_total, literals & live);
    copy_total = _mm256_add_epi32(copy_total, load(batch.numbers[kCopyLength] + i) & live);
    const Vector offset = load(batch.numbers[kOffset] + i);
    const Vector small = _mm256_min_epu32(offset, words(4));
    const Vector is_new = _mm256_cmpeq_epi32(small, words(4));
    const Vector recall =
        _mm256_add_epi32(small, _mm256_andnot_si256(is_new, _mm256_cmpgt_epi32(literals, zeros())));
    store(batch.recall + i, _mm256_slli_epi32(recall, 4));
    store(batch.numbers[kOffset] + i,
          (_mm256_sub_epi32(offset, words(3)) & is_new) | _mm256_cmpeq_epi32(recall, words(3)));
  }
  Vector totals = _mm256_hadd_epi32(literal_total, copy_total);
  totals = _mm256_hadd_epi32(totals, totals);
  const std::size_t literal_bytes =
      _mm256_extract_epi32(totals, 0) + _mm256_extract_epi32(totals, 4);
  const std::size_t copy_bytes = _mm256_extract_epi32(totals, 1) + _mm256_extract_epi32(totals, 5);
  return literal_bytes <= static_cast<std::size_t>(block.literals_end - block.literals) &&
         literal_bytes + copy_bytes <= static_cast<std::size_t>(block.out_end - block.out);
}

/// For each short distance d: the shuffle that repeats d bytes, and the whole repeats in a vector.
struct Periods {
  alignas(32) Byte of[17][32]{};
  Byte step[17]{};
  consteval Periods() {
    for (unsigned d = 1; d <= 16; ++d) {
      for (unsigned i = 0; i < 32; ++i) of[d][i] = i % d;
      step[d] = 32 / d * d;
    }
  }
};
constexpr Periods kPeriods;

/// Writes up to 64 bytes too many.
[[gnu::always_inline]] inline void copy_any(Byte* to, std::size_t distance, std::size_t length) {
  const Byte* const from = to - distance;
  if (distance >= 32) {
    for (std::size_t i = 0; i < length; i += 32) store(to + i, load(from + i));
  } else if (distance > 16) {
    const Vector period = load(from);
    for (std::size_t i = 0; i < length; i += distance) store(to + i, period);
  } else {
    const Vector periods = _mm256_shuffle_epi8(broadcast_lane(from), load(kPeriods.of[distance]));
    const std::size_t step = kPeriods.step[distance];
    store(to, periods);
    store(to + step, periods);
    for (std::size_t i = 2 * step; i < length; i += step) store(to + i, periods);
  }
}

/// Produces the output of interpreted sequences. Each move may write past its end.
class Copier {
 public:
  explicit Copier(const Sequences& block)
      : literals_(block.literals), out_(block.out), recent_(load_lane(block.recent)) {}

  /// False if the copy is not from what has been produced.
  [[gnu::always_inline]] bool step(const Sequences& block, std::size_t index) {
    const Batch& batch = block.batch;
    const Byte* const recall = reinterpret_cast<const Byte*>(kRecalls) + batch.recall[index];
    recent_ = _mm_add_epi32(_mm_shuffle_epi8(recent_, load_lane(recall)),
                            _mm_cvtsi32_si128(batch.numbers[kOffset][index]));
    const std::size_t distance = static_cast<std::uint32_t>(_mm_cvtsi128_si32(recent_));

    const std::size_t literal_length = batch.numbers[kLiteralLength][index];
    store_lane(out_, load_lane(literals_));
    if (literal_length > 16) [[unlikely]] {
      for (std::size_t i = 16; i < literal_length; i += 32) store(out_ + i, load(literals_ + i));
    }
    literals_ += literal_length;
    out_ += literal_length;

    const std::size_t length = batch.numbers[kCopyLength][index];
    const auto from = reinterpret_cast<std::intptr_t>(out_) - static_cast<std::intptr_t>(distance);
    if (from < reinterpret_cast<std::intptr_t>(block.out_begin)) [[unlikely]]
      return false;
    if (length <= sizeof(Vector) && length <= distance) [[likely]] {
      store(out_, load(reinterpret_cast<const Byte*>(from)));
    } else {
      if (distance == 0) return false;
      copy_any(out_, distance, length);
    }
    out_ += length;
    return true;
  }

  [[gnu::always_inline]] void update(Sequences& block) const {
    block.literals = literals_;
    block.out = out_;
    store_lane(block.recent, recent_);
  }

 private:
  const Byte* literals_;
  Byte* out_;
  __m128i recent_;
};

/// Copies one batch while it follows the states of the next, which alone would leave the CPU half
/// idle. Lowers `to_follow` to those that it could. False if a copy is damaged.
[[gnu::noinline]] bool copy_and_follow(Sequences& block, std::size_t to_copy,
                                       std::size_t& to_follow) {
  Copier copier(block);
  Follower follower(block);
  std::size_t both = 0;
  for (const std::size_t end = min(to_copy, to_follow); both < end; ++both) {
    if (!follower.step(block, both)) [[unlikely]]
      break;
    if (!copier.step(block, both)) [[unlikely]]
      return false;
  }
  std::size_t followed = both;
  for (const std::size_t end = to_follow; followed < end && follower.step(block, followed);)
    ++followed;
  to_follow = followed;
  follower.update(block);
  for (std::size_t i = both; i < to_copy; ++i) {
    if (!copier.step(block, i)) return false;
  }
  copier.update(block);
  return true;
}

bool run_sequences(Sequences& block, std::size_t wanted) {
  for (std::size_t ready = 0; block.count > 0;) {
    // Following must stop before the last sequence, which has no next states, and before the bits
    // could run out.
    const std::size_t left = block.count - ready;
    const std::size_t safe = min(kSequenceBatch, block.bits.count / kBitsOfOneLoad);
    std::size_t count = left == 0 ? 0 : min(safe, left - 1);
    if (!copy_and_follow(block, ready, count)) return false;
    block.count = left;
    if (left == 0 || static_cast<std::size_t>(block.out - block.out_begin) >= wanted) break;
    find_numbers(block.batch, count);
    if (count < kSequenceBatch) {
      if (!decode_one(block, count + 1 == left, block.batch, count)) return false;
      ++count;
    }
    if (!interpret(block, block.batch, count)) return false;
    ready = count;
  }
  return true;
}

}  // namespace

void add_zstd_kernels(VectorKernels& table) { table.run_sequences = run_sequences; }

}  // namespace lamella::kernels::avx2
