// Compressing plain numbers, whose repeats need no search.
#pragma once

#include <cstddef>

#include "codec/codec.h"

namespace lamella::internal::codec {

/// Does what `compress` does for padded input that ends in little-endian numbers of `width` bytes.
/// It finds only what the high bytes of a number share with a recent one's, so it is several times
/// quicker than the libraries, and may do better or worse than they.
///
/// Returns false and appends nothing unless the codec is Snappy or Zstandard, the width is 4 or 8,
/// the input has from 1 to 128 KiB, and neighbouring numbers have something in common.
bool compress_numbers(Codec codec, Bytes in, std::size_t width, MutableBuffer& out);

}  // namespace lamella::internal::codec
