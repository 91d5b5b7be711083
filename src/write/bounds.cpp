#include "write/bounds.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/fail.h"
#include "base/float16.h"
#include "base/int256.h"
#include "base/utf8.h"
#include "kernels/bitmap.h"
#include "kernels/min_max.h"
#include "kernels/text.h"

namespace lamella::internal::write {
namespace {

template <class T>
Bytes bytes_of_value(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof(T)};
}

double float_of(Bytes value) { return load_float(value.data(), value.size()); }

std::uint64_t unsigned_of(Bytes value) {
  std::uint64_t number = 0;
  std::memcpy(&number, value.data(), value.size());
  return number;
}

/// Returns a number that orders as the float does in the total order of IEEE 754.
std::uint64_t total_order_key(Bytes value) {
  const std::uint64_t bits = unsigned_of(value) << (64 - (8 * value.size()));
  return bits >> 63 != 0 ? ~bits : bits | (std::uint64_t{1} << 63);
}

/// The first eight bytes of a padded value, as a number that orders as they do.
std::uint64_t prefix_of(Bytes value) {
  const std::uint64_t kept = kernels::low_bits(8 * value.size());
  return __builtin_bswap64(load<std::uint64_t>(value.data()) & kept);
}

/// Readers take a zero bound of the inner sign to rule out the other zero.
void set_sign_if_zero(std::string& bound, bool is_negative) {
  if (float_of(bytes_of(bound)) == 0) bound.back() = is_negative ? '\x80' : '\0';
}

std::weak_ordering compare_bounds(format::SortOrder order, const format::RecordedBound& a,
                                  const format::RecordedBound& b) {
  return compare(order, bytes_of(a.bytes), bytes_of(b.bytes));
}

void widen_bounds(format::SortOrder order, const format::RecordedBounds& more,
                  std::optional<format::RecordedBounds>& all) {
  if (!all) all = more;
  if (compare_bounds(order, more.min, all->min) < 0) all->min = more.min;
  if (compare_bounds(order, more.max, all->max) > 0) all->max = more.max;
}

void check_precision(const LeafStorage& storage, std::string bound) {
  if (storage.order == format::SortOrder::Decimal) std::ranges::reverse(bound);
  const Int256 value = Int256::load(bound.data(), bound.size());
  const Int256 limit = Int256::power_of_ten(storage.logical.precision);
  if (-limit < value && value < limit) return;
  fail<InvalidArgument>("the value {} has more digits than a precision of {} allows",
                        value.to_string(storage.logical.scale), storage.logical.precision);
}

/// Longer bounds would bloat the footer and the page index, and are shortened.
constexpr std::size_t kBoundBytes = 128;

/// The longest prefix of up to `size` bytes that splits no character.
std::string_view cut(std::string_view value, std::size_t size, bool is_text) {
  while (is_text && size > 0 && is_continuation(value[size])) --size;
  return value.substr(0, size);
}

/// Returns a bound of at most `value`. Text stays valid UTF-8.
format::RecordedBound shorten_min(std::string_view value, bool is_text) {
  if (value.size() <= kBoundBytes) return {std::string(value)};
  return {std::string(cut(value, kBoundBytes, is_text)), false};
}

/// Returns a bound of at least `value`, which is kept whole if nothing short exceeds it.
format::RecordedBound shorten_max(std::string_view value, bool is_text) {
  if (value.size() <= kBoundBytes) return {std::string(value)};
  // Raises the last byte of the longest prefix that stays valid for it.
  for (std::string_view prefix = cut(value, kBoundBytes, is_text); !prefix.empty();
       prefix = cut(value, prefix.size() - 1, is_text)) {
    if (prefix.back() == '\xFF') continue;
    std::string raised(prefix);
    raised.back() = static_cast<char>(raised.back() + 1);
    if (!is_text || kernels::is_utf8(raised)) return {std::move(raised), false};
  }
  return {std::string(value)};
}

}  // namespace

