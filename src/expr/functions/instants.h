// What the families of date and time functions share: the parts of a calendar, and splitting a
// value into its day and its time of day.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/calendar.h"
#include "expr/bound/cast.h"
#include "expr/functions/functions.h"

namespace lamella::internal::expr {

using Number = std::int64_t;

/// The microseconds of a second.
inline constexpr Number kSecond = 1'000'000;
/// The microseconds of a minute.
inline constexpr Number kMinute = 60 * kSecond;
/// The microseconds of an hour.
inline constexpr Number kHour = 60 * kMinute;
/// The microseconds of a day on which no clock changes.
inline constexpr Number kDay = 24 * kHour;

/// A function of days since 1970-01-01.
using OfDays = Number (*)(Number days);

/// A part of the date, or else one of the time of day.
struct DatePart {
  std::string_view name;
  OfDays extract = nullptr;
  OfDays truncate = nullptr;
  /// A part of the date lasts either some months or some days.
  Number months = 0;
  Number days = 0;
  /// The microseconds of a part of the time of day, and of the span within which it is counted.
  Number length = 0;
  Number within = 0;
};

/// Throws InvalidArgument, pointing at `source`, if no part has this name or its plural.
const DatePart& find_part(const sql::ExprNode& source, std::string_view name);

/// Returns an argument that is a date or a timestamp, or with `takes_time` a time too. A string
/// literal is read as a timestamp. Throws InvalidArgument for any other argument.
BoundPtr instant(const Site& site, std::size_t index, bool takes_time);

/// A date as days since 1970, and the microseconds after its midnight.
using DayAndClock = std::pair<Number, Number>;

inline Int128 seconds_of(const DayAndClock& time) {
  return (Int128{time.first} * kSecondsPerDay) + (time.second / kSecond);
}
inline Int128 micros_of(const DayAndClock& time) {
  return (Int128{time.first} * kDay) + time.second;
}

inline DayAndClock local_time(const text::TimeZone& zone, const DayAndClock& instant) {
  const Number clock = instant.second + (zone.offset_at(seconds_of(instant)) * kSecond);
  return {instant.first + floor_divide(clock, kDay), floor_modulo(clock, kDay)};
}

/// Calls `work(split)`, where `split(value)` gives a DayAndClock. It divides by constants, which is
/// several times faster than by a variable.
template <class Work>
Vector with_splitter(const Type& type, Work work) {
  const auto splitter = []<Number kTicks>(std::integral_constant<Number, kTicks> /*per_second*/) {
    return [](Number value) {
      const Number rest = floor_modulo(value, kTicks * kSecondsPerDay);
      return std::pair(floor_divide(value, kTicks * kSecondsPerDay),
                       kTicks > kSecond ? rest / 1000 : rest * (kSecond / kTicks));
    };
  };
  if (type.id == TypeId::Date32)
    return work([](Number days) { return std::pair(days, Number{0}); });
  switch (type.unit) {
    case TimeUnit::Second: return work(splitter(std::integral_constant<Number, 1>()));
    case TimeUnit::Milli: return work(splitter(std::integral_constant<Number, 1000>()));
    case TimeUnit::Micro: return work(splitter(std::integral_constant<Number, kSecond>()));
    case TimeUnit::Nano: break;
  }
  return work(splitter(std::integral_constant<Number, kSecond * 1000>()));
}

/// Works as `with_splitter` does, but splits local times if there is a zone.
template <class Work>
Vector with_local_splitter(const Type& type, const text::TimeZone* zone, Work work) {
  return with_splitter(type, [&](auto split) {
    if (zone == nullptr) return work(split);
    return work([=](Number value) { return local_time(*zone, split(value)); });
  });
}

/// Returns `value` as the lane Narrow holds it, and rejects the row if `range` does not hold it.
inline Number checked(Call& call, std::size_t row, const Range& range, Int128 value) {
  if (!range.holds(value)) call.overflow(row);
  return static_cast<Number>(value);
}

/// Returns a call that maps each stored number of `value` by `compute`, which gives an Int128.
template <class Compute>
BoundPtr map_ticks(const Site& site, const BoundPtr& value, const Type& result, Compute compute) {
  const auto kernel = [compute, range = Range(result)](Call& call) {
    return tabulate<Number>(call.rows, [&, in = call[0].as<Number>()](std::size_t row) {
      return checked(call, row, range, compute(in[row]));
    });
  };
  return site.call(result, {value}, kernel, Failure::Throws);
}

/// Returns a call that maps each instant of `value`, as a DayAndClock in UTC, by `compute`, which
/// gives an Int128.
template <class Compute>
BoundPtr map_instants(const Site& site, const BoundPtr& value, const Type& result,
                      Compute compute) {
  const auto kernel = [compute, type = value->type(), range = Range(result)](Call& call) {
    return with_splitter(type, [&, in = call[0].as<Number>()](auto split) {
      return tabulate<Number>(call.rows, [&](std::size_t row) {
        return checked(call, row, range, compute(split(in[row])));
      });
    });
  };
  return site.call(result, {value}, kernel, Failure::Throws);
}

}  // namespace lamella::internal::expr
