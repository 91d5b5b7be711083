// A plain Snappy decoder waits on each tag to learn where the next one is, and a column compresses
// to an element for every few bytes. This one takes a block of input through three loops:
//
//  1. Takes every byte for a tag, works out where 1, 2, 4 and 8 elements would lead, and by that
//     lists the real tags, a lane of 16 bytes to a step.
//  2. Turns 32 tags at a time into moves.
//  3. Makes the moves.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

using Byte = std::uint8_t;

/// A call may end at its first long literal, so blocks grow only while all is well.
constexpr std::size_t kFirstBlock = 256;
constexpr std::size_t kLargestBlock = 2048;
constexpr std::size_t kMostElements = kLargestBlock / 2;
/// The most that an element gives, or that a move writes.
constexpr std::size_t kLongestMove = 64;
constexpr std::size_t kGroup = 16;
constexpr std::size_t kBatch = 2 * kGroup;

Vector bytes(int value) { return held(_mm256_set1_epi8(value)); }
Vector shorts(int value) { return held(_mm256_set1_epi16(value)); }
/// Looks each tag's kind up among the four bytes of `table`.
Vector by_kind(std::uint32_t table, Vector kinds) {
  return _mm256_shuffle_epi8(held(_mm256_set1_epi32(table)), kinds);
}

/// The first three bytes of each element of a block. A batch of one-byte literals follows them.
struct alignas(32) Elements {
  Byte byte[3][kMostElements + (2 * kBatch)];
  std::size_t count;
  /// Whether they end before one that is left to the caller: a long literal or a far copy.
  bool is_cut_short;
};

/// A place is a position in a lane plus 0x70. Places past the lane are then negative, and a shuffle
/// makes zero of them. This one follows an element that is left to the caller.
constexpr int kUnknown = 0xFF;

/// Where `jumps` lead from places in the lane. The others stay.
Vector follow(Vector jumps, Vector places, Vector mask = ~zeros()) {
  return _mm256_max_epu8(places, _mm256_shuffle_epi8(jumps, places) & mask);
}

