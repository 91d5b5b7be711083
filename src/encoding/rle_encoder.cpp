//     run    = varint(length << 1), the value in whole bytes
//     packed = varint(groups << 1 | 1), groups of eight bit-packed values
#include "encoding/rle_encoder.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/write_varint.h"
#include "encoding/value_encoder.h"
#include "kernels/pack_bits.h"

namespace lamella::internal::encoding {
namespace {

constexpr std::size_t kSettledValues = 768;
/// A run that has reached this length, as the levels of long lists do, is followed in such strides.
template <class T>
constexpr std::ptrdiff_t kLongRun = 64 / sizeof(T);

/// Whether `kCount` values all equal `value`, without a branch that narrow random values would
/// defeat.
template <std::size_t kCount, class T>
bool all_are(const T* values, T value) {
  const std::uint64_t pattern = value * (UINT64_MAX / std::numeric_limits<T>::max());
  std::uint64_t difference = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kCount; i += 8 / sizeof(T)) {
    difference |= load<std::uint64_t>(values + i) ^ pattern;
  }
  return difference == 0;
}

/// A cheaper test that all runs of eight pass, and few other values: the halves are equal.
template <class T>
bool may_be_run(const T* values) {
  return std::memcmp(values, values + 4, 4 * sizeof(T)) == 0;
}

/// Shorter runs save too few bytes to pay for interrupting the reader's unpacking.
std::size_t shortest_run(unsigned width) { return std::max(8U, 64 / std::max(1U, width)); }

/// Splits the values into runs and what lies between them. The latter is a whole number of groups
/// except at the end, so runs are only looked for at the start of a group.
template <class T, class OnPacked, class OnRun>
void split_into_runs(std::span<const T> values, unsigned width, OnPacked on_packed, OnRun on_run) {
  const std::size_t shortest = shortest_run(width);
  const T* const end = values.data() + values.size();
  const T* packed = values.data();
  for (const T* next = packed; end - next >= 8;) {
    const T* const start = next;
    next += 8;
    if (!may_be_run(start) || !all_are<8>(start, *start)) continue;
    while (end - next >= 8 && all_are<8>(next, *start)) {
      next += 8;
      if (next - start != kLongRun<T>) continue;
      while (end - next >= kLongRun<T> && all_are<kLongRun<T>>(next, *start)) next += kLongRun<T>;
    }
    const T* stop = next;
    while (stop != end && *stop == *start) ++stop;
    if (static_cast<std::size_t>(stop - start) < shortest) continue;
    if (packed != start) on_packed(std::span(packed, start));
    on_run(*start, stop - start);
    packed = next = stop;
  }
  if (packed != end) on_packed(std::span(packed, end));
}

class RleBooleanEncoder final : public ValueEncoder {
 public:
  void put(const PhysicalValues& values) override { booleans_.put(values.data(), 1); }
  std::size_t size() const override { return 4 + booleans_.size(1); }
  void write(EncodedBytes& out) const override { booleans_.write_with_length(1, out.bytes); }
  void clear() override { booleans_.clear(); }

 private:
  RleEncoder<std::uint8_t> booleans_;
};

}  // namespace

template <class T>
void write_packed(std::span<const T> values, unsigned width, MutableBuffer& out) {
  const std::size_t whole = values.size() / 8 * 8;
  kernels::pack_bits(values.data(), width, whole, out.extend(whole / 8 * width));
  if (whole == values.size()) return;
  std::array<T, 8> last{};
  std::ranges::copy(values.subspan(whole), last.begin());
  kernels::pack_bits(last.data(), width, last.size(), out.extend(width));
}

template <class T>
void RleEncoder<T>::put(std::span<const T> values, unsigned width) {
  std::ranges::copy(values, values_.extend<T>(values.size()));
  all_ = {count(), settled_.packed_count, settled_.run_count};
  split_into_runs(
      std::span<const T>(values_.as<T>(), count()).subspan(settled_.count), width,
      [&](std::span<const T> packed) { all_.packed_count += packed.size(); },
      [&](T /*value*/, std::size_t /*length*/) { ++all_.run_count; });
  if (all_.count - settled_.count >= kSettledValues) settled_ = all_;
}

template <class T>
void RleEncoder<T>::write(unsigned width, MutableBuffer& out) const {
  const std::span<const T> values(values_.as<T>(), count());
  const auto write_groups = [&](std::span<const T> packed) {
    write_varint((divide_up(packed.size(), 8) << 1) | 1, out);
    write_packed(packed, width, out);
  };
  if (all_.run_count == 0 && !values.empty()) return write_groups(values);
  split_into_runs(values, width, write_groups, [&](T value, std::size_t length) {
    write_varint(length << 1, out);
    store(out.extend(divide_up(width, 8)), value);
  });
}

template <class T>
void RleEncoder<T>::write_with_length(unsigned width, MutableBuffer& out) const {
  out.extend(4);
  const std::size_t start = out.size();
  write(width, out);
  store(out.data() + start - 4, static_cast<std::uint32_t>(out.size() - start));
}

template <class T>
void RleEncoder<T>::clear() {
  values_.clear();
  all_ = settled_ = {};
}

template class RleEncoder<std::uint8_t>;
template class RleEncoder<std::uint32_t>;
template void write_packed(std::span<const std::uint8_t>, unsigned, MutableBuffer&);

std::unique_ptr<ValueEncoder> make_rle_boolean_encoder() {
  return std::make_unique<RleBooleanEncoder>();
}

}  // namespace lamella::internal::encoding
