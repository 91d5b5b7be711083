#include "kernels/neon.h"

namespace lamella::kernels::neon {
namespace {

/// Fills a bitmap with `test`, which takes a vector of T and gives all ones or zeros for each.
template <class T, class Test>
void compare(const std::uint8_t* values, std::size_t count, std::uint64_t* out, Test test) {
  fill_bitmap<sizeof(T)>(values, count, out, [=](auto vector_at, std::size_t first) {
    return low_bytes<sizeof(T)>([&](std::size_t i) { return test(as<T>(vector_at(i))); }, first);
  });
}

template <class T>
void in_range(const std::uint8_t* values, std::size_t count, std::uint64_t low, std::uint64_t high,
              std::uint64_t* out) {
  const auto start = static_cast<T>(low);
  const auto extent = static_cast<T>(high - low);
  compare<T>(values, count, out, [=](Lanes<T> vector) { return vector - start <= extent; });
}

template <class T>
void in_float_range(const std::uint8_t* values, std::size_t count, T low, T high,
                    std::uint64_t* out) {
  compare<T>(values, count, out,
             [=](Lanes<T> vector) { return (low <= vector) & (vector <= high); });
}

}  // namespace

void add_compare_kernels(VectorKernels& table) {
  table.in_range.of_1 = in_range<std::uint8_t>;
  table.in_range.of_2 = in_range<std::uint16_t>;
  table.in_range.of_4 = in_range<std::uint32_t>;
  table.in_range.of_8 = in_range<std::uint64_t>;
  table.in_float_range = in_float_range<float>;
  table.in_double_range = in_float_range<double>;
}

}  // namespace lamella::kernels::neon
