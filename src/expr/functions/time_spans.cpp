// Spans of time: counting those between two instants, and cutting time into buckets.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/weeks.h"
#include "expr/bound/constant.h"
#include "expr/functions/instants.h"
#include "sql/interval.h"
#include "sql/literal.h"

namespace lamella::internal::expr {
namespace {

constexpr Number month_number(const CivilDate& date) { return (date.year * 12) + date.month - 1; }

constexpr Number first_day_of(Number month) {
  return days_from_civil({floor_divide(month, 12), static_cast<int>(floor_modulo(month, 12)) + 1});
}

/// The arguments of `date_diff` and `date_sub`. Both ends are read on the clocks of `zone`.
struct Span {
  const DatePart& part;
  BoundPtr from;
  BoundPtr to;
  text::TimeZonePtr zone;
};

/// Returns `std::nullopt` if an argument is NULL.
std::optional<Span> span_of(const Site& site) {
  const std::string* name = site.constant_text(0);
  if (name == nullptr) return std::nullopt;
  const DatePart& part = find_part(site.node.operand(0), *name);
  const BoundPtr from = instant(site, 1, part.extract == nullptr);
  const BoundPtr to = instant(site, 2, part.extract == nullptr);
  if (from->is_always_null() || to->is_always_null()) return std::nullopt;
  const std::optional<Type> common = common_type(from->type(), to->type());
  if (!common) site.refuse(2, "a value of the same kind as its start");
  require_one_zone(site.node, *from);
  require_one_zone(site.node, *to);
  return Span{part, zoned_beside(site.node, from, *common), zoned_beside(site.node, to, *common),
              zone_of(site.node, *common)};
}

/// Numbers the parts of all time, so that a difference counts the boundaries between two values.
/// Weeks are left as days, since DuckDB counts any seven days as one.
BoundPtr ordinal(const Site& site, const Span& span, const BoundPtr& value) {
  const auto number = [&part = span.part, zone = span.zone](const DayAndClock& utc) -> Int128 {
    const auto [days, clock] = zone ? local_time(*zone, utc) : utc;
    if (part.length != 0) {
      return (Int128{utc.first} * (kDay / part.length)) +
             floor_divide(utc.second - (clock % part.length), part.length);
    }
    if (part.days != 0) return days;
    if (part.extract == iso_year) return iso_year(days);
    const CivilDate date = civil_from_days(days);
    return part.months >= 12 ? date.year / (part.months / 12)
                             : floor_divide(month_number(date), part.months);
  };
  const BoundPtr numbered = map_instants(site, value, {.id = TypeId::Int64}, number);
  // A filter knows only of the clock changes in the value's own zone.
  return zone_of(site.node, value->type()) == span.zone ? as_monotonic(numbered) : numbered;
}

BoundPtr bind_date_diff(const Site& site) {
  const std::optional<Span> span = span_of(site);
  if (!span) return site.null(TypeId::Int64);
  const Type whole{.id = TypeId::Int64};
  const BoundPtr from = ordinal(site, *span, span->from);
  const BoundPtr to = ordinal(site, *span, span->to);
  BoundPtr count;
  if (const std::optional<Number> start = constant_integer(*from)) {
    count =
        as_monotonic(map_ticks(site, to, whole, [=](Number end) { return Int128{end} - *start; }));
  } else if (const std::optional<Number> end = constant_integer(*to)) {
    count = as_monotonic(
        map_ticks(site, from, whole, [=](Number begin) { return Int128{*end} - begin; }),
        /*is_falling=*/true);
  } else {
    count = exact_operation(site, Operation::Subtract, whole, to, from);
  }
  if (span->part.days != 7) return count;
  return as_monotonic(map_ticks(site, count, whole, [](Number days) { return days / 7; }));
}

/// A month is whole on the same day of a later one, or on its last day if it is too short for that.
Number whole_months(const DayAndClock& from, const DayAndClock& to) {
  if (from > to) return -whole_months(to, from);
  const CivilDate start = civil_from_days(from.first);
  const CivilDate end = civil_from_days(to.first);
  const int day = std::min(start.day, days_in_month(end.year, end.month));
  const bool is_short = std::pair(end.day, to.second) < std::pair(day, from.second);
  return month_number(end) - month_number(start) - (is_short ? 1 : 0);
}

BoundPtr bind_date_sub(const Site& site) {
  const std::optional<Span> span = span_of(site);
  if (!span) return site.null(TypeId::Int64);
  const auto in_micros = [&](const BoundPtr& value) {
    Type type = value->type();
    if (type.id == TypeId::Date32) type.id = TypeId::Timestamp;
    type.unit = TimeUnit::Micro;
    return cast(site.node, value, type);
  };
  const Type whole{.id = TypeId::Int64};
  const auto kernel = [&part = span->part, zone = span->zone, range = Range(whole)](Call& call) {
    return tabulate<Number>(call.rows, [&](std::size_t row) {
      const auto at = [&](std::size_t index) {
        const Number micros = call[index].as<Number>()[row];
        const DayAndClock utc{floor_divide(micros, kDay), floor_modulo(micros, kDay)};
        return zone && part.length == 0 ? local_time(*zone, utc) : utc;
      };
      if (part.months != 0) return whole_months(at(0), at(1)) / part.months;
      return checked(call, row, range, micros_of(at(1)) - micros_of(at(0))) /
             (part.length + (part.days * kDay));
    });
  };
  return site.call(whole, {in_micros(span->from), in_micros(span->to)}, kernel, Failure::Throws);
}

void refuse_months(const Site& site, std::size_t index) {
  if (!site[index]) bind_interval(site.node.operand(index));
}

BoundPtr bind_date_add(const Site& site) {
  refuse_months(site, 0);
  if (!site[1]) return bind_shift(site.node, site[0], site.node.operand(1));
  return bind_time_arithmetic(site, Operation::Add);
}

Number constant_micros(const Site& site, const BoundPtr& value, const Type& type) {
  const BoundPtr converted = cast(site.node, value, type);
  const std::optional<Int128> micros =
      converted->constant ? stored_value(*converted->constant, type) : std::nullopt;
  if (!micros)
    sql::fail_at<Unsupported>(value->source->location, "time_bucket() needs a constant here");
  return static_cast<Number>(*micros);
}

/// Returns the first argument, which is an interval or the text of one.
sql::Interval bucket_width(const Site& site) {
  const sql::ExprNode& given = site.node.operand(0);
  std::optional<sql::Interval> width;
  if (given.kind == sql::ExprNode::Kind::Interval) {
    width = given.interval;
  } else if (site[0]->id() == TypeId::String) {
    const std::string* text = site.constant_text(0);
    if (text != nullptr) width = sql::parse_interval(*text);
  } else if (site[0]->id() == TypeId::Duration) {
    const Number days =
        site[0]->days ? constant_micros(site, site[0]->days, timed_type(TypeId::Duration)) : 0;
    width = {.days = static_cast<std::int32_t>(days / kDay),
             .microseconds = constant_micros(site, site[0], timed_type(TypeId::Duration)) - days};
  }
  if (!width) site.refuse(0, "an interval");
  const Int128 length = micros_of({width->days, width->microseconds});
  const bool is_months = width->months > 0 && width->days == 0 && width->microseconds == 0;
  if (!is_months && (width->months != 0 || length <= 0 || length > INT64_MAX)) {
    sql::fail_at(given.location,
                 "a bucket is either some months wide, or some days, hours and so on");
  }
  return *width;
}

/// Buckets of one width, on the clocks of a zone or else of UTC.
struct Buckets {
  /// Weeks begin on Monday, 3 January 2000, and months in the same January.
  static constexpr Number kUsualOrigin = days_from_civil({2000, 1, 3}) * kDay;

