// Zstandard's sequences. A column has one for every few bytes, and decoding them one by one takes
// about a hundred instructions each, with branches that varied offsets defeat. Here they go through
// three stages in groups of eight:
//
//  1. `Follower` goes from states to states, and does nothing else.
//  2. `Planner` works out the lengths and distances in vectors.
//  3. `Copier` writes each sequence with one store, in the usual case.
//
// The first stage is a chain that would leave the CPU half idle, so one loop runs all three, each
// on another group. A group that is unusual in any way, or damaged, is left to `run_one`.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

using Byte = std::uint8_t;

/// A sequence's bits add to its numbers in the first order, and then give states in the second.
constexpr SequencePart kNumberOrder[] = {kOffset, kCopyLength, kLiteralLength};
constexpr SequencePart kStateOrder[] = {kLiteralLength, kCopyLength, kOffset};

/// One load always brings this many.
constexpr unsigned kBitsOfOneLoad = 56;

/// Loads the bits below this address, which is in bits. They end at bit `top_of(position) % 64`.
[[gnu::always_inline]] inline std::uint64_t word_below(std::uintptr_t position) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const Byte*>(position / 8) - 7, sizeof(word));
  return word;
}
constexpr std::uint64_t top_of(std::uintptr_t position) { return position | kBitsOfOneLoad; }

/// Keeps the compiler from regrouping the sum that this value is a part of.
template <class T>
[[gnu::always_inline]] inline T settled(T value) {
  asm("" : "+r"(value));
  return value;
}