std::weak_ordering compare(format::SortOrder order, Bytes a, Bytes b) {
  switch (order) {
    case format::SortOrder::Signed: {
      const std::uint64_t sign = std::uint64_t{1} << ((8 * a.size()) - 1);
      return (unsigned_of(a) ^ sign) <=> (unsigned_of(b) ^ sign);
    }
    case format::SortOrder::Unsigned: return unsigned_of(a) <=> unsigned_of(b);
    case format::SortOrder::Float: return total_order_key(a) <=> total_order_key(b);
    case format::SortOrder::Decimal:
      if (a[0] != b[0]) return (a[0] ^ 0x80) <=> (b[0] ^ 0x80);
      [[fallthrough]];
    default: return as_text(a) <=> as_text(b);
  }
}

void BoundsTracker::add(const encoding::PhysicalValues& values) {
  if (values.count() == 0) return;
  const bool is_long = storage_.width == 8;
  switch (storage_.order) {
    case format::SortOrder::None: return;
    case format::SortOrder::Signed:
      return is_long ? add_numbers<std::int64_t>(values) : add_numbers<std::int32_t>(values);
    case format::SortOrder::Boolean: {
      const std::size_t trues = std::ranges::count(values.data(), 1);
      return widen(bytes_of_value(trues == values.count()), bytes_of_value(trues != 0));
    }
    case format::SortOrder::Unsigned:
      return is_long ? add_numbers<std::uint64_t>(values) : add_numbers<std::uint32_t>(values);
    case format::SortOrder::Float: return add_floats(values);
    default: return add_byte_strings(values, std::views::iota(std::size_t{0}, values.count()));
  }
}

void BoundsTracker::add(const encoding::PhysicalValues& values,
                        std::span<const std::uint32_t> positions) {
  if (!positions.empty()) add_byte_strings(values, positions);
}

template <class T>
void BoundsTracker::add_numbers(const encoding::PhysicalValues& values) {
  kernels::Extremes<T> found;
  kernels::min_max(values.as<T>(), values.count(), found);
  nan_count_ += found.nan_count;
  if (found.nan_count < values.count()) widen(bytes_of_value(found.min), bytes_of_value(found.max));
}

/// `Bits` is the signed integer of the floats' width.
template <class Bits>
void BoundsTracker::add_float_bits(const encoding::PhysicalValues& values, Bits infinity) {
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();
  // Turns a float's bits into an integer of the same rank in the total order, and back.
  const auto flip = [](Bits bits) -> Bits { return bits < 0 ? bits ^ kMagnitude : bits; };
  kernels::Extremes<Bits> numbers;
  kernels::Extremes<Bits> nans;
  const auto cover = [](Bits key, kernels::Extremes<Bits>& extremes) {
    extremes.min = std::min(extremes.min, key);
    extremes.max = std::max(extremes.max, key);
  };
  for (std::size_t i = 0; i < values.count(); ++i) {
    const auto bits = load<Bits>(values.as<Bits>() + i);
    if ((bits & kMagnitude) > infinity) {
      ++nans.nan_count;
      cover(flip(bits), nans);
    } else {
      cover(flip(bits), numbers);
    }
  }
  nan_count_ += nans.nan_count;
  if (nans.nan_count < values.count()) {
    widen(bytes_of_value(flip(numbers.min)), bytes_of_value(flip(numbers.max)));
  } else if (storage_.has_total_order) {
    const auto bound = [&](Bits key) {
      return format::RecordedBound{std::string(as_text(bytes_of_value(flip(key))))};
    };
    widen_bounds(storage_.order, {bound(nans.min), bound(nans.max)}, nans_);
  }
}

