// Snappy decompression. It is ours because columns compress to a stream of very short elements,
// on which a decoder that may rely on padding is much faster than the library's.
#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace lamella {

/// False unless `in` is valid and fills `out` exactly. Both need `kPadding`.
bool decode_snappy(Bytes in, std::span<std::uint8_t> out);

}  // namespace lamella