std::uintptr_t in_bits(const Byte* address) {
  return 8 * reinterpret_cast<std::uintptr_t>(address);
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

/// Writes any sequence that has room at offset `produced` of `out`, and up to 64 bytes more.
/// Returns false if the copy is not from what has been produced.
[[gnu::always_inline]] inline bool write_sequence(Byte* out, std::size_t produced,
                                                  const Byte* literals, std::size_t literal_length,
                                                  std::size_t copy_length, std::size_t distance) {
  if (distance - 1 >= produced + literal_length) return false;
  Byte* to = out + produced;
  store(to, load(literals));
  for (std::size_t i = 32; i < literal_length; i += 32) store(to + i, load(literals + i));
  to += literal_length;
  const Byte* const from = to - distance;
  if (distance >= 32) {
    store(to, load(from));
    store(to + 32, load(from + 32));
    for (std::size_t i = 64; i < copy_length; i += 64) {
      store(to + i, load(from + i));
      store(to + i + 32, load(from + i + 32));
    }
  } else if (distance > 16) {
    const Vector period = load(from);
    for (std::size_t i = 0; i < copy_length; i += distance) store(to + i, period);
  } else {
    const Vector periods = _mm256_shuffle_epi8(broadcast_lane(from), load(kPeriods.of[distance]));
    const std::size_t step = kPeriods.step[distance];
    store(to, periods);
    store(to + step, periods);
    for (std::size_t i = 2 * step; i < copy_length; i += step) store(to + i, periods);
  }
  return true;
}

/// Returns the distance that an offset stands for, and makes it the most recent one. An offset
/// above 3 is three more than a new distance. The others name a recent one, counting from the
/// second if there are no literals, when 3 means the first less one.
[[gnu::always_inline]] constexpr std::uint32_t recall(std::uint32_t* recent, std::uint32_t offset,
                                                      bool has_literals) {
  const std::uint32_t rank = has_literals ? offset - 1 : offset;
  const std::uint32_t distance = offset > 3 ? offset - 3 : rank == 3 ? recent[0] - 1 : recent[rank];
  if (rank >= 2) recent[2] = recent[1];
  if (rank >= 1) recent[1] = recent[0];
  return recent[0] = distance;
}

/// Decodes and writes the next sequence, whatever it is. Returns false if it is damaged.
bool run_one(Sequences& block) {
  std::ptrdiff_t position = block.bits.count;
  const auto take = [&](unsigned count) -> std::uint64_t {
    if ((position -= count) < 0) return 0;
    const std::uintptr_t end = in_bits(block.bits.first) + position + count;
    return _bzhi_u64(word_below(end) >> ((top_of(end) - count) % 64), count);
  };
  std::uint32_t numbers[3];
#pragma GCC unroll 3
  for (const SequencePart part : kNumberOrder) {
    const FseState state = block.states[part];
    const auto field = [&](BitField which) {
      return _bextr_u32(state.number, which.shift, which.width);
    };
    const bool is_rare = state.all_bits >= FseState::kRare;
    const unsigned bits = field(is_rare ? BitField{0, 5} : kCountFields[part]);
    const std::uint32_t base =
        part == kOffset ? 1U << bits : field(is_rare ? BitField{5, 27} : kBaseFields[part]);
    numbers[part] = base + take(bits);
  }
  if (--block.count > 0) {
#pragma GCC unroll 3
    for (const SequencePart part : kStateOrder) {
      const FseState state = block.states[part];
      block.states[part] = block.tables[state.next + take(state.state_bits)];
    }
  }
  block.bits.count = position;
  const std::ptrdiff_t literal_length = numbers[kLiteralLength];
  const std::ptrdiff_t length = literal_length + numbers[kCopyLength];
  if (position < 0 || (block.count == 0 && position > 0) ||
      literal_length > block.literals_end - block.literals || length > block.out_end - block.out ||
      !write_sequence(block.out_begin, block.out - block.out_begin, block.literals, literal_length,
                      numbers[kCopyLength],
                      recall(block.recent, numbers[kOffset], literal_length > 0))) {
    return false;
  }
  block.literals += literal_length;
  block.out += length;
  return true;
}

constexpr std::size_t kGroup = 8;

/// Where decoding stands before some sequence.
struct Place {
  /// The address, in bits, just above the unread ones.
  std::uintptr_t position;
  /// Each is an FseState as a word.
  std::uint64_t states[3];
};

/// What the first stage finds of a group.
struct alignas(32) Codes {
  /// The sums of the states, and the bits to add to the numbers, with anything above those.
  std::uint64_t sums[kGroup];
  std::uint64_t bits[kGroup];
  Place start;

  /// The sequences lie in the order that `halves` straightens out.
  static constexpr std::size_t kSlots[] = {0, 1, 4, 5, 2, 3, 6, 7};
};

/// What the second stage makes of a group. All zeros do nothing.
struct alignas(32) Moves {
  /// A literal length is negated, because that indexes a mask.
  std::int32_t minus_literal_length[kGroup];
  /// The literals and the copy together.
  std::uint32_t length[kGroup];
  std::uint32_t distance[kGroup];
  /// Where the copy's source lies from the sequence's start, or the lowest number if one store will
  /// not do. One test then finds both those sequences and the ones that reach before the output.
  std::int32_t source[kGroup];
};

/// The groups that one turn of the loop follows and copies.
struct Turn {
  Codes codes;
  Moves moves;
};

/// Looks neither for rare states nor for the end of the bits. The states stay within their tables
/// whatever it reads.
class Follower {
 public:
  /// A group reads no further than this below its start, since `all_bits` is a byte.
  static constexpr std::size_t kMostBytes = (kGroup * 256 / 8) + 8;

  explicit Follower(const Sequences& block)
      : place_{in_bits(block.bits.first) + block.bits.count,
               {__builtin_bit_cast(std::uint64_t, block.states[0]),
                __builtin_bit_cast(std::uint64_t, block.states[1]),
                __builtin_bit_cast(std::uint64_t, block.states[2])}} {}

  /// Notes where a group starts, and reads it from no lower than `floor`.
  [[gnu::always_inline]] void start(Codes& codes, std::uintptr_t floor) {
    codes.start.position = place_.position;
#pragma GCC unroll 3
    for (int part = 0; part < 3; ++part) codes.start.states[part] = place_.states[part];
    if (place_.position < floor) place_.position = floor;
    __builtin_prefetch(reinterpret_cast<const Byte*>(place_.position / 8) - 256);
  }

  /// Takes ten cycles from states to states. For that, whole states are subtracted in the order in
  /// which they arrive, and the shift ignores all but their `all_bits`.
  [[gnu::always_inline]] void step(const FseState* tables, Codes& codes, std::size_t i) {
    std::uint64_t shift = top_of(place_.position);
#pragma GCC unroll 3
    for (int k = 2; k >= 0; --k) shift = settled(shift - place_.states[kStateOrder[k]]);
    std::uint64_t word = word_below(place_.position) >> (shift % 64);
    const std::uint64_t sum = top_of(place_.position) - shift;
    codes.sums[Codes::kSlots[i]] = sum;
    place_.position -= sum & 0xff;
#pragma GCC unroll 3
    for (int k = 2; k >= 0; --k) {
      std::uint64_t& state = place_.states[kStateOrder[k]];
      const std::uint64_t state_bits = settled((state >> 8) | (state << 56));
      const FseState* const next = settled(tables + (static_cast<std::uint32_t>(state) >> 16));
      std::memcpy(&state, next + _bzhi_u64(word, state_bits), sizeof(state));
      word >>= state_bits % 64;
    }
    codes.bits[Codes::kSlots[i]] = word;
  }

 private:
  Place place_;
};

/// A vector holds four new distances and then the three recent ones. Each of four sequences takes
/// a recent one (0 to 2) or its new one (3), and the four choices index this table. An entry has a
/// nibble for each lane of the next vector: the sequences' distances, and the recent ones after.
struct Recalls {
  std::uint32_t of[256]{};
  consteval Recalls() {
    for (unsigned choices = 0; choices < 256; ++choices) {
      std::uint32_t recent[] = {4, 5, 6};
      for (unsigned i = 0; i < 4; ++i) {
        const unsigned choice = (choices >> (2 * i)) & 3;
        // A new distance is the lane's number plus 8, since an offset cannot spell zero.
        const std::uint32_t lane = recall(recent, choice == 3 ? 3 + 8 + i : choice + 1, true);
        of[choices] |= lane % 8 << (4 * i);
      }
      for (unsigned i = 0; i < 3; ++i) of[choices] |= recent[i] % 8 << (16 + (4 * i));
    }
  }
};
constexpr Recalls kRecalls;

/// Returns the low (0) or high (1) halves of a group's 64-bit values.
template <int kHalf>
Vector halves(const std::uint64_t* values) {
  return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(load(values)),
                                               _mm256_castsi256_ps(load(values + 4)),
                                               kHalf ? 0xDD : 0x88));
}

