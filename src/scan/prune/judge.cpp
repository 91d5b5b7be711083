#include "scan/prune/judge.h"

#include <algorithm>
#include <array>

#include "kernels/bitmap.h"
#include "lamella/error.h"

namespace lamella::internal::scan {
namespace {

/// Room for two of the widest fixed-width values.
using ValuePair = std::array<std::uint8_t, 64 + kPadding>;

std::optional<filter::Verdict> merge(std::optional<filter::Verdict> some, filter::Verdict others) {
  return !some || some == others ? others : filter::Verdict::Maybe;
}

filter::Verdict judge_string_bounds(const filter::ValueTest& test, const format::Summary& summary) {
  const std::array<const std::uint8_t*, 2> heaps = {summary.min.data(),
                                                    bytes_of(summary.max).data()};
  const std::array<StringView, 2 + (kPadding / sizeof(StringView))> views = {
      StringView::of(as_text(summary.min), 0, 0), StringView::of(summary.max, 1, 0)};
  return test.judge({views.data(), 2, heaps.data()});
}

filter::Verdict judge_bounds(const filter::ValueTest& test, const LeafReading& leaf,
                             const format::Summary& summary) {
  if (!summary.has_bounds) return filter::Verdict::Maybe;
  const TypeId type = value_type(*leaf.type).id;
  const format::ValueConverter& converter = leaf.converter;
  if (is_string_like(type)) return judge_string_bounds(test, summary);
  if (type == TypeId::FixedBinary) {
    const bool fits =
        summary.min.size() == converter.width() && summary.max.size() == converter.width();
    return fits ? judge_string_bounds(test, summary) : filter::Verdict::Maybe;
  }
  ValuePair bounds{};
  if (type == TypeId::Null || !converter.convert_bound(summary.min, bounds.data()) ||
      !converter.convert_bound(bytes_of(summary.max), bounds.data() + converter.width())) {
    return filter::Verdict::Maybe;
  }
  return test.judge({bounds.data(), 2});
}

filter::Verdict judge_nan(const filter::ValueTest& test) {
  ValuePair nan;
  nan.fill(0xff);  // at every width
  std::uint64_t passed = 0;
  test.evaluate({nan.data(), 1}, &passed);
  return passed != 0 ? filter::Verdict::Always : filter::Verdict::Never;
}

}  // namespace

filter::Verdict judge_rows(const LeafTest& test, std::optional<filter::Verdict> values,
                           bool may_have_nulls) {
  if (may_have_nulls)
    values = merge(values, test.passes_null ? filter::Verdict::Always : filter::Verdict::Never);
  if (!values || (values == filter::Verdict::Always && !test.is_exact))
    return filter::Verdict::Maybe;
  return *values;
}

filter::Verdict judge_summary(const LeafTest& test, const LeafReading& leaf,
                              const format::Summary& summary) {
  // A test of nullness alone needs no bounds.
  std::optional<filter::Verdict> values;
  if (summary.may_have_ordered) values = judge_bounds(*test.test, leaf, summary);
  if (values == filter::Verdict::Maybe) values = test.test->verdict_on_all();
  if (summary.may_have_nans) values = merge(values, judge_nan(*test.test));
  return judge_rows(test, values, summary.may_have_nulls);
}

filter::Verdict judge_stored_entries(const filter::ValueTest& test,
                                     const format::ValueConverter& converter,
                                     const file::Dictionary& dictionary) {
  // A batch stays in the CPU's cache, and the first mixed one settles the matter.
  constexpr std::size_t kBatch = 1024;
  MutableBuffer converted(kBatch * converter.width());
  std::array<std::uint64_t, kBatch / 64> passed;
  const std::uint8_t* heap = dictionary.heap.data();
  std::size_t passing = 0;
  for (std::size_t done = 0; done < dictionary.size;) {
    const std::size_t count = std::min(kBatch, dictionary.size - done);
    const std::uint8_t* stored = dictionary.values.data() + (done * converter.stored_width());
    try {
      converter.convert({stored, count, &heap}, converted.data());
    } catch (const Error&) {
      return filter::Verdict::Maybe;  // only a row that uses the entry is at fault
    }
    test.evaluate({converted.data(), count}, passed.data());
    passing += kernels::count_bits(passed.data(), 0, count);
    done += count;
    if (passing != 0 && passing != done) return filter::Verdict::Maybe;
  }
  return passing == 0 ? filter::Verdict::Never : filter::Verdict::Always;
}

}  // namespace lamella::internal::scan
