#include "kernels/avx2.h"

namespace lamella::kernels::avx2 {
namespace {

template <class T>
T max_value(const T* values, std::size_t count) {
  const auto max = [](Vector a, Vector b) {
    return sizeof(T) == 1 ? _mm256_max_epu8(a, b) : _mm256_max_epu32(a, b);
  };
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values);
  std::size_t size = count * sizeof(T);
  Vector best = _mm256_setzero_si256();
  for (; size >= 128; size -= 128, bytes += 128) {
    best = max(best, max(max(load(bytes), load(bytes + 32)),  //
                         max(load(bytes + 64), load(bytes + 96))));
  }
  for (; size > 32; size -= 32, bytes += 32) best = max(best, load(bytes));
  if (size > 0) best = max(best, load_first(bytes, size));
  best = max(best, _mm256_permute2x128_si256(best, best, 1));
  best = max(best, _mm256_bsrli_epi128(best, 8));
  best = max(best, _mm256_bsrli_epi128(best, 4));
  if constexpr (sizeof(T) == 1) {
    best = max(best, _mm256_bsrli_epi128(best, 2));
    best = max(best, _mm256_bsrli_epi128(best, 1));
  }
  return static_cast<T>(_mm256_cvtsi256_si32(best));
}

/// The two ways to write output. Each is told where the next eight values will go.
struct ThroughCache {
  static void prepare(const std::uint8_t* to, std::size_t size) {
    for (std::size_t line = 0; line < size; line += 64) prefetch_output(to + line);
  }
  static void put(std::uint8_t* to, Vector value) { store(to, value); }
};
struct PastCache {
  static void prepare(const std::uint8_t* /*to*/, std::size_t /*size*/) {}
  static void put(std::uint8_t* to, Vector value) {
    _mm256_stream_si256(reinterpret_cast<Vector*>(to), value);
  }
};

template <class Output>
void copy_lines(const std::uint8_t* in, std::size_t size, std::uint8_t* out) {
  for (std::size_t i = 0; i < size; i += 64) {
    Output::prepare(out + i, 64);
    Output::put(out + i, load(in + i));
    Output::put(out + i + 32, load(in + i + 32));
  }
}

/// `step(codes, out)` does all but the last few values.
template <std::size_t kWidth, class Output, class Step>
void gather_by_eight(const std::uint8_t* entries, const std::uint32_t* codes, std::size_t count,
                     std::uint8_t* out, Step step) {
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    Output::prepare(out + (i * kWidth), 8 * kWidth);
    step(codes + i, out + (i * kWidth));
  }

  for (; i < count; ++i) std::memcpy(out + (i * kWidth), entries + (codes[i] * kWidth), kWidth);
}

/// Looks codes up among the 16 entries of 4 bytes in `low` and `high`.
Vector permute_pair(Vector low, Vector high, Vector codes) {
  return _mm256_castps_si256(
      _mm256_blendv_ps(_mm256_castsi256_ps(_mm256_permutevar8x32_epi32(low, codes)),
                       _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(high, codes)),
                       _mm256_castsi256_ps(_mm256_slli_epi32(codes, 28))));
}

/// The entries at two neighbouring codes, less their `kDropped` low bits, in turn across a vector.
/// A broadcast is a bare load and a blend the cheapest of operations, so this beats the hardware's
/// gather on AMD's CPUs and on those of Intel's whose microcode has slowed it.
template <class Entry, unsigned kDropped = 0>
Vector gather_pair(const std::uint8_t* entries, const std::uint32_t* codes) {
  std::uint64_t pair = 0;
  std::memcpy(&pair, codes, sizeof(pair));
  const auto broadcast = [=](std::size_t index) {
    Entry entry = 0;
    std::memcpy(&entry, entries + (index * sizeof(Entry)), sizeof(Entry));
    return sizeof(Entry) == 4 ? _mm256_set1_epi32(entry) : _mm256_set1_epi64x(entry);
  };
  return _mm256_blend_epi32(broadcast(static_cast<std::uint32_t>(pair) >> kDropped),
                            broadcast(pair >> (32 + kDropped)),
                            sizeof(Entry) == 4 ? 0b1010'1010 : 0b1100'1100);
}

/// Likewise for eight entries of four bytes.
template <unsigned kDropped = 0>
[[gnu::always_inline]] inline Vector gather_eight(const std::uint8_t* entries,
                                                  const std::uint32_t* codes) {
  const auto pair = [&](int i) { return gather_pair<std::int32_t, kDropped>(entries, codes + i); };
  return _mm256_blend_epi32(_mm256_blend_epi32(pair(0), pair(2), 0b1100'1100),
                            _mm256_blend_epi32(pair(4), pair(6), 0b1100'1100), 0xF0);
}

template <class Output>
void gather_4(const std::uint8_t* entries, std::size_t entry_count, const std::uint32_t* codes,
              std::size_t count, std::uint8_t* out) {
  if (count == 0) return;
  const Vector low = load(entries);
  const Vector high = load(entries + 32);
  if (entry_count <= 8) {
    gather_by_eight<4, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
      Output::put(to, _mm256_permutevar8x32_epi32(low, load(eight)));
    });
  } else if (entry_count <= 16) {
    gather_by_eight<4, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
      Output::put(to, permute_pair(low, high, load(eight)));
    });
  } else {
    gather_by_eight<4, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
      Output::put(to, gather_eight(entries, eight));
    });
  }
}

