// Decoding Snappy's short elements many at a time. codec/snappy_decoder.cpp gives the format, and
// its loop is the plain reference.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamella::kernels {

/// A stream part-way decoded. Both of its ends are padded.
struct SnappyStream {
  /// The next element's tag.
  const std::uint8_t* next;
  const std::uint8_t* end;
  std::uint8_t* out;
  std::size_t produced;
  /// No more than `out` has room for.
  std::size_t wanted;
};

/// A vector version needs this many bytes produced, and this many still to read.
inline constexpr std::size_t kSnappyHistory = 16;
inline constexpr std::size_t kSnappyTail = 128;

}  // namespace lamella::kernels
