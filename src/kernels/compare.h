// Comparing values into a bitmap (see bitmap.h). Values need no alignment and may be read
// `kPadding` bytes past their end.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamella::kernels {

/// Tests integers of `width` bytes (1, 2, 4 or 8) for `value - low <= high - low`, in unsigned
/// arithmetic of that width. That is `low <= value <= high` for signed and unsigned values alike.
void in_range(const void* values, std::size_t width, std::size_t count, std::uint64_t low,
              std::uint64_t high, std::uint64_t* out);

/// Tests signed integers of 16 bytes for `low <= value <= high`, after clamping each to 64 bits.
/// The least and the greatest bound therefore stand for no bound at all. `low` is not above `high`.
void in_clamped_range(const void* values, std::size_t count, std::int64_t low, std::int64_t high,
                      std::uint64_t* out);

/// Tests for `low <= value && value <= high` as IEEE 754 has it: false for NaN, and -0 equals 0.
void in_float_range(const void* values, std::size_t count, float low, float high,
                    std::uint64_t* out);
void in_double_range(const void* values, std::size_t count, double low, double high,
                     std::uint64_t* out);

}  // namespace lamella::kernels
