// Unpacking integers that are packed low bit first.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamella::kernels {

/// Unpacks `count` values of `width` bits, from 0 up to the output's own width. May read `kPadding`
/// bytes past the packed values and write `kPadding` bytes past the unpacked ones.
void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint8_t* out);
void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint32_t* out);
void unpack_bits(const std::uint8_t* in, unsigned width, std::size_t count, std::uint64_t* out);

}  // namespace lamella::kernels
