#include "tools/verify/value_summary.h"

#include <algorithm>

#include "base/utf8.h"
#include "kernels/min_max.h"
#include "lamella/text.h"

namespace lamella::internal::tools {

void ValueSummary::add(const scan::Window& window, const StoredValues& values) {
  count_nulls(window);
  const bool is_wide = values.width == 8;
  switch (type_.order()) {
    case format::SortOrder::None: return;
    case format::SortOrder::Signed:
      return is_wide ? add_numbers<std::int64_t>(values) : add_numbers<std::int32_t>(values);
    case format::SortOrder::Unsigned:
      return is_wide ? add_numbers<std::uint64_t>(values) : add_numbers<std::uint32_t>(values);
    case format::SortOrder::Float:
      if (values.width == 2 || type_.has_total_order()) break;
      return is_wide ? add_numbers<double>(values) : add_numbers<float>(values);
    default: break;
  }
  add_any(values);
}

void ValueSummary::add(const ValueSummary& other) {
  entry_count_ += other.entry_count_;
  null_count_ += other.null_count_;
  own_null_count_ += other.own_null_count_;
  nan_count_ += other.nan_count_;
  if (other.bounds_) widen(bytes_of(other.bounds_->min), bytes_of(other.bounds_->max));
}

void ValueSummary::count_nulls(const scan::Window& window) {
  const std::size_t nulls = window.size - window.value_count;
  entry_count_ += window.size;
  null_count_ += nulls;
  if (column_.element->repetition != format::Repetition::Optional) return;
  const std::uint8_t* levels = window.definition_levels;
  own_null_count_ += levels == nullptr
                         ? nulls
                         : std::count(levels, levels + window.size, column_.levels.defined - 1);
}

template <class T>
void ValueSummary::add_numbers(const StoredValues& values) {
  kernels::Extremes<T> found;
  kernels::min_max(reinterpret_cast<const T*>(values.data), values.count, found);
  nan_count_ += found.nan_count;
  if (found.nan_count == values.count) return;
  widen({reinterpret_cast<const std::uint8_t*>(&found.min), sizeof(T)},
        {reinterpret_cast<const std::uint8_t*>(&found.max), sizeof(T)});
}

void ValueSummary::add_any(const StoredValues& values) {
  for (std::size_t i = 0; i < values.count; ++i) {
    const Bytes value = values[i];
    if (type_.is_nan(value)) {
      ++nan_count_;
    } else {
      widen(value, value);
    }
  }
}

/// Under the total order, -0 is less than +0.
std::weak_ordering ValueSummary::compare(Bytes a, Bytes b) const {
  const std::weak_ordering order = type_.compare(a, b);
  return order == 0 && type_.has_total_order() ? b.back() <=> a.back() : order;
}

void ValueSummary::widen(Bytes min, Bytes max) {
  if (!bounds_) bounds_ = {std::string(as_text(min)), std::string(as_text(max))};
  if (compare(min, bytes_of(bounds_->min)) < 0) bounds_->min = as_text(min);
  if (compare(max, bytes_of(bounds_->max)) > 0) bounds_->max = as_text(max);
}

void ValueSummary::check(const format::Statistics& claimed, Check check, Findings& findings) const {
  if (claimed.null_count) check_null_count(*claimed.null_count, check, findings);
  if (is_whole_ && type_.order() == format::SortOrder::Float && claimed.nan_count >= 0 &&
      static_cast<std::uint64_t>(*claimed.nan_count) != nan_count_) {
    findings.fault(check, "the NaN count is {}, but the data holds {}", *claimed.nan_count,
                   nan_count_);
  }
  if (type_.has_total_order() && claimed.min && !claimed.nan_count) {
    findings.note(check, "bounds in the total order lack the NaN count that it requires");
  }
  check_bound(Side::Min, claimed.min, claimed.is_min_exact, check, findings);
  check_bound(Side::Max, claimed.max, claimed.is_max_exact, check, findings);
  // The deprecated pair was chosen by signed comparison, which says nothing of other orders.
  if (type_.order() != format::SortOrder::Signed && type_.order() != format::SortOrder::Float &&
      type_.converter().physical() != format::PhysicalType::Boolean) {
    return;
  }
  const auto differs = [](std::optional<Bytes> old, std::optional<Bytes> current) {
    return old && !(current && std::ranges::equal(*old, *current));
  };
  if (differs(claimed.signed_min, claimed.min)) {
    check_bound(Side::Min, claimed.signed_min, false, check, findings);
  }
  if (differs(claimed.signed_max, claimed.max)) {
    check_bound(Side::Max, claimed.signed_max, false, check, findings);
  }
}

/// Writers disagree on whether null parents and empty lists count, and a negative count is unknown.
void ValueSummary::check_null_count(std::int64_t claimed, Check check, Findings& findings) const {
  const auto count = static_cast<std::uint64_t>(claimed);
  if (is_whole_ && claimed >= 0 && (count < own_null_count_ || count > null_count_)) {
    findings.fault(check, "the null count is {}, but the data holds {}", count, null_count_);
  }
}

void ValueSummary::check_bound(Side side, std::optional<Bytes> bound, bool is_exact, Check check,
                               Findings& findings) const {
  if (!bound || !bounds_) return;
  const char* name = side == Side::Min ? "minimum" : "maximum";
  if (!type_.fits(*bound)) {
    return findings.fault(check, "the {} has {} bytes, which no value has", name, bound->size());
  }
  if (type_.is_nan(*bound) && type_.has_total_order()) {
    return findings.fault(
        check, "the {} is NaN, which under the total order says that every value is", name);
  }
  if (type_.is_nan(*bound)) return findings.note(check, "a bound is NaN, and must be ignored");

  const Bytes actual = bytes_of(side == Side::Min ? bounds_->min : bounds_->max);
  const std::weak_ordering room =
      side == Side::Min ? compare(actual, *bound) : compare(*bound, actual);
  if (room < 0) {
    findings.fault(check, "the {} is {}, but the data holds {}", name, quote(type_, *bound),
                   quote(type_, actual));
  } else if (room > 0 && is_exact && is_whole_) {
    findings.fault(check, "the {} {} is marked as exact, but the data's is {}", name,
                   quote(type_, *bound), quote(type_, actual));
  }
}

std::string quote(const StoredType& type, Bytes value) {
  constexpr std::size_t kMostBytes = 60;
  std::string text = type.text(value);
  if (text.size() > kMostBytes) {
    std::size_t end = kMostBytes;
    while (end > 0 && is_continuation(text[end])) --end;  // keeps a character whole
    text = text.substr(0, end) + "...";
  }
  const bool is_quoted =
      type.order() == format::SortOrder::Bytes || type.order() == format::SortOrder::Boolean;
  return is_quoted ? '"' + printable(text) + '"' : printable(text);
}

}  // namespace lamella::internal::tools