/// Turns codes into moves, and keeps count of the literals and the room that they take.
class Planner {
 public:
  /// Plans no more than `room` bytes.
  Planner(const Sequences& block, std::size_t room)
      : literals_left_(block.literals_end - block.literals),
        room_(room),
        recent_(broadcast_lane(block.recent)) {}

  /// Returns false if the group has a rare state or more bits than one load brings, or takes more
  /// literals or room than there are. Only `update` may then follow.
  [[gnu::always_inline]] bool plan(const Codes& codes, Moves& moves) {
    const Vector all_bits = halves<0>(codes.sums) & low_byte_;
    if (top_bits(_mm256_cmpgt_epi32(all_bits, most_bits_)) != 0) return false;

    const Vector fields = halves<1>(codes.sums);
    const auto field = [&](BitField which) {
      const Vector raised = _mm256_slli_epi32(fields, 32 - which.shift - which.width);
      return _mm256_srli_epi32(raised, 32 - which.width);
    };
    const auto number = [&](SequencePart part, Vector base, Vector bits) {
      const Vector above = _mm256_sllv_epi32(all_ones_, field(kCountFields[part]));
      return _mm256_add_epi32(base, _mm256_andnot_si256(above, bits));
    };
    const Vector low = halves<0>(codes.bits);
    const Vector to_copy = field(kCountFields[kLiteralLength]);
    const Vector to_offset = _mm256_add_epi32(to_copy, field(kCountFields[kCopyLength]));
    const Vector literals = number(kLiteralLength, field(kBaseFields[kLiteralLength]), low);
    const Vector length = _mm256_add_epi32(
        literals,
        number(kCopyLength, field(kBaseFields[kCopyLength]), _mm256_srlv_epi32(low, to_copy)));
    if (!take_room(literals, length)) return false;

    const Vector offset = number(
        kOffset, _mm256_sllv_epi32(one_, field(kCountFields[kOffset])),
        _mm256_srlv_epi32(low, to_offset) |
            _mm256_sllv_epi32(halves<1>(codes.bits), _mm256_sub_epi32(thirty_two_, to_offset)));
    const Vector distance = find_distances(offset, _mm256_cmpgt_epi32(literals, zeros()));
    store(moves.minus_literal_length, _mm256_sub_epi32(zeros(), literals));
    store(moves.length, length);
    store(moves.distance, distance);
    const Vector is_awkward = _mm256_cmpgt_epi32(length, _mm256_min_epi32(distance, thirty_two_));
    store(moves.source,
          _mm256_blendv_epi8(_mm256_sub_epi32(zeros(), distance), lowest_, is_awkward));
    return true;
  }

