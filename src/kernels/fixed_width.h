// Specializing a loop on the width of its values.
#pragma once

#include <cstddef>
#include <type_traits>

namespace lamella::kernels {

/// Calls `loop(width)`, with a compile-time constant for the common widths so that a `memcpy` of
/// that many bytes becomes a move.
template <class Loop>
auto with_fixed_width(std::size_t width, Loop loop) {
  switch (width) {
    case 1: return loop(std::integral_constant<std::size_t, 1>{});
    case 2: return loop(std::integral_constant<std::size_t, 2>{});
    case 4: return loop(std::integral_constant<std::size_t, 4>{});
    case 8: return loop(std::integral_constant<std::size_t, 8>{});
    case 12: return loop(std::integral_constant<std::size_t, 12>{});
    case 16: return loop(std::integral_constant<std::size_t, 16>{});
    default: return loop(width);
  }
}

}  // namespace lamella::kernels
