// Packing integers low bit first.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamella::kernels {

/// Packs `count` values, a multiple of 8, that each fit `width` bits. Reads nothing past them, and
/// may write `kPadding` bytes past the `count / 8 * width` packed ones.
void pack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out);
void pack_bits(const std::uint32_t* in, unsigned width, std::size_t count, std::uint8_t* out);
void pack_bits(const std::uint64_t* in, unsigned width, std::size_t count, std::uint8_t* out);

}  // namespace lamella::kernels
