// Writing a Zstandard frame from repeats that the caller has found.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace lamella::internal::codec {

/// The bytes from `begin` to `end` of some input, which equal those `distance` before them.
struct Repeat {
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t distance;
};

namespace zstd {

inline constexpr std::size_t kMostEncodedBytes = std::size_t{128} << 10;
inline constexpr std::size_t kShortestRepeat = 3;

/// Appends a frame that holds `in`, which is padded. There is at least one repeat. They ascend, and
/// at least one other byte precedes each. No distance is over 65,536.
void encode_frame(Bytes in, std::span<const Repeat> repeats, MutableBuffer& out);

}  // namespace zstd
}  // namespace lamella::internal::codec