  /// Returns the start of a time's bucket, in microseconds.
  Int128 start_of(const DayAndClock& utc) const {
    if (!zone) return local_start_of(utc);
    const Int128 start = local_start_of(local_time(*zone, utc));
    return start - (zone->offset_of_start(start / kSecond) * kSecond);
  }

  Int128 local_start_of(const DayAndClock& time) const {
    if (months == 0) {
      const Int128 since = micros_of(time) - origin - shift;
      // A division of 64 bits is several times faster than one of 128.
      const Int128 rest = since == static_cast<Number>(since) ? static_cast<Number>(since) % length
                                                              : since % length;
      return micros_of(time) - rest - (rest < 0 ? length : 0);
    }
    const Number day =
        time.first - floor_divide(shift, kDay) - (time.second < floor_modulo(shift, kDay) ? 1 : 0);
    const Number month = month_number(civil_from_days(day));
    const Number first = month_number(civil_from_days(floor_divide(origin, kDay)));
    return (Int128{first_day_of(month - floor_modulo(month - first, months))} * kDay) + shift;
  }

  Number months = 0;
  /// The microseconds of a bucket that is not counted in months.
  Number length = 0;
  /// The time at which one of the buckets starts, in microseconds since 1970.
  Number origin = kUsualOrigin;
  /// The microseconds by which every bucket is moved later.
  Number shift = 0;
  text::TimeZonePtr zone{};
};

/// Days and months follow the zone's calendar. Shorter buckets count elapsed time from the origin.
BoundPtr bucket_in_zone(const Site& site, const sql::Interval& width, Buckets buckets,
                        Type result) {
  const BoundPtr& value = site[1];
  if (value->type().timezone.empty()) site.refuse(1, "a timestamp with a time zone");
  if (width.days != 0 && width.microseconds != 0) {
    sql::fail_at(site.node.operand(0).location,
                 "in a time zone, a bucket cannot mix days with hours");
  }
  result.timezone = *site.constant_text(2);
  if (result.timezone.empty()) site.refuse(2, "the name of a time zone");
  const text::TimeZonePtr zone = zone_of(site.node.operand(2), result);
  if (width.microseconds == 0) {
    buckets.zone = zone;
  } else if (zone) {
    buckets.origin -= zone->offset_of_start(buckets.origin / kSecond) * kSecond;
  }
  const BoundPtr starts = map_instants(
      site, value, result, [buckets](const DayAndClock& utc) { return buckets.start_of(utc); });
  return value->is_column() ? as_monotonic(starts) : starts;
}

/// A third argument is an interval to move the buckets by, their origin, or a time zone.
BoundPtr bind_time_bucket(const Site& site) {
  for (std::size_t i = 1; i < site.size(); ++i) refuse_months(site, i);
  const BoundPtr value = instant(site, 1, false);
  Type result = timed_type(TypeId::Timestamp);
  result.timezone = value->type().timezone;
  if (std::ranges::any_of(site.arguments,
                          [](const BoundPtr& each) { return each && each->is_always_null(); })) {
    return make_constant(site.node, Value(),
                         {.type = value->id() == TypeId::Date32 ? value->type() : result});
  }
  const sql::Interval width = bucket_width(site);
  Buckets buckets{width.months, static_cast<Number>(micros_of({width.days, width.microseconds}))};
  if (site.size() > 2) {
    if (site[2]->id() == TypeId::String) return bucket_in_zone(site, width, buckets, result);
    if (site[2]->id() == TypeId::Duration) {
      buckets.shift = constant_micros(site, site[2], timed_type(TypeId::Duration));
    } else {
      buckets.origin = constant_micros(site, instant(site, 2, false), result);
    }
  }
  const BoundPtr starts = as_monotonic(map_instants(
      site, value, result, [buckets](const DayAndClock& utc) { return buckets.start_of(utc); }));
  return value->id() == TypeId::Date32 ? as_monotonic(cast(site.node, starts, value->type()))
                                       : starts;
}

constexpr auto kTimeSpans = std::to_array<Function>({
    {"date_diff", 3, 3, bind_date_diff},
    {"datediff", 3, 3, bind_date_diff},
    {"date_sub", 3, 3, bind_date_sub},
    {"datesub", 3, 3, bind_date_sub},
    {"date_add", 2, 2, bind_date_add, /*takes_months=*/true},
    {"time_bucket", 2, 3, bind_time_bucket, /*takes_months=*/true},
});

}  // namespace

std::span<const Function> time_span_functions() { return kTimeSpans; }

}  // namespace lamella::internal::expr
