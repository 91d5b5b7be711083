#include "kernels/compare.h"

#include <cassert>

#include "base/bytes.h"
#include "base/int128.h"
#include "kernels/pack_tests.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

template <class T>
void test_integers(const std::uint8_t* values, std::size_t count, T low, T high,
                   std::uint64_t* out) {
  const T extent = high - low;
  pack_tests(count, out, [=](std::size_t i) {
    return static_cast<T>(load<T>(values + (i * sizeof(T))) - low) <= extent;
  });
}

template <class T>
void test_floats(const std::uint8_t* values, std::size_t count, T low, T high, std::uint64_t* out) {
  pack_tests(count, out, [=](std::size_t i) {
    const T value = load<T>(values + (i * sizeof(T)));
    return (low <= value) & (value <= high);
  });
}

}  // namespace

void in_range(const void* values, std::size_t width, std::size_t count, std::uint64_t low,
              std::uint64_t high, std::uint64_t* out) {
  assert(width == 1 || width == 2 || width == 4 || width == 8);
  const auto* bytes = static_cast<const std::uint8_t*>(values);
  if (auto* fast = vector_kernels.in_range[width]) return fast(bytes, count, low, high, out);
  switch (width) {
    case 1: return test_integers<std::uint8_t>(bytes, count, low, high, out);
    case 2: return test_integers<std::uint16_t>(bytes, count, low, high, out);
    case 4: return test_integers<std::uint32_t>(bytes, count, low, high, out);
    default: return test_integers<std::uint64_t>(bytes, count, low, high, out);
  }
}

void in_clamped_range(const void* values, std::size_t count, std::int64_t low, std::int64_t high,
                      std::uint64_t* out) {
  const auto* bytes = static_cast<const std::uint8_t*>(values);
  if (auto* fast = vector_kernels.in_range.of_16) return fast(bytes, count, low, high, out);
  constexpr auto kGreatest = static_cast<Int128>(~UInt128{0} >> 1);
  const Int128 least = low == INT64_MIN ? -kGreatest - 1 : low;
  const Int128 greatest = high == INT64_MAX ? kGreatest : high;
  test_integers<UInt128>(bytes, count, least, greatest, out);
}

void in_float_range(const void* values, std::size_t count, float low, float high,
                    std::uint64_t* out) {
  const auto* bytes = static_cast<const std::uint8_t*>(values);
  if (auto* fast = vector_kernels.in_float_range) return fast(bytes, count, low, high, out);
  test_floats(bytes, count, low, high, out);
}

void in_double_range(const void* values, std::size_t count, double low, double high,
                     std::uint64_t* out) {
  const auto* bytes = static_cast<const std::uint8_t*>(values);
  if (auto* fast = vector_kernels.in_double_range) return fast(bytes, count, low, high, out);
  test_floats(bytes, count, low, high, out);
}

}  // namespace lamella::kernels
