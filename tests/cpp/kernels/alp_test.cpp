#include "kernels/alp.h"

#include "kernels/harness.h"

namespace lamella::kernels {
namespace {

/// The integers have any magnitude, so many of them round when they are converted.
template <class T>
void check_scale_alp(std::size_t count) {
  using Delta = typename AlpScale<T>::Delta;
  const auto random_integer = [] {
    return static_cast<Delta>(static_cast<std::int64_t>(random_word()) >> random_up_to(63));
  };
  const AlpScale<T> scale{random_integer(), static_cast<T>(1e3), static_cast<T>(1e-7)};
  std::vector<Delta> deltas(count);
  std::vector<T> expected;
  for (Delta& delta : deltas) {
    delta = random_integer();
    expected.push_back(scale.value_of(scale.frame + delta));
  }
  const Fenced values = Fenced::copy_of(deltas, kPadding);
  scale_alp(scale, count, values.data());
  ASSERT_EQ(values.contents<T>(), expected);
}

TEST(ScaleAlp, rounds_as_the_format_prescribes) {
  for_each_count(check_scale_alp<float>);
  for_each_count(check_scale_alp<double>);
}

}  // namespace
}  // namespace lamella::kernels
