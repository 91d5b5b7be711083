// sum, avg and count_if.
#include <vector>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/int256.h"
#include "base/limbs.h"
#include "query/aggregate/accumulator.h"
#include "query/aggregate/counted_memory.h"

namespace lamella::internal::query::aggregate {
namespace {

/// `total(group)` is divided by the count and by `divisor`.
template <class Total>
Array averages(const Output& output, GroupRange groups, long double divisor, Total total) {
  std::vector<double> means(groups.counts.size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    const auto count = static_cast<long double>(std::max<std::uint64_t>(groups.counts[i], 1));
    means[i] = static_cast<double>(total(groups.first + i) / (count * divisor));
  }
  return to_array(output.type, Form::Real, {means.data(), sizeof(double), means.size()},
                  groups_with_values(groups));
}

/// The average of dates, times or durations is rounded to the nearest tick, a tie away from zero.
Array average_times(const Output& output, GroupRange groups, std::span<const Limbs<2>> totals) {
  const std::int64_t ticks = ticks_per_value(output);
  std::vector<std::int64_t> means(totals.size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    const std::uint64_t count = std::max<std::uint64_t>(groups.counts[i], 1);
    const Int256 total = Int256::load(totals[i].data(), sizeof(totals[i])) * ticks;
    const auto [quotient, remainder] = total.divide(count);
    const std::int64_t away = total.is_negative() ? -1 : 1;
    means[i] = checked_ticks(remainder < count - remainder ? quotient : quotient + away, output);
  }
  return to_array(output.type, Form::Narrow, {means.data(), sizeof(means[0]), means.size()},
                  groups_with_values(groups));
}

struct Halves {
  Halves operator+(const Halves& other) const { return {lower + other.lower, upper + other.upper}; }
  Halves& operator+=(const Halves& other) { return *this = *this + other; }

  std::uint64_t lower;
  std::uint64_t upper;
};

/// Totals have a word more than values, so none overflows on the way, in whatever order rows come.
template <std::size_t kWords>
class ExactSum final : public Accumulator {
 public:
  explicit ExactSum(Account& account) : totals_(account) {}

  void resize(std::size_t group_count) override { totals_.resize(group_count, {}); }

  void add(const Assignment& rows, const Vector& values) override {
    with_values<Value>(values, [&](auto value) {
      if (!rows.tally.empty()) {
        are_small_ = are_small_ && add_if_small(rows, values, value);
        if (are_small_) return;
        if constexpr (kWords == 1) return add_halves(rows, value);
      }
      Total* totals = totals_.data();
      const std::span<const std::uint32_t> groups = rows.groups;
      for (std::size_t i = 0; i < groups.size(); ++i) add_to(totals[groups[i]], value(i));
    });
  }

  void merge(const Accumulator& other, std::span<const std::uint32_t> from,
             const std::uint32_t* to) override {
    const auto& totals = static_cast<const ExactSum&>(other).totals_;
    for (std::size_t i = 0; i < from.size(); ++i) add_to(totals_[to[i]], totals[from[i]]);
  }

  Array result(const Output& output, GroupRange groups) const override {
    std::span<const Total> totals(&totals_[groups.first], groups.counts.size());
    std::vector<Total> shifted;
    if (output.call.addend != 0) {
      shifted.assign(totals.begin(), totals.end());
      for (std::size_t i = 0; i < shifted.size(); ++i) {
        add_to(shifted[i], (output.call.addend * Int256::from_unsigned(groups.counts[i])).limbs());
      }
      totals = shifted;
    }
    if (output.call.function == AggregateFunction::Avg) {
      if constexpr (kWords == 1) {
        if (!is_floating(output.type->id)) return average_times(output, groups, totals);
      }
      return averages(output, groups, decimal_divisor(output.argument.scale),
                      [&](std::size_t group) { return to_floating(totals[group - groups.first]); });
    }
    if (!all_fit(totals, *output.type)) {
      fail<InvalidArgument>("\"{}\" overflows {}; cast its argument to DOUBLE or a wider type",
                            output.call.name, to_string(*output.type));
    }
    return to_array(output.type, Form::Int256, {totals.data(), sizeof(Total), totals.size()},
                    groups_with_values(groups));
  }

 private:
  using Value = Limbs<kWords>;
  using Total = Limbs<kWords + 1>;

  /// A block of values in [-kSmall, kSmall) sums within one word.
  static constexpr std::uint64_t kSmall = (std::uint64_t{1} << 62) / kBlockRows;

  /// Looks at values without branching, and then tells whether all were small.
  class SizeCheck {
   public:
    std::uint64_t low_word(const Value& value) {
      low_bits_ |= value[0] + kSmall;
      for (std::size_t i = 1; i < kWords; ++i) high_bits_ |= value[i] ^ sign_of(value[0]);
      return value[0];
    }
    bool all_small() const { return low_bits_ < 2 * kSmall && high_bits_ == 0; }

