// The table through which kernels reach their vector versions.
//
// Each kernel calls its entry if there is one, and otherwise runs its portable loop. So an
// instruction set fills in only what it does better, and an empty table is the portable set.
// Zstandard's kernels have no such loop: without them, its library decodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/alp.h"
#include "kernels/min_max.h"
#include "kernels/snappy.h"
#include "kernels/zstd.h"

namespace lamella::kernels {

/// Versions of a kernel for values of 1, 2, 4, 8 and 16 bytes.
template <class Kernel>
struct ByWidth {
  Kernel* of_1;
  Kernel* of_2;
  Kernel* of_4;
  Kernel* of_8;
  Kernel* of_16;

  Kernel* operator[](std::size_t width) const {
    switch (width) {
      case 1: return of_1;
      case 2: return of_2;
      case 4: return of_4;
      case 8: return of_8;
      case 16: return of_16;
      default: return nullptr;
    }
  }
};

/// Entries keep the contracts of the kernels that they are named after.
struct VectorKernels {
  using Byte = std::uint8_t;
  using Code = std::uint32_t;
  using Word = std::uint64_t;
  using Size = std::size_t;

  void (*unpack_bits_8)(const Byte* in, unsigned width, Size count, std::uint8_t* out);
  void (*unpack_bits_32)(const Byte* in, unsigned width, Size count, std::uint32_t* out);
  /// `unpack_bits_64` takes widths up to 56.
  void (*unpack_bits_64)(const Byte* in, unsigned width, Size count, std::uint64_t* out);

  void (*scale_alp_float)(const AlpScale<float>& scale, Size count, void* deltas);
  void (*scale_alp_double)(const AlpScale<double>& scale, Size count, void* deltas);

  /// `pack_bits_32` takes widths up to 16.
  void (*pack_bits_32)(const std::uint32_t* in, unsigned width, Size count, Byte* out);

  /// A MinMax kernel covers some of the first values, and returns how many.
  template <class T>
  using MinMax = Size(const T* values, Size count, Extremes<T>& extremes);
  MinMax<std::int32_t>* min_max_int32;
  MinMax<std::uint32_t>* min_max_uint32;
  MinMax<std::int64_t>* min_max_int64;
  MinMax<std::uint64_t>* min_max_uint64;
  MinMax<float>* min_max_float;
  MinMax<double>* min_max_double;

  std::uint8_t (*max_value_8)(const std::uint8_t* values, Size count);
  std::uint32_t (*max_value_32)(const std::uint32_t* values, Size count);
  ByWidth<void(const Byte* entries, Size entry_count, const Code* codes, Size count, Byte* out)>
      gather;
  /// `gather_past_cache` and `copy_past_cache` fill whole cache lines.
  ByWidth<void(const Byte* entries, Size entry_count, const Code* codes, Size count, Byte* out)>
      gather_past_cache;
  void (*copy_past_cache)(const Byte* in, Size size, Byte* out);
  void (*finish_past_cache)();
  void (*gather_bits)(const Word* verdicts, Size entry_count, const Code* codes, Size count,
                      Word* out);

  ByWidth<void(const Byte* values, Size count, Word low, Word high, Word* out)> in_range;
  void (*in_float_range)(const Byte* values, Size count, float low, float high, Word* out);
  void (*in_double_range)(const Byte* values, Size count, double low, double high, Word* out);

  ByWidth<Size(const Byte* values, const Word* mask, Size count, Byte* out)> compact;
  ByWidth<void(const Byte* values, const Word* mask, Size count, Byte* out)> spread;

  ByWidth<void(const Byte* streams, Size stride, Size count, Byte* out)> interleave_streams;
  /// `widen_big_endian` is indexed by the output's width.
  ByWidth<void(const Byte* in, Size in_width, Size count, Byte* out)> widen_big_endian;
  std::uint32_t (*prefix_sum_32)(std::uint32_t* values, Size count, std::uint32_t addend,
                                 std::uint32_t start);
  std::uint64_t (*prefix_sum_64)(std::uint64_t* values, Size count, std::uint64_t addend,
                                 std::uint64_t start);

  Size (*extract_bits)(const Word* bits, const Word* mask, Size count, Word* out);
  void (*deposit_bits)(const Word* bits, const Word* mask, Size count, Word* out);
  void (*expand_groups)(const Word* chosen, const Word* starts, Size count, bool open_chosen,
                        Word* out);
  Size (*rank_set_bits)(const Word* starts, const Word* members, Size count, std::uint32_t base,
                        std::uint32_t* out);

  /// `is_ascii` needs 32 bytes or more.
  bool (*is_ascii)(const char* text, Size size);
  /// The needle has two bytes or more, and is no longer than the text.
  const char* (*find_substring)(const char* text, Size size, const char* needle, Size needle_size);

  /// Decodes some whole elements, perhaps none, and stops before any that is damaged.
  void (*decode_snappy)(SnappyStream& stream);
  /// Decodes the streams until one of them has only a few codes left.
  void (*decode_huffman)(const HuffmanTable& table, HuffmanStreams streams);
  /// Runs all the sequences, or enough to have `wanted` bytes. Returns false if they are damaged.
  bool (*run_sequences)(Sequences& block, Size wanted);
};

/// The active instruction set's entries. Empty, and so usable, before static initialization.
extern constinit VectorKernels vector_kernels;

// Each *_avx2.cpp file enters its kernels in the table. Call these only on a CPU that has AVX2.
namespace avx2 {
void add_alp_kernels(VectorKernels& table);
void add_bitmap_kernels(VectorKernels& table);
void add_pext_kernels(VectorKernels& table);
void add_compact_kernels(VectorKernels& table);
void add_compare_kernels(VectorKernels& table);
void add_dictionary_kernels(VectorKernels& table);
void add_streaming_kernels(VectorKernels& table);
void add_huffman_kernels(VectorKernels& table);
void add_min_max_kernels(VectorKernels& table);
void add_pack_kernels(VectorKernels& table);
void add_reshape_kernels(VectorKernels& table);
void add_snappy_kernels(VectorKernels& table);
void add_text_kernels(VectorKernels& table);
void add_unpack_kernels(VectorKernels& table);
void add_zstd_kernels(VectorKernels& table);
}  // namespace avx2

// Each *_neon.cpp file enters its kernels in the table. Every aarch64 CPU has NEON.
namespace neon {
void add_bitmap_kernels(VectorKernels& table);
void add_compact_kernels(VectorKernels& table);
void add_compare_kernels(VectorKernels& table);
void add_dictionary_kernels(VectorKernels& table);
void add_min_max_kernels(VectorKernels& table);
void add_reshape_kernels(VectorKernels& table);
void add_text_kernels(VectorKernels& table);
void add_unpack_kernels(VectorKernels& table);
}  // namespace neon

}  // namespace lamella::kernels