/// Also copies the bytes of those elements to `stage`.
[[gnu::noinline]] void list_elements(const Byte* block, std::size_t size, Elements& elements,
                                     Byte* stage) {
  const Vector own_places = held(
      _mm256_broadcastsi128_si256(_mm_set_epi64x(0x7f7e'7d7c'7b7a'7978, 0x7776'7574'7372'7170)));
  Vector entry = bytes(0x70);  // the place of the next lane's first tag, in every byte
  std::size_t count = 0;
  bool is_cut_short = false;
  std::size_t at = 0;
  for (; at < size && !is_cut_short; at += 32) {
    const Vector tags = load(block + at);
    store(stage + at, tags);
    const Vector kinds = tags & bytes(3);
    const Vector extra = _mm256_srli_epi16(tags, 2) & by_kind(0x00'00'00'3F, kinds);
    const Vector by_1 =
        _mm256_adds_epu8(_mm256_add_epi8(own_places, extra), by_kind(0xFF'03'02'02, kinds)) |
        _mm256_cmpgt_epi8(extra, bytes(59));
    const Vector by_2 = follow(by_1, by_1);
    const Vector by_4 = follow(by_2, by_2);
    const Vector by_8 = follow(by_4, by_4);

    // A lane has at most eight tags. Slot k finds the k-th, by one jump for each set bit of k.
    const Vector second_entry = _mm256_sub_epi8(follow(by_8, entry), bytes(16));
    Vector places = _mm256_inserti128_si256(entry, _mm256_castsi256_si128(second_entry), 1);
    const Vector exits = follow(by_8, places);
    entry = _mm256_sub_epi8(_mm256_permute2x128_si256(exits, exits, 0x11), bytes(16));
    is_cut_short = top_bits(_mm256_cmpeq_epi8(exits, bytes(kUnknown))) != 0;
    places = follow(by_1, places, shorts(0xff00));
    places = follow(by_2, places, held(_mm256_set1_epi32(0xffff'0000)));
    places = follow(by_4, places, held(_mm256_set1_epi64x(0xffff'ffff'0000'0000)));

    const std::uint32_t found = ~top_bits(places);
    const std::size_t middle = count + popcount(found & 0xff);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const Vector listed = _mm256_shuffle_epi8(load(block + at + i), places);
      _mm_storeu_si64(elements.byte[i] + count, _mm256_castsi256_si128(listed));
      store_lane(elements.byte[i] + middle, _mm256_extracti128_si256(listed, 1));
    }
    count += popcount(found & 0x00ff'00ff);
  }
  store(stage + at, load(block + at));
  store(stage + at + 32, load(block + at + 32));
  elements.is_cut_short = is_cut_short;
  elements.count = is_cut_short ? count - 1 : count;
  store(elements.byte[0] + elements.count, zeros());
}

/// What two groups of elements do. Each group has a lane of every vector, and the even and the odd
/// elements have vectors of their own. Offsets are from the start of the block's output.
struct alignas(32) Batch {
  std::uint16_t start[2][16];
  /// Zero for a literal.
  std::uint16_t distance[2][16];
  /// Just past the tag, on the stage.
  std::uint16_t body[2][16];
  std::int32_t source[2][2][8];
  Byte length[kBatch];
  /// A bit for each element that is longer than a lane.
  std::uint16_t wide[2];
  /// Longer than a vector, or overlapping its source.
  std::uint16_t awkward[2];
  /// A copy from within the last lane.
  std::uint16_t near[2];
};

/// Numbers the bytes that elements take or give, from batch to batch.
class Counter {
 public:
  explicit Counter(std::size_t first) : next_(_mm256_set1_epi16(first)) {}

  /// Gives the first numbers of the even and the odd elements, which have `sizes` bytes.
  [[gnu::always_inline]] void count(Vector sizes, Vector (&firsts)[2]) {
    constexpr std::int64_t kFourth = 0x0706'0706'0706'0706;
    const Vector pairs = _mm256_maddubs_epi16(sizes, bytes(1));
    Vector sums = _mm256_add_epi16(pairs, _mm256_slli_epi64(pairs, 16));
    sums = _mm256_add_epi16(sums, _mm256_slli_epi64(sums, 32));
    sums = _mm256_add_epi16(
        sums, _mm256_shuffle_epi8(sums, _mm256_setr_epi64x(-1, kFourth, -1, kFourth)));
    const Vector totals = _mm256_shuffle_epi8(sums, shorts(0x0f0e));
    const Vector with_other = _mm256_add_epi16(next_, _mm256_permute2x128_si256(totals, totals, 1));
    firsts[0] = _mm256_add_epi16(_mm256_sub_epi16(sums, pairs),
                                 _mm256_blend_epi32(next_, with_other, 0xF0));
    firsts[1] = _mm256_add_epi16(firsts[0], sizes & shorts(0xff));
    next_ = _mm256_add_epi16(with_other, totals);
  }

 private:
  Vector next_;
};

/// The block's output follows `history` bytes, and its input is staged at `stage`. Describes one
/// element more than there are. False if a copy is not from what has been produced.
[[gnu::noinline]] bool describe(const Elements& elements, std::size_t history, std::size_t stage,
                                Batch* batch) {
  const Vector reach = _mm256_set1_epi16(min(history, 0xffff));
  Counter output(0);
  Counter input(stage + 1);
  Vector faults = zeros();
  for (std::size_t first = 0, count = elements.count; first <= count; first += kBatch, ++batch) {
    const Vector tags = load(elements.byte[0] + first);
    const Vector kinds = tags & bytes(3);
    const Vector literal = _mm256_cmpeq_epi8(kinds, zeros());
    const Vector length = _mm256_add_epi8(
        _mm256_srli_epi16(tags, 2) & by_kind(0x3F'3F'07'3F, kinds), by_kind(0x01'01'04'01, kinds));
    const Vector low = _mm256_andnot_si256(literal, load(elements.byte[1] + first));
    const Vector high = (_mm256_srli_epi16(tags, 5) & by_kind(0x00'00'07'00, kinds)) |
                        (load(elements.byte[2] + first) & _mm256_cmpgt_epi8(kinds, bytes(1)));
    store(batch->length, length);

    // One less than a short distance, 254 for a long one, and 255 for none.
    const Vector gap = _mm256_sub_epi8(low | ~_mm256_cmpeq_epi8(high, zeros()), bytes(1));
    const auto mark = [](std::uint16_t (&groups)[2], Vector mask) {
      const std::uint32_t bits = top_bits(mask);
      std::memcpy(groups, &bits, sizeof(bits));
    };
    mark(batch->wide, _mm256_cmpgt_epi8(length, bytes(16)));
    mark(batch->awkward,
         _mm256_cmpgt_epi8(_mm256_sub_epi8(length, bytes(1)), _mm256_min_epu8(gap, bytes(31))));
    mark(batch->near, ~_mm256_adds_epu8(gap, bytes(0x70)));
    faults |= _mm256_andnot_si256(literal, _mm256_cmpeq_epi8(gap, bytes(0xFF)));

    Vector starts[2];
    Vector bodies[2];
    output.count(length, starts);
    input.count(_mm256_add_epi8(kinds | (length & literal), bytes(1)), bodies);
    const Vector distances[] = {(low & shorts(0xff)) | _mm256_slli_epi16(high, 8),
                                _mm256_srli_epi16(low, 8) | (high & shorts(0xff00))};
#pragma GCC unroll 2
    for (int odd = 0; odd < 2; ++odd) {
      const Vector distance = distances[odd];
      const Vector source = _mm256_blendv_epi8(_mm256_sub_epi16(starts[odd], distance), bodies[odd],
                                               _mm256_cmpeq_epi16(distance, zeros()));
      const Vector before_block = _mm256_subs_epu16(distance, starts[odd]);
      const Vector sign = ~_mm256_cmpeq_epi16(before_block, zeros());
      faults |= _mm256_subs_epu16(before_block, reach);
      store(batch->start[odd], starts[odd]);
      store(batch->distance[odd], distance);
      store(batch->body[odd], bodies[odd]);
      store(batch->source[odd][0], _mm256_unpacklo_epi16(source, sign));
      store(batch->source[odd][1], _mm256_unpackhi_epi16(source, sign));
    }
  }
  return _mm256_testz_si256(faults, faults) != 0;
}

/// Shuffles that go on from a lane by repeating its last d bytes, or with zeros for d = 0. Before
/// each lies the shuffle that keeps the lane as it is.
struct Periods {
  static constexpr std::size_t kRow = 96;
  alignas(32) Byte rows[17 * kRow]{};

  consteval Periods() {
    for (unsigned d = 0; d <= 16; ++d) {
      Byte* const row = rows + (d * kRow) + 32;
      for (int i = -16; i < 0; ++i) row[i] = 16 + i;
      for (unsigned i = 0; i < kLongestMove; ++i) row[i] = d == 0 ? 0x80 : 16 - d + (i % d);
    }
  }

  const Byte* at(std::size_t row_offset) const { return rows + row_offset + 32; }
};
constexpr Periods kPeriods;

/// Where a block's output goes. One base serves every move if literals lie in the same buffer as
/// copies, so a part of the output that is still far off is borrowed as a stage: it holds some
/// zeros and a copy of the block.
struct Target {
  static constexpr std::size_t kZeros = 16 + kLongestMove + 16;

  Byte* out;
  /// The bytes before `out`.
  std::size_t history;
  /// The offset of the block's copy, just past the zeros.
  std::size_t stage;
};

/// Makes a group's moves. Each may write past its end, and the next mends the excess.
class Group {
 public:
  /// The group that has the block's element of this number.
  Group(const Batch* batches, std::size_t element, const Target& target)
      : batch_(batches[element / kBatch]), lane_(element / kGroup % 2), target_(target) {}

  std::size_t start(std::size_t i) const { return slot(batch_.start, i); }
  std::size_t body(std::size_t i) const { return slot(batch_.body, i); }

  [[gnu::always_inline]] void move() const {
    const std::uint32_t awkward = batch_.awkward[lane_];
    if (popcount(batch_.near[lane_]) >= 4) {
      move_near();
    } else if ((batch_.wide[lane_] | awkward) == 0) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) store_lane(to(i), load_lane(from(i)));
    } else {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) {
        if (((awkward >> i) & 1) != 0) [[unlikely]] {
          move_any(i);
        } else {
          store(to(i), load(from(i)));
        }
      }
    }
  }

 private:
  using Slots = std::uint16_t[2][16];

  /// The moves of `move_near`, with the even elements in low lanes and the odd ones in high lanes.
  struct alignas(32) NearMoves {
    /// In `kPeriods`: that of zeros unless the element is near.
    std::uint16_t row[2][8];
    /// The stage's zeros if it is.
    std::int32_t source[2][2][4];
    /// Two bits for each of the others that overlaps its source, or has no lane before that.
    std::uint32_t irregular;
  };

  [[gnu::always_inline]] std::size_t slot(const Slots& slots, std::size_t i) const {
    return slots[i % 2][(8 * lane_) + (i / 2)];
  }
  [[gnu::always_inline]] Vector own_lanes(const void* even, const void* odd) const {
    return load_lanes(static_cast<const __m128i*>(even) + lane_,
                      static_cast<const __m128i*>(odd) + lane_);
  }
  [[gnu::always_inline]] Byte* to(std::size_t i) const { return target_.out + start(i); }
  [[gnu::always_inline]] const Byte* from(std::size_t i) const {
    return target_.out + batch_.source[i % 2][i / 8][(4 * lane_) + (i / 2 % 4)];
  }

  [[gnu::always_inline]] void move_any(std::size_t i) const {
    Byte* const target = to(i);
    const Byte* const source = from(i);
    const std::size_t distance = slot(batch_.distance, i);
    if (distance - 1 >= 31) {  // a literal's wraps around
      store(target, load(source));
      store(target + 32, load(source + 32));
    } else if (distance > 16) {
      for (std::size_t k = 0; k < kLongestMove; k += 16) {
        store_lane(target + k, load_lane(source + k));
      }
    } else {
      const Vector last = broadcast_lane(target - 16);
      const Byte* const pattern = kPeriods.at(distance * Periods::kRow);
      store(target, _mm256_shuffle_epi8(last, load(pattern)));
      store(target + 32, _mm256_shuffle_epi8(last, load(pattern + 32)));
    }
  }

  /// Sorted numbers copy from their neighbours. A load of bytes that several stores have just
  /// written stalls until those are done, so here the last lane of output stays in a register.
  [[gnu::always_inline]] void move_near() const {
    const Vector distance = own_lanes(batch_.distance[0], batch_.distance[1]);
    const Vector near_or_none =
        _mm256_cmpeq_epi16(_mm256_subs_epu16(distance, shorts(16)), zeros());
    const Vector near = _mm256_andnot_si256(_mm256_cmpeq_epi16(distance, zeros()), near_or_none);
    NearMoves moves;
    store(moves.row, near & _mm256_mullo_epi16(distance, shorts(Periods::kRow)));
    const Vector to_zeros = _mm256_set1_epi32(target_.stage - Target::kZeros + 16);
    const auto redirect = [&](int half, Vector mask) {
      const Vector source = own_lanes(batch_.source[0][half], batch_.source[1][half]);
      store(moves.source[half], _mm256_blendv_epi8(source, to_zeros, mask));
    };
    redirect(0, _mm256_unpacklo_epi16(near, near));
    redirect(1, _mm256_unpackhi_epi16(near, near));

    const Vector pairs = broadcast_lane(batch_.length + (kGroup * lane_));
    const Vector length =
        _mm256_blend_epi32(pairs & shorts(0xff), _mm256_srli_epi16(pairs, 8), 0xF0);
    const Vector reach = _mm256_adds_epu16(own_lanes(batch_.start[0], batch_.start[1]),
                                           _mm256_set1_epi16(min(target_.history - 16, 0xffff)));
    const Vector excess = _mm256_subs_epu16(length, distance) | _mm256_subs_epu16(distance, reach);
    moves.irregular = ~top_bits(_mm256_cmpeq_epi16(excess, zeros()) | near_or_none);
    asm("" : "+m"(moves.row), "+m"(moves.source));  // loading them is cheaper than extracting
    (batch_.wide[lane_] | moves.irregular) == 0 ? move_near<false>(moves) : move_near<true>(moves);
  }

  /// Every move ORs a shuffle of the last lane with a load, and one of the two gives zeros.
  template <bool kIsWide>
  [[gnu::always_inline]] void move_near(const NearMoves& moves) const {
    const std::uint32_t irregular = moves.irregular;
    Vector last = broadcast_lane(to(0) - 16);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kGroup; ++i) {
      Byte* const target = to(i);
      const Byte* const source = target_.out + moves.source[i / 8][i % 2][i / 2 % 4];
      const Byte* const pattern = kPeriods.at(moves.row[i % 2][i / 2]);
      const std::size_t length = batch_.length[(kGroup * lane_) + i];
      if constexpr (!kIsWide) {
        store_lane(target, _mm_shuffle_epi8(_mm256_castsi256_si128(last), load_lane(pattern)) |
                               load_lane(source));
      } else if (((irregular >> ((16 * (i % 2)) + (i / 2 * 2))) & 1) == 0) [[likely]] {
        const Vector second = load(source + 32);
        store(target, _mm256_shuffle_epi8(last, load(pattern)) | load(source));
        store(target + 32, _mm256_shuffle_epi8(last, load(pattern + 32)) | second);
      } else {
        move_any(i);
        last = broadcast_lane(target + length - 16);
        continue;
      }
      const Vector slid = broadcast_lane(pattern + length - 16);
      last = _mm256_blendv_epi8(_mm256_shuffle_epi8(last, slid),
                                broadcast_lane(source + length - 16), slid);
    }
  }

  const Batch& batch_;
  const std::size_t lane_;
  const Target target_;
};

/// Returns how many elements it did: all, unless the output would reach the stage. The last group
/// is filled up with the literals that follow them.
[[gnu::noinline]] std::size_t make_moves(const Batch* batches, std::size_t count,
                                         const Target target) {
  const std::size_t limit = target.stage - Target::kZeros - kGroup - kLongestMove;
  while (Group(batches, count, target).start(count % kGroup) > limit) {
    count = (count - 1) / kGroup * kGroup;
  }
  for (std::size_t first = 0; first < count; first += kGroup) {
    const Group group(batches, first, target);
    for (std::size_t line = 0; line < 192; line += 64)
      prefetch_output(target.out + group.start(0) + line);
    group.move();
  }
  return count;
}

void decode_short_elements(SnappyStream& stream) {
  /// With less, the stage would not fit.
  constexpr std::size_t kLeastRoom = 512;
  /// The stage's end must have a 16-bit offset.
  constexpr std::size_t kFarthestStage = 0xffff - (2 * kLargestBlock);
  Elements elements;
  Batch batches[(kMostElements / kBatch) + 1];
  std::size_t stage = 0;  // in the whole output
  for (std::size_t most = kFirstBlock;
       stream.next + kSnappyTail <= stream.end && stream.produced + kLeastRoom <= stream.wanted;
       most = min(2 * most, kLargestBlock)) {
    const std::size_t room = stream.wanted - stream.produced;
    // The last element may run past the block.
    const std::size_t size =
        min(min(most, stream.end - stream.next - kLongestMove), room / 4) / 32 * 32;
    // The stage stays where it is, and so in cache, until the output draws near.
    if (stage < stream.produced + (8 * size)) stage = stream.produced + kFarthestStage;
    stage = min(stage, stream.wanted - size - (2 * kLongestMove));
    const Target target{stream.out + stream.produced, stream.produced, stage - stream.produced};
    for (std::size_t i = 32; i <= Target::kZeros; i += 32) store(stream.out + stage - i, zeros());

    list_elements(stream.next, size, elements, stream.out + stage);
    if (!describe(elements, target.history, target.stage, batches)) return;
    const std::size_t done = make_moves(batches, elements.count, target);
    const Group next(batches, done, target);
    stream.next += next.body(done % kGroup) - 1 - target.stage;
    stream.produced += next.start(done % kGroup);
    if (done < elements.count || elements.is_cut_short) return;
  }
}

}  // namespace

void add_snappy_kernels(VectorKernels& table) { table.decode_snappy = decode_short_elements; }

}  // namespace lamella::kernels::avx2