  void update(Sequences& block) const {
    store_lane(block.recent, _mm256_extracti128_si256(recent_, 1));
  }

 private:
  static Vector words(int value) { return held(_mm256_set1_epi32(value)); }

  /// The totals have 16 bits, since longer lengths are rare.
  [[gnu::always_inline]] bool take_room(Vector literals, Vector length) {
    const Vector both = literals | _mm256_slli_epi32(length, 16);
    __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    sums = _mm_add_epi32(sums, _mm_srli_si128(sums, 8));
    const std::uint32_t totals = _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 4)));
    literals_left_ -= totals & 0xffff;
    room_ -= totals >> 16;
    return (literals_left_ | room_) >= 0;
  }

  /// Works as `recall` does. `has_literals` is -1 or 0.
  [[gnu::always_inline]] Vector find_distances(Vector offset, Vector has_literals) {
    const Vector rank = _mm256_add_epi32(offset, has_literals);
    if (top_bits(_mm256_cmpeq_epi32(offset, three_) & _mm256_cmpeq_epi32(rank, three_)) != 0)
        [[unlikely]] {
      return recall_one_by_one(offset, has_literals);
    }
    // Each choice's two bits go to the tops of two bytes.
    const Vector spread = _mm256_mullo_epi16(_mm256_min_epu32(rank, three_), spreader_);
    const std::uint32_t choices = top_bits(_mm256_packus_epi32(spread, spread));
    const auto permute = [&](Vector distances, Byte index) {
      return _mm256_permutevar8x32_epi32(
          distances, _mm256_srlv_epi32(_mm256_set1_epi32(kRecalls.of[index]), nibbles_));
    };
    const Vector fresh = _mm256_sub_epi32(offset, three_);
    const Vector first = permute(_mm256_blend_epi32(fresh, recent_, 0xF0), choices);
    recent_ = permute(_mm256_permute2x128_si256(fresh, first, 0x31), choices >> 16);
    return _mm256_inserti128_si256(first, _mm256_castsi256_si128(recent_), 1);
  }

  [[gnu::always_inline]] Vector recall_one_by_one(Vector offset, Vector has_literals) {
    std::uint32_t numbers[3][kGroup];
    auto& [distances, flags, lanes] = numbers;
    store(distances, offset);
    store(flags, has_literals);
    store(lanes, recent_);
#pragma GCC unroll 1
    for (std::size_t i = 0; i < kGroup; ++i) {
      distances[i] = recall(lanes + 4, distances[i], flags[i] != 0);
    }
    recent_ = load(lanes);
    return load(distances);
  }

  std::ptrdiff_t literals_left_;
  std::ptrdiff_t room_;
  /// The recent distances are in the high lane.
  Vector recent_;

  const Vector most_bits_ = words(kBitsOfOneLoad);
  const Vector low_byte_ = words(0xff);
  const Vector all_ones_ = words(-1);
  const Vector lowest_ = words(INT32_MIN);
  const Vector one_ = words(1);
  const Vector three_ = words(3);
  const Vector thirty_two_ = words(32);
  const Vector spreader_ = words(0x4080);
  const Vector nibbles_ = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
};

