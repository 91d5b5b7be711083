// Zstandard decoding for the frames that writers make of columns. The library is the reference, and
// takes whatever this leaves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"

namespace lamella::internal::codec::zstd {

/// Fills at least the first `wanted` bytes of `out`, and returns how many. `in` and `out` are
/// padded. Returns std::nullopt unless the CPU has the kernels, and `in` is one sound frame of
/// `out`'s size without a dictionary or a checksum. Damage past what was decoded goes unseen.
std::optional<std::size_t> decode_front(Bytes in, std::span<std::uint8_t> out, std::size_t wanted);

}  // namespace lamella::internal::codec::zstd