template <class Output>
void gather_8(const std::uint8_t* entries, std::size_t entry_count, const std::uint32_t* codes,
              std::size_t count, std::uint8_t* out) {
  if (count == 0) return;
  if (entry_count <= 8) {
    // The entries' low and high halves make two tables, whose answers are woven together again.
    const Vector split = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    const Vector first = _mm256_permutevar8x32_epi32(load(entries), split);
    const Vector second = _mm256_permutevar8x32_epi32(load(entries + 32), split);
    const Vector low_halves = _mm256_permute2x128_si256(first, second, 0x20);
    const Vector high_halves = _mm256_permute2x128_si256(first, second, 0x31);
    gather_by_eight<8, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
      const Vector indices = order_packed<2>(load(eight));
      const Vector low = _mm256_permutevar8x32_epi32(low_halves, indices);
      const Vector high = _mm256_permutevar8x32_epi32(high_halves, indices);
      Output::put(to, _mm256_unpacklo_epi32(low, high));
      Output::put(to + 32, _mm256_unpackhi_epi32(low, high));
    });
  } else {
    gather_by_eight<8, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
      const auto pair = [&](int i) { return gather_pair<std::int64_t>(entries, eight + i); };
      Output::put(to, _mm256_blend_epi32(pair(0), pair(2), 0xF0));
      Output::put(to + 32, _mm256_blend_epi32(pair(4), pair(6), 0xF0));
    });
  }
}

template <class Output>
void gather_16(const std::uint8_t* entries, std::size_t /*entry_count*/, const std::uint32_t* codes,
               std::size_t count, std::uint8_t* out) {
  gather_by_eight<16, Output>(entries, codes, count, out, [=](const auto* eight, auto* to) {
    const auto entry = [&](std::size_t i) { return entries + (std::size_t{16} * eight[i]); };
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 8; i += 2)
      Output::put(to + (16 * i), load_lanes(entry(i), entry(i + 1)));
  });
}

/// Holds the verdicts in `kTables` registers of 128 bits, and looks up 32 codes at once.
///
/// A shuffle gives zero for a negative index and otherwise uses the index's low four bits. So the
/// byte at `index` is the XOR of shuffles by `index - 16 * t`, if table t holds its difference from
/// the table before.
template <std::size_t kTables>
void shuffle_bits(const std::uint64_t* verdicts, std::size_t entry_count,
                  const std::uint32_t* codes, std::size_t count, std::uint64_t* out) {
  const auto word = [&](std::size_t i) { return i < words_for(entry_count) ? verdicts[i] : 0; };
  Vector tables[kTables];
  Vector previous = _mm256_setzero_si256();
  for (std::size_t t = 0; t < kTables; ++t) {
    const Vector table =
        _mm256_broadcastsi128_si256(_mm_set_epi64x(word((2 * t) + 1), word(2 * t)));
    tables[t] = table ^ previous;
    previous = table;
  }
  fill_bitmap<4>(codes, count, out, [&](auto vector_at) {
    const Vector low = _mm256_packus_epi32(vector_at(0), vector_at(1));
    const Vector high = _mm256_packus_epi32(vector_at(2), vector_at(3));
    const Vector seven = _mm256_set1_epi16(7);
    const Vector bits = _mm256_shuffle_epi8(_mm256_set1_epi64x(0x8040'2010'0804'0201),
                                            _mm256_packus_epi16(low & seven, high & seven));
    Vector index = _mm256_packus_epi16(_mm256_srli_epi16(low, 3), _mm256_srli_epi16(high, 3));
    Vector bytes = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (const Vector& table : tables) {
      bytes ^= _mm256_shuffle_epi8(table, index);
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return top_bits(order_packed<4>(_mm256_cmpeq_epi8(bytes & bits, bits)));
  });
}

/// Fetches the 32 verdicts around each code's, and shifts its own to the sign.
void fetch_bits(const std::uint64_t* verdicts, const std::uint32_t* codes, std::size_t count,
                std::uint64_t* out) {
  if (count % 64 != 0) out[count / 64] = 0;
  auto* bytes = reinterpret_cast<std::uint8_t*>(out);
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const Vector around =
        gather_eight<5>(reinterpret_cast<const std::uint8_t*>(verdicts), codes + i);
    const Vector shifts = _mm256_andnot_si256(load(codes + i), _mm256_set1_epi32(31));
    *bytes++ = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(around, shifts)));
  }
  for (; i < count; ++i) *bytes |= ((verdicts[codes[i] / 64] >> (codes[i] % 64)) & 1) << (i % 8);
}

void gather_bits(const std::uint64_t* verdicts, std::size_t entry_count, const std::uint32_t* codes,
                 std::size_t count, std::uint64_t* out) {
  if (entry_count <= 128) return shuffle_bits<1>(verdicts, entry_count, codes, count, out);
  if (entry_count <= 256) return shuffle_bits<2>(verdicts, entry_count, codes, count, out);
  if (entry_count <= 512) return shuffle_bits<4>(verdicts, entry_count, codes, count, out);
  if (entry_count <= 1024) return shuffle_bits<8>(verdicts, entry_count, codes, count, out);
  fetch_bits(verdicts, codes, count, out);
}

}  // namespace

void add_dictionary_kernels(VectorKernels& table) {
  table.max_value_8 = max_value<std::uint8_t>;
  table.max_value_32 = max_value<std::uint32_t>;
  table.gather.of_4 = gather_4<ThroughCache>;
  table.gather.of_8 = gather_8<ThroughCache>;
  table.gather.of_16 = gather_16<ThroughCache>;
  table.copy_past_cache = copy_lines<ThroughCache>;
  table.gather_bits = gather_bits;
}

void add_streaming_kernels(VectorKernels& table) {
  table.gather_past_cache.of_4 = gather_4<PastCache>;
  table.gather_past_cache.of_8 = gather_8<PastCache>;
  table.gather_past_cache.of_16 = gather_16<PastCache>;
  table.copy_past_cache = copy_lines<PastCache>;
  table.finish_past_cache = [] { _mm_sfence(); };
}

}  // namespace lamella::kernels::avx2
