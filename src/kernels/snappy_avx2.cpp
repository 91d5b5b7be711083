// A plain Snappy decoder waits on each tag to learn where the next one is, and a column compresses
// to an element for every few bytes. This one breaks that chain, in three stages:
//
//  1. Takes every byte of a block for a tag, and works out where 1, 2, 4 and 8 elements would lead.
//  2. Follows the real tags, a lane of 16 bytes to a step, and lists them.
//  3. Turns 16 tags at a time into moves, and makes the moves.
#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

using Byte = std::uint8_t;
using Lane = __m128i;

/// Work on a block is wasted from its first long literal on, so blocks grow only while all is well.
constexpr std::size_t kFirstBlock = 256;
constexpr std::size_t kLargestBlock = 2048;
constexpr std::size_t kGroup = 16;

/// A place is a position in a lane plus this. Places past the lane are then negative, and a shuffle
/// makes zero of them.
constexpr Byte kLaneStart = 0x70;
/// The place after an element that is left to the caller: a long literal or a four-byte distance.
constexpr Byte kUnknown = 0xFF;

Vector bytes(int value) { return _mm256_set1_epi8(value); }
Vector shorts(int value) { return _mm256_set1_epi16(value); }
void store_lane(void* to, Lane value) { _mm_storeu_si128(static_cast<Lane*>(to), value); }

/// `by[n][i]` is the place 2^n elements after byte i, or else the first one past its lane.
struct alignas(32) Jumps {
  Byte by[4][kLargestBlock];
};

