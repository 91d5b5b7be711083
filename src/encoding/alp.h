// ALP stores floats that began as decimals as small integers, in vectors that decode independently.
//
//   page:    mode (1 byte), integer encoding (1), log2 of the vector size (1), value count (4),
//            the offset of each vector from the first of these offsets (4 each), the vectors
//   vector:  exponent (1), factor (1), exception count (2), frame of reference (4 or 8),
//            bit width (1), bit-packed deltas, exception positions (2 each), exception values
//
// A value is (frame + delta) * 10^factor * 10^-exponent, unless an exception takes its place.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/alp.h"

namespace lamella::internal::encoding {

inline constexpr std::size_t kAlpPageHeaderBytes = 7;
template <class T>
inline constexpr std::size_t kAlpVectorHeaderBytes = 5 + sizeof(T);
/// The bytes of an exception's position and value.
template <class T>
inline constexpr std::size_t kAlpExceptionBytes = 2 + sizeof(T);

/// The powers of ten that a type's vectors may use. The format demands the values of these
/// literals, which `pow` might miss by a bit.
template <class T>
struct AlpPowers;

template <>
struct AlpPowers<float> {
  static constexpr std::array kUp = {1e0F, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F,
                                     1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  static constexpr std::array kDown = {1e0F,  1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
                                       1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};
};

template <>
struct AlpPowers<double> {
  static constexpr std::array kUp = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                     1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  static constexpr std::array kDown = {1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,
                                       1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
                                       1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
};

/// A vector's two powers of ten. The factor is at most the exponent.
struct AlpExponents {
  std::uint8_t exponent = 0;
  std::uint8_t factor = 0;

  template <class T>
  kernels::AlpScale<T> scale(typename kernels::AlpScale<T>::Delta frame = 0) const {
    return {frame, AlpPowers<T>::kUp[factor], AlpPowers<T>::kDown[exponent]};
  }
};

}  // namespace lamella::internal::encoding
