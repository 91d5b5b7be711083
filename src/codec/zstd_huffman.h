// Decoding the Huffman-coded literals of a Zstandard block.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/zstd.h"

namespace lamella::internal::codec::zstd {

/// Decodes a stream code by code. Returns false unless its bits and its output end together.
bool decode_huffman_stream(const kernels::HuffmanTable& table, kernels::HuffmanStream stream);

/// Decodes four streams likewise, by the kernel. `spare` has room for the output of all four.
bool decode_huffman_streams(const kernels::HuffmanTable& table,
                            std::span<kernels::HuffmanStream, 4> streams, std::uint8_t* spare);

}  // namespace lamella::internal::codec::zstd
