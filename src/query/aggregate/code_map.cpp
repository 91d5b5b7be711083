#include "query/aggregate/code_map.h"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "kernels/min_max.h"

namespace lamella::internal::query::aggregate {
namespace {

constexpr std::uint64_t kMostCombinations = std::uint64_t{1} << 18;
/// More combinations than this take long to look up again for each dictionary, so integers then go
/// by their ranges, which last.
constexpr std::uint64_t kFewCombinations = std::uint64_t{1} << 15;
/// Clearing this many places costs about as much as hashing a row.
constexpr std::uint64_t kPlacesPerRow = 64;
/// No group has the top bit, so one test of a union finds either of these.
constexpr std::uint32_t kUnseen = 0xFFFF'FFFF;
constexpr std::uint32_t kAwaited = 0x8000'0000;

/// Multiplies counts, of which any above `kMostCombinations` only stands for too many.
std::uint64_t combined_count(std::uint64_t left, std::uint64_t right) {
  return std::min(left * std::min(right, kMostCombinations + 1), kMostCombinations + 1);
}

bool has_codes(const Vector& key) { return key.codes.data() != nullptr; }

/// The bytes of any such key can be read as an integer.
bool is_word(const Column& column) {
  return column.form == Form::KeyBytes && column.width <= 8 && std::has_single_bit(column.width);
}

Buffer to_integers(const Vector& key, std::size_t width) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(key.values.data()) % 8 == 0;
  if (width == 8 && !has_codes(key) && is_aligned) return key.values;
  Buffer integers;
  kernels::with_unsigned(width, [&](auto zero) {
    with_values<std::make_signed_t<decltype(zero)>>(key, [&](auto value) {
      integers = expr::tabulate<std::int64_t>(key.size(), value).values;
    });
  });
  return integers;
}

}  // namespace

// A range is widened a little, so that the next blocks are likely to fall within it.
CodeMap::Axis CodeMap::axis_for_range(std::size_t key, const Vector& values, std::size_t width) {
  integers_[key] = to_integers(values, width);
  const auto* integers = integers_[key].as<std::int64_t>();
  kernels::Extremes<std::int64_t> extremes;
  if (values.valid.is_full()) {
    kernels::min_max(integers, values.size(), extremes);
  } else {
    values.valid.for_each([&](std::size_t row) {
      extremes = {std::min(extremes.min, integers[row]), std::max(extremes.max, integers[row])};
    });
  }
  const auto least = static_cast<std::uint64_t>(extremes.min);
  const std::uint64_t distance = static_cast<std::uint64_t>(extremes.max) - least;
  if (distance >= kMostCombinations) return {.size = kMostCombinations + 1};
  if (key < axes_.size() && axes_[key].entries.data() == nullptr) {
    const Axis& known = axes_[key];
    const std::uint64_t offset = least - known.start;
    if (offset < known.size && offset + distance + 1 < known.size) return known;
  }
  return {.start = least - (distance / 16), .size = distance + (distance / 8) + 2};
}

bool CodeMap::choose_axes(std::span<const Column> columns, std::span<const Vector> keys) {
  std::uint64_t coded_combinations = 1;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    if (!has_codes(keys[key]) && !is_word(columns[key])) return false;
    coded_combinations = combined_count(coded_combinations, keys[key].entry_count + 1);
  }
  integers_.resize(keys.size());
  std::vector<Axis> axes;
  std::uint64_t combinations = 1;
  for (std::size_t key = 0; key < keys.size() && combinations <= kMostCombinations; ++key) {
    const Vector& values = keys[key];
    Axis axis{.entries = values.values, .size = values.entry_count + 1};
    if (!has_codes(values) || (is_word(columns[key]) && coded_combinations > kFewCombinations)) {
      Axis range = axis_for_range(key, values, columns[key].width);
      if (!has_codes(values) || range.size <= std::min(8 * axis.size, kMostCombinations))
        axis = std::move(range);
    }
    combinations = combined_count(combinations, axis.size);
    axes.push_back(std::move(axis));
  }
  row_count_ += keys[0].size();
  if (axes == axes_) return true;
  if (combinations > std::min(kMostCombinations, kPlacesPerRow * row_count_)) return false;
  axes_ = std::move(axes);
  row_count_ = 0;
  groups_.clear();
  std::fill_n(groups_.extend<std::uint32_t>(combinations), combinations, kUnseen);
  return true;
}

Buffer CodeMap::codes_of(std::size_t key, const Vector& values) const {
  const Axis& axis = axes_[key];
  if (axis.entries.data() != nullptr) return values.codes;
  MutableBuffer buffer;
  auto* __restrict codes = buffer.extend<std::uint32_t>(values.size());
  const auto* integers = integers_[key].as<std::uint64_t>();
  const std::uint64_t start = axis.start;
  for (std::size_t i = 0, count = values.size(); i < count; ++i) codes[i] = integers[i] - start;
  (~values.valid).for_each([&](std::size_t row) { codes[row] = axis.size - 1; });
  return std::move(buffer).freeze();
}

void CodeMap::look_up(const std::uint32_t* codes, std::size_t count, const Resolver& resolve,
                      std::uint32_t* groups) {
  auto* known = groups_.as<std::uint32_t>();
  std::uint32_t all = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) all |= groups[i] = known[codes[i]];
  if ((all & kAwaited) == 0) return;

  scratch_.resize(2 * count * sizeof(std::uint32_t));
  auto* first_rows = scratch_.as<std::uint32_t>();
  std::uint32_t* found = first_rows + count;
  std::size_t first_count = 0;
  const auto await = [&](std::size_t row) {
    if (std::exchange(known[codes[row]], kAwaited) == kUnseen) first_rows[first_count++] = row;
  };
  if (groups[0] == kUnseen) await(0);
  // A row that repeats the one before it is passed over, which spares sorted keys a branch.
  Mask::where(count - 1, [=](std::size_t i) {
    return (int{groups[i + 1] == kUnseen} & int{codes[i + 1] != codes[i]}) != 0;
  }).for_each([&](std::size_t i) { await(i + 1); });
  resolve({first_rows, first_count}, found);
  for (std::size_t i = 0; i < first_count; ++i) known[codes[first_rows[i]]] = found[i];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) groups[i] = known[codes[i]];
}

bool CodeMap::find_groups(std::span<const Column> columns, std::span<const Vector> keys,
                          const Resolver& resolve, std::uint32_t* groups) {
  if (!choose_axes(columns, keys)) return false;
  const std::size_t count = keys[0].size();
  Buffer codes = codes_of(0, keys[0]);
  for (std::size_t key = 1; key < keys.size(); ++key) {
    const Buffer digits = codes_of(key, keys[key]);
    const auto combined = [high = codes.as<std::uint32_t>(), low = digits.as<std::uint32_t>(),
                           radix = static_cast<std::uint32_t>(axes_[key].size)](std::size_t i) {
      return (high[i] * radix) + low[i];
    };
    codes = expr::tabulate<std::uint32_t>(count, combined).values;
  }
  look_up(codes.as<std::uint32_t>(), count, resolve, groups);
  return true;
}

}  // namespace lamella::internal::query::aggregate