/// Writes a sequence as a blend of its literals with what lies a distance before them. Sorted
/// numbers copy from the sequence before, whose single store the CPU can then forward to the load.
class Copier {
 public:
  explicit Copier(const Sequences& block)
      : literals_(block.literals), out_(block.out_begin), produced_(block.out - block.out_begin) {}

  /// `masks` points between 32 set and 32 clear bytes. Returns false if the copy is not from what
  /// has been produced.
  [[gnu::always_inline]] bool step(const Byte* masks, const Moves& moves, std::size_t i) {
    const std::ptrdiff_t minus_literal_length = moves.minus_literal_length[i];
    if (const std::ptrdiff_t source = std::ptrdiff_t{produced_} + moves.source[i]; source >= 0)
        [[likely]] {
      const Vector mask = held(load(masks + minus_literal_length));
      store(out_ + produced_,
            (mask & load(literals_)) | _mm256_andnot_si256(mask, load(out_ + source)));
    } else if (!write_sequence(out_, produced_, literals_, -minus_literal_length,
                               moves.length[i] + minus_literal_length, moves.distance[i])) {
      return false;
    }
    literals_ -= minus_literal_length;
    produced_ += moves.length[i];
    return true;
  }

  void prefetch() const { prefetch_output(out_ + produced_); }

  void update(Sequences& block) const {
    block.literals = literals_;
    block.out = out_ + produced_;
  }

 private:
  const Byte* literals_;
  Byte* const out_;
  std::uint32_t produced_;
};

/// Runs whole groups for as long as they are usual, and their bits lie above `floor`, and they fit
/// in `room`. It leaves the last sequence, which has no next states. Returns false if a copy is
/// damaged.
[[gnu::noinline]] bool run_groups(Sequences& block, std::uintptr_t floor, std::size_t room) {
  Follower follower(block);
  Planner planner(block, room);
  Copier copier(block);
  store(block.masks, ~zeros());
  store(block.masks + 32, zeros());
  const std::size_t group_count = (block.count - 1) / kGroup;
  // A group is followed in turn t, planned in turn t + 2 and copied in turn t + 3. Each stage thus
  // loads what was stored long before.
  Turn ring[4];
  for (Turn& turn : ring) turn.moves = {};
  std::size_t t = 0;
  for (bool goes_on = true; goes_on; ++t) {
    goes_on = t < 2 || (t - 2 < group_count && ring[(t - 1) % 4].codes.start.position >= floor &&
                        planner.plan(ring[(t - 2) % 4].codes, ring[(t + 1) % 4].moves));
    Turn* const turn = settled(&ring[t % 4]);
    follower.start(turn->codes, floor);
    copier.prefetch();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kGroup; ++i) {
      follower.step(block.tables, turn->codes, i);
      if (!copier.step(block.masks + 32, turn->moves, i)) return false;
    }
  }
  const std::size_t done = t - 3;
  const Place& place = ring[done % 4].codes.start;
  block.bits.count = place.position - in_bits(block.bits.first);
  std::memcpy(block.states, place.states, sizeof(block.states));
  block.count -= done * kGroup;
  planner.update(block);
  copier.update(block);
  return true;
}

bool run_sequences(Sequences& block, std::size_t wanted) {
  const std::uintptr_t origin = in_bits(block.bits.first);
  const std::uintptr_t readable = in_bits(block.in_begin) + (8 * Follower::kMostBytes);
  const std::uintptr_t floor = origin > readable ? origin : readable;
  const auto produced = [&]() -> std::size_t { return block.out - block.out_begin; };
  while (block.count > 0 && produced() < wanted) {
    if (block.count > 2 * kGroup && origin + block.bits.count >= floor) {
      const std::size_t room = min(block.out_end - block.out, wanted - produced());
      if (!run_groups(block, floor, room)) return false;
    }
    for (std::size_t left = min(block.count, kGroup); left > 0; --left) {
      if (!run_one(block)) return false;
    }
  }
  return true;
}

}  // namespace

void add_zstd_kernels(VectorKernels& table) { table.run_sequences = run_sequences; }

}  // namespace lamella::kernels::avx2
