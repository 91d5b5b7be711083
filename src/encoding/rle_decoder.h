// The hybrid of run-length encoding and bit packing, which holds levels, codes and booleans.
//
//     run = varint(count << 1), one value in whole bytes
//         | varint(groups << 1 | 1), groups of eight packed values
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace lamella::internal::encoding {

/// Decodes runs. Throws CorruptData if asked for more values than the bytes hold. Outputs need
/// `kPadding`.
class RleDecoder {
 public:
  RleDecoder() = default;
  /// Borrows `bytes`, which `kPadding` readable bytes follow. `width` is at most 32.
  RleDecoder(Bytes bytes, unsigned width)
      : next_(bytes.data()), end_(next_ + bytes.size()), width_(width) {}

  void skip(std::size_t count);
  /// Skips `count` values only if they are known to be repeats of `value`.
  bool skip_repeats(std::uint32_t value, std::size_t count);

  void read(std::size_t count, std::uint32_t* out);
  /// Passes `count` values, and writes those at the rising `positions` among them.
  void read_at(std::span<const std::uint16_t> positions, std::size_t count, std::uint32_t* out);
  /// Reads values as bytes. The width is at most 8.
  void read(std::size_t count, std::uint8_t* out);
  /// Reads values as a bitmap. The width is 1.
  void read_bits(std::size_t count, std::uint64_t* out);

 private:
  /// Returns the number of values to take from the current run, after starting the next if need be.
  std::size_t available(std::size_t wanted);
  void start_run();
  /// Skips whole runs, and must be called between runs. Returns how many of `count` values are
  /// still to skip.
  std::size_t skip_short_runs(std::size_t count);
  /// Appends up to `count` values, packed, to the `first_bit` bits at `out`, and returns how many.
  /// It takes only whole runs of narrow values, while those are short, and writes 8 bytes further.
  std::size_t pack_short_runs(std::size_t count, std::uint8_t* out, std::size_t first_bit);
  std::uint32_t packed_at(std::size_t position) const;
  void consume(std::size_t count) {
    left_ -= count;
    position_ += count;
  }
  template <class T>
  void read_values(std::size_t count, T* out);

  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  unsigned width_ = 0;

  // The current run.
  std::size_t left_ = 0;
  std::size_t position_ = 0;
  const std::uint8_t* packed_ = nullptr;  // null in a run of repeats
  std::uint32_t repeated_ = 0;
};

/// Rewrites `count` values of the deprecated BIT_PACKED encoding, which puts the high bit first,
/// as one packed run of the hybrid. `bytes` holds them all.
Buffer hybrid_from_bit_packed(Bytes bytes, unsigned width, std::size_t count);

}  // namespace lamella::internal::encoding