   private:
    std::uint64_t low_bits_ = 0;
    std::uint64_t high_bits_ = 0;
  };

  /// Sums the low words in the hope that all values are small, and keeps the sums if they were.
  /// For a short dictionary, this checks the entries instead of the rows.
  template <class Get>
  bool add_if_small(const Assignment& rows, const Vector& values, Get value) {
    PerFewGroups<std::uint64_t> sums;
    SizeCheck check;
    if (values.codes.data() != nullptr && values.entry_count <= rows.groups.size() / 2) {
      for (std::size_t code = 0; code < values.entry_count; ++code) {
        check.low_word(load<Value>(values.values.data() + (code * sizeof(Value))));
      }
      sum_by_group(rows.groups, rows.tally.size(), sums,
                   [&](std::size_t i) { return value(i)[0]; });
    } else {
      sum_by_group(rows.groups, rows.tally.size(), sums,
                   [&](std::size_t i) { return check.low_word(value(i)); });
    }
    if (!check.all_small()) return false;
    for (std::size_t group = 0; group < rows.tally.size(); ++group) {
      add_to(totals_[group], Limbs<1>{sums[group]});
    }
    return true;
  }

  /// Sums the upper and the lower halves of one-word values apart, so that neither sum carries.
  template <class Get>
  void add_halves(const Assignment& rows, Get value) {
    constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
    PerFewGroups<Halves> sums;
    // Flipping the sign bit adds 2^63, which makes the upper halves unsigned.
    sum_by_group(rows.groups, rows.tally.size(), sums, [&](std::size_t i) {
      const std::uint64_t word = value(i)[0];
      return Halves{word & UINT32_MAX, (word ^ kSignBit) >> 32};
    });
    for (std::size_t group = 0; group < rows.tally.size(); ++group) {
      const auto high = static_cast<std::int64_t>(sums[group].upper - (rows.tally[group] << 31));
      add_to(totals_[group], Limbs<2>{static_cast<std::uint64_t>(high) << 32,
                                      static_cast<std::uint64_t>(high >> 32)});
      add_to(totals_[group], Limbs<1>{sums[group].lower});
    }
  }

  static bool all_fit(std::span<const Total> totals, const Type& type) {
    const std::size_t width = slot_width(type);
    const Int256 bound = Int256::power_of_ten(type.precision);
    return std::ranges::all_of(totals, [&](const Total& total) {
      if (fits_in(total, 1)) return true;
      if (!is_decimal(type.id) || !fits_in(total, width / 8)) return false;
      const Int256 value = Int256::load(total.data(), width);
      return -bound < value && value < bound;
    });
  }

  CountedVector<Total> totals_;
  /// Whether `add_if_small` has always succeeded.
  bool are_small_ = true;
};

class FloatSum final : public Accumulator {
 public:
  explicit FloatSum(Account& account) : totals_(account) {}

  void resize(std::size_t group_count) override { totals_.resize(group_count, 0); }

  void add(const Assignment& rows, const Vector& values) override {
    double* totals = totals_.data();
    with_values<double>(values, [&](auto value) {
      if (rows.tally.empty()) {
        for (std::size_t i = 0; i < rows.groups.size(); ++i) totals[rows.groups[i]] += value(i);
        return;
      }
      PerFewGroups<double> sums;
      sum_by_group(rows.groups, rows.tally.size(), sums, value);
      for (std::size_t group = 0; group < rows.tally.size(); ++group) totals[group] += sums[group];
    });
  }

  void merge(const Accumulator& other, std::span<const std::uint32_t> from,
             const std::uint32_t* to) override {
    const auto& totals = static_cast<const FloatSum&>(other).totals_;
    for (std::size_t i = 0; i < from.size(); ++i) totals_[to[i]] += totals[from[i]];
  }

  Array result(const Output& output, GroupRange groups) const override {
    if (output.call.function == AggregateFunction::Avg) {
      return averages(output, groups, 1, [&](std::size_t group) { return totals_[group]; });
    }
    return to_array(output.type, Form::Real,
                    {&totals_[groups.first], sizeof(double), groups.counts.size()},
                    groups_with_values(groups));
  }

 private:
  CountedVector<double> totals_;
};

}  // namespace

std::unique_ptr<Accumulator> make_sum(Form form, Account& account) {
  switch (form) {
    case Form::Real: return std::make_unique<FloatSum>(account);
    case Form::Wide: return std::make_unique<ExactSum<2>>(account);
    case Form::Int256: return std::make_unique<ExactSum<4>>(account);
    default: return std::make_unique<ExactSum<1>>(account);
  }
}

}  // namespace lamella::internal::query::aggregate