/// The kernel is faster than going by the bits, but tells neither zeros nor NaNs apart.
void BoundsTracker::add_floats(const encoding::PhysicalValues& values) {
  const bool is_total = storage_.has_total_order;
  switch (storage_.width) {
    case 2: return add_float_bits<std::int16_t>(values, 0x7C00);
    case 4:
      return is_total ? add_float_bits<std::int32_t>(values, 0x7F80'0000)
                      : add_numbers<float>(values);
    default:
      return is_total ? add_float_bits<std::int64_t>(values, 0x7FF0'0000'0000'0000)
                      : add_numbers<double>(values);
  }
}

template <class Positions>
void BoundsTracker::add_byte_strings(const encoding::PhysicalValues& values,
                                     const Positions& positions) {
  const format::SortOrder order = storage_.order;
  const std::uint64_t sign = order == format::SortOrder::Decimal ? std::uint64_t{1} << 63 : 0;
  Bytes min = values[positions[0]];
  Bytes max = min;
  std::uint64_t min_prefix = prefix_of(min) ^ sign;
  std::uint64_t max_prefix = min_prefix;
  for (const std::size_t position : positions) {
    const Bytes value = values[position];
    const std::uint64_t prefix = prefix_of(value) ^ sign;
    // Such as the empty string, which may be most of a column.
    const auto repeats = [&](Bytes bound, std::uint64_t bound_prefix) {
      return ((prefix ^ bound_prefix) | (value.size() ^ bound.size()) | (value.size() / 8)) == 0;
    };
    if (repeats(min, min_prefix) || repeats(max, max_prefix)) continue;
    if (prefix <= min_prefix && compare(order, value, min) < 0) {
      min = value;
      min_prefix = prefix;
    } else if (prefix >= max_prefix && compare(order, value, max) > 0) {
      max = value;
      max_prefix = prefix;
    }
  }
  widen(min, max);
}

void BoundsTracker::widen(Bytes min, Bytes max) {
  if (!has_bounds_ || compare(storage_.order, min, bytes_of(min_)) < 0) min_ = as_text(min);
  if (!has_bounds_ || compare(storage_.order, max, bytes_of(max_)) > 0) max_ = as_text(max);
  has_bounds_ = true;
}

format::StatisticsRecord BoundsTracker::take() {
  format::StatisticsRecord statistics;
  const bool is_float = storage_.order == format::SortOrder::Float;
  if (is_float) statistics.nan_count = std::exchange(nan_count_, 0);
  statistics.bounds = std::exchange(nans_, std::nullopt);
  if (!std::exchange(has_bounds_, false)) return statistics;
  if (storage_.logical.kind == format::LogicalKind::Decimal) {
    check_precision(storage_, min_);
    check_precision(storage_, max_);
  }
  if (is_float && !storage_.has_total_order) {
    set_sign_if_zero(min_, true);
    set_sign_if_zero(max_, false);
  }
  if (storage_.type == format::PhysicalType::ByteArray) {
    const format::LogicalKind kind = storage_.logical.kind;
    const bool is_text = kind == format::LogicalKind::String || kind == format::LogicalKind::Enum;
    statistics.bounds = {shorten_min(min_, is_text), shorten_max(max_, is_text)};
  } else {
    statistics.bounds = {format::RecordedBound{min_}, format::RecordedBound{max_}};
  }
  return statistics;
}

format::StatisticsRecord merge_statistics(const LeafStorage& storage,
                                          std::span<const format::PageRecord> pages) {
  format::StatisticsRecord all;
  std::optional<format::RecordedBounds> nans;
  for (const format::PageRecord& page : pages) {
    const auto& [null_count, nan_count, bounds] = page.statistics;
    all.null_count += null_count;
    if (nan_count) all.nan_count = all.nan_count.value_or(0) + *nan_count;
    if (!bounds) continue;
    const bool has_only_nans = null_count + nan_count.value_or(0) == page.entry_count;
    widen_bounds(storage.order, *bounds, has_only_nans ? nans : all.bounds);
  }
  if (!all.bounds) all.bounds = std::move(nans);
  // A reader that ignores the NaN count would take [1, NaN] for a chunk of ones, and skip it.
  if (all.nan_count.value_or(0) != 0 && !storage.has_total_order) all.bounds.reset();
  return all;
}

format::BoundaryOrder find_boundary_order(format::SortOrder order,
                                          std::span<const format::PageRecord> pages) {
  bool rises = false;
  bool falls = false;
  const format::RecordedBounds* last = nullptr;
  for (const format::PageRecord& page : pages) {
    if (!page.statistics.bounds) continue;
    const format::RecordedBounds& next = *page.statistics.bounds;
    if (last != nullptr) {
      const std::weak_ordering min_change = compare_bounds(order, last->min, next.min);
      const std::weak_ordering max_change = compare_bounds(order, last->max, next.max);
      rises = rises || min_change < 0 || max_change < 0;
      falls = falls || min_change > 0 || max_change > 0;
    }
    last = &next;
  }
  if (!falls) return format::BoundaryOrder::Ascending;
  return rises ? format::BoundaryOrder::Unordered : format::BoundaryOrder::Descending;
}

}  // namespace lamella::internal::write