void find_jumps(const Byte* block, std::size_t size, Jumps& jumps) {
  const Vector places =
      _mm256_broadcastsi128_si256(_mm_set_epi64x(0x7f7e'7d7c'7b7a'7978, 0x7776'7574'7372'7170));
  const Vector stored_by_kind = _mm256_set1_epi32(0xFF'03'02'02);
  for (std::size_t i = 0; i < size; i += 32) {
    const Vector tags = load(block + i);
    const Vector kinds = tags & bytes(3);
    const Vector extra =
        _mm256_srli_epi16(tags, 2) & bytes(63) & _mm256_cmpeq_epi8(kinds, bytes(0));
    Vector next = _mm256_adds_epu8(_mm256_add_epi8(places, extra),
                                   _mm256_shuffle_epi8(stored_by_kind, kinds)) |
                  _mm256_cmpgt_epi8(extra, bytes(59));
#pragma GCC unroll 4
    for (Byte* by : jumps.by) {
      store(by + i, next);
      next = _mm256_max_epu8(next, _mm256_shuffle_epi8(next, next));
    }
  }
}

/// The first three bytes of each element of a block.
struct alignas(32) Elements {
  Byte byte[3][(kLargestBlock / 2) + (2 * kGroup)];
  std::size_t count;
  /// Whether they end before one that is left to the caller.
  bool is_cut_short;
};

void list_elements(const Byte* block, std::size_t size, const Jumps& jumps, Elements& elements) {
  // A lane has at most eight tags. Slot k finds the k-th, by one jump for each set bit of k.
  constexpr std::uint64_t kJumping[] = {0xff00'ff00'ff00'ff00, 0xffff'0000'ffff'0000,
                                        0xffff'ffff'0000'0000};
  std::size_t count = 0;
  std::size_t exit = 0;
  for (std::size_t at = 0; at < size && exit != kUnknown;) {
    const std::size_t lane = at / 16 * 16;
    Lane places = _mm_set1_epi8(kLaneStart + (at % 16));
#pragma GCC unroll 3
    for (int n = 0; n < 3; ++n) {
      const Lane jumped = _mm_shuffle_epi8(load_lane(jumps.by[n] + lane), places);
      places = _mm_max_epu8(places, jumped & _mm_set1_epi64x(kJumping[n]));
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      _mm_storeu_si64(elements.byte[i] + count,
                      _mm_shuffle_epi8(load_lane(block + lane + i), places));
    }
    count += _tzcnt_u32(_mm_movemask_epi8(places) | 0x100);
    exit = jumps.by[3][at];
    at = lane - kLaneStart + exit;
  }
  elements.is_cut_short = exit == kUnknown;
  // A part of a group is slow, so it waits for the next block if there is one.
  elements.count = exit == kUnknown ? count - 1 : count < kGroup ? count : count / kGroup * kGroup;
}

/// Of 16-bit numbers, each included in its own sum.
Vector prefix_sums(Vector values) {
  constexpr std::int64_t kFourth = 0x0706'0706'0706'0706;
  values = _mm256_add_epi16(values, _mm256_slli_epi64(values, 16));
  values = _mm256_add_epi16(values, _mm256_slli_epi64(values, 32));
  values = _mm256_add_epi16(
      values, _mm256_shuffle_epi8(values, _mm256_setr_epi64x(-1, kFourth, -1, kFourth)));
  const Vector low_lane = _mm256_permute2x128_si256(values, values, 0x08);
  return _mm256_add_epi16(values, _mm256_shuffle_epi8(low_lane, shorts(0x0f0e)));
}

/// Keeps `back` positive for literals, which take more bytes than they give.
constexpr std::size_t kInputBias = 64;

/// What a group of elements does. Masks have two bits for each element.
struct alignas(32) Moves {
  /// Where each starts in the group's output.
  std::uint16_t start[kGroup];
  std::uint16_t length[kGroup];
  /// How far its source lies before that offset, from the output or from the biased input.
  std::uint16_t back[kGroup];
  std::uint32_t literals;
  /// Longer than a lane.
  std::uint32_t wide;
  /// Longer than a vector, or overlapping their source.
  std::uint32_t awkward;
  /// Copies from within the last lane.
  std::uint32_t near;
  std::size_t read;
  std::size_t written;
  /// Whether every copy is from what has been produced.
  bool is_valid;
};

[[gnu::always_inline]] inline void describe(const Elements& elements, std::size_t first,
                                            std::size_t produced, Moves& moves) {
  const auto byte = [&](int i) {
    return _mm256_cvtepu8_epi16(load_lane(elements.byte[i] + first));
  };
  const auto plus = [](Vector a, int b) { return _mm256_add_epi16(a, shorts(b)); };
  const Vector live =
      _mm256_cmpgt_epi16(shorts(elements.count - first),
                         _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const Vector tags = byte(0);
  const Vector kinds = tags & shorts(3);
  const Vector n = _mm256_srli_epi16(tags, 2);
  const Vector literal = _mm256_cmpeq_epi16(kinds, shorts(0));
  const Vector brief = _mm256_cmpeq_epi16(kinds, shorts(1));
  const Vector copy = _mm256_andnot_si256(literal, live);

  const Vector length = live & _mm256_blendv_epi8(plus(n, 1), plus(n & shorts(7), 4), brief);
  const Vector stored = live & plus(_mm256_blendv_epi8(kinds, length, literal), 1);
  const Vector distance =
      byte(1) |
      _mm256_slli_epi16(_mm256_blendv_epi8(byte(2), _mm256_srli_epi16(tags, 5), brief), 8);
  const Vector ends = prefix_sums(length);
  const Vector stored_ends = prefix_sums(stored);
  const Vector start = _mm256_sub_epi16(ends, length);
  // A literal's bytes end where it does, on both sides.
  const Vector lag = plus(_mm256_sub_epi16(ends, stored_ends), kInputBias);
  store(moves.start, start);
  store(moves.length, length);
  store(moves.back, _mm256_blendv_epi8(distance, lag, literal));
  moves.read = _mm256_extract_epi16(stored_ends, kGroup - 1);
  moves.written = _mm256_extract_epi16(ends, kGroup - 1);

  const Vector excess =
      (copy & _mm256_subs_epu16(length, distance)) | _mm256_subs_epu16(length, shorts(32));
  moves.literals = top_bits(literal);
  moves.wide = top_bits(_mm256_cmpgt_epi16(length, shorts(16)));
  moves.awkward = top_bits(_mm256_cmpgt_epi16(excess, shorts(0)));
  moves.near =
      top_bits(copy & _mm256_cmpeq_epi16(_mm256_subs_epu16(distance, shorts(16)), shorts(0)));
  const Vector reach = _mm256_adds_epu16(shorts(min(produced, 0xffff)), start);
  moves.is_valid = _mm256_testz_si256(copy, _mm256_subs_epu16(distance, reach) |
                                                _mm256_cmpeq_epi16(distance, shorts(0))) != 0;
}

/// Shuffles that repeat the last d bytes of a lane. For d = 0 they are negative.
struct Periods {
  alignas(64) Byte of[17][64]{};

  consteval Periods() {
    for (unsigned d = 0; d <= 16; ++d) {
      for (unsigned i = 0; i < 64; ++i) of[d][i] = d == 0 ? 0x80 : 16 - d + (i % d);
    }
  }
};
constexpr Periods kPeriods;

/// Makes a group's moves. Each may write up to 64 bytes, and the next mends the excess.
class Mover {
 public:
  Mover(const Moves& moves, const Byte* in, Byte* out)
      : moves_(moves),
        literals_(moves.literals),
        awkward_(moves.awkward),
        biased_in_(in + kInputBias),
        out_(out) {}

  [[gnu::always_inline]] void run(std::size_t count) const {
    if (count < kGroup) {
      for (std::size_t i = 0; i < count; ++i) move(i);
    } else if (popcount(moves_.near) >= 2 * 4) {
      run_near();
    } else if ((moves_.wide | awkward_) == 0) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) store_lane(target(i), load_lane(source(i)));
    } else {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) move(i);
    }
  }

 private:
  static bool has(std::uint32_t mask, std::size_t i) { return ((mask >> (2 * i)) & 1) != 0; }

  /// Kinds of element alternate unpredictably, and compilers would branch on them.
  template <class T>
  [[gnu::always_inline]] static T choose(std::uint32_t mask, std::size_t i, T if_set, T otherwise) {
    asm("test %2, %1; cmovnz %3, %0"
        : "+r"(otherwise)
        : "r"(mask), "ri"(1U << (2 * i)), "r"(if_set)
        : "cc");
    return otherwise;
  }

  [[gnu::always_inline]] Byte* target(std::size_t i) const { return out_ + moves_.start[i]; }
  [[gnu::always_inline]] const Byte* source(std::size_t i) const {
    return choose<const Byte*>(literals_, i, biased_in_, out_) + moves_.start[i] - moves_.back[i];
  }

  static void repeat(Lane last, std::size_t period, Byte* to) {
    const Vector both = _mm256_broadcastsi128_si256(last);
    store(to, _mm256_shuffle_epi8(both, load(kPeriods.of[period])));
    store(to + 32, _mm256_shuffle_epi8(both, load(kPeriods.of[period] + 32)));
  }

  [[gnu::always_inline]] void move(std::size_t i) const {
    Byte* const to = target(i);
    const Byte* const from = source(i);
    if (!has(awkward_, i)) [[likely]]
      return store(to, load(from));
    // A literal's wraps around, or is at least the padding.
    const std::size_t distance =
        reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
    if (distance >= 32) {
      store(to, load(from));
      store(to + 32, load(from + 32));
    } else if (distance > 16) {
      for (std::size_t k = 0; k < 64; k += 16) store_lane(to + k, load_lane(from + k));
    } else {
      repeat(load_lane(to - 16), distance, to);
    }
  }

  /// Sorted numbers copy from their neighbours. A load of bytes that several stores have just
  /// written stalls until those are done, so here the last lane of output stays in a register.
  void run_near() const {
    const std::uint32_t near = moves_.near;
    const std::uint32_t wide = moves_.wide;
    Lane last = load_lane(out_ - 16);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kGroup; ++i) {
      Byte* const to = target(i);
      const std::size_t length = moves_.length[i];
      const std::size_t period = choose<std::size_t>(near, i, moves_.back[i], 0);
      if (!has(wide, i)) [[likely]] {
        const Lane pattern = load_lane(kPeriods.of[period]);
        const Lane loaded = load_lane(choose(near, i, biased_in_, source(i)));
        const Lane value = _mm_blendv_epi8(_mm_shuffle_epi8(last, pattern), loaded, pattern);
        store_lane(to, value);
        last = _mm_shuffle_epi8(last, load_lane(kSliding + 16 + length)) |
               _mm_shuffle_epi8(value, load_lane(kSliding + length));
      } else if (period > 0) {
        repeat(last, period, to);
        last = _mm_shuffle_epi8(last, load_lane(kPeriods.of[period] + length - 16));
      } else {
        move(i);
        last = load_lane(to + length - 16);
      }
    }
  }

  /// A lane loaded from here is a shuffle that shifts, and brings in zeros.
  static constexpr std::int8_t kSliding[48] = {
      -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,  //
      0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,  //
      -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

  const Moves& moves_;
  const std::uint32_t literals_;
  const std::uint32_t awkward_;
  const Byte* const biased_in_;
  Byte* const out_;
};

