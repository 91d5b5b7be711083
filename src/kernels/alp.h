// The arithmetic of ALP, which stores a float as an integer and two powers of ten.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lamella::kernels {

/// How the packed integers of one ALP vector become values of `T`, which is float or double.
template <class T>
struct AlpScale {
  using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  using Delta = std::make_unsigned_t<Integer>;

  /// The frame of reference. Adding a delta to it wraps around.
  Delta frame;
  /// Ten to the power of the vector's factor.
  T up;
  /// Ten to the power of minus the vector's exponent.
  T down;

  /// Returns the value of an integer. The format prescribes both roundings, in this order.
  T value_of(Integer integer) const { return static_cast<T>(integer) * up * down; }
};

/// Replaces `count` deltas by the values that they stand for. May read and write `kPadding` bytes
/// past them.
void scale_alp(const AlpScale<float>& scale, std::size_t count, void* deltas);
void scale_alp(const AlpScale<double>& scale, std::size_t count, void* deltas);

}  // namespace lamella::kernels
