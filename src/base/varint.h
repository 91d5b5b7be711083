// ULEB128 and zigzag integers, which Thrift and the page encodings share.
#pragma once

#include <cstdint>

namespace lamella {

/// Reads a varint and advances `next`. False if it passes `end` or ten bytes.
inline bool read_varint(const std::uint8_t*& next, const std::uint8_t* end, std::uint64_t& out) {
  out = 0;
  for (unsigned shift = 0; shift < 64 && next != end; shift += 7) {
    const std::uint8_t byte = *next++;
    out |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

constexpr std::int64_t from_zigzag(std::uint64_t value) {
  return static_cast<std::int64_t>((value >> 1) ^ (0 - (value & 1)));
}

}  // namespace lamella