/// False if it stopped before a group that is damaged, or gives more than is wanted.
bool decode_elements(const Elements& elements, SnappyStream& stream) {
  const Byte* in = stream.next;
  std::size_t produced = stream.produced;
  // Moves wait for stores, and describing waits for arithmetic, so the two overlap well.
  Moves groups[2];
  describe(elements, 0, produced, groups[0]);
  std::size_t first = 0;
  for (; first < elements.count; first += kGroup) {
    const Moves& moves = groups[first / kGroup % 2];
    if (!moves.is_valid || moves.written > stream.wanted - produced) break;
    describe(elements, first + kGroup, produced + moves.written, groups[1 - (first / kGroup % 2)]);
    Mover(moves, in, stream.out + produced).run(elements.count - first);
    in += moves.read;
    produced += moves.written;
  }
  stream.next = in;
  stream.produced = produced;
  return first >= elements.count;
}

void decode_short_elements(SnappyStream& stream) {
  Jumps jumps;
  Elements elements;
  for (std::size_t most = kFirstBlock; stream.next + kSnappyTail <= stream.end;
       most = min(2 * most, kLargestBlock)) {
    // The last element may run 61 bytes past the block.
    const std::size_t size = min(most, (stream.end - stream.next - 64) / 32 * 32);
    find_jumps(stream.next, size, jumps);
    list_elements(stream.next, size, jumps, elements);
    if (!decode_elements(elements, stream) || elements.is_cut_short) return;
  }
}

}  // namespace

void add_snappy_kernels(VectorKernels& table) { table.decode_snappy = decode_short_elements; }

}  // namespace lamella::kernels::avx2
