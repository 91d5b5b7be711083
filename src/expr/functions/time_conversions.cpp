// Dates and times from numbers and from the clock, and as numbers.
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "expr/bound/constant.h"
#include "expr/functions/instants.h"
#include "sql/literal.h"

namespace lamella::internal::expr {
namespace {

Type instant_type() {
  return {.id = TypeId::Timestamp, .unit = TimeUnit::Micro, .timezone = "UTC"};
}

/// Returns the first argument, which is a count of `ticks` of the result's unit since 1970.
BoundPtr from_count(const Site& site, const Type& result, Number ticks) {
  BoundPtr count = site.integer(0);
  // A count of a longer unit, as in `epoch_ms(seconds * 1000)`, is scaled in one monotonic step.
  // Whatever overflows the 64 bits of the product overflows the result too.
  const BoundExpr& product = *site[0];
  if (product.source->name == "*" && product.operands.size() == 2 &&
      product.id() == TypeId::Int64) {
    const std::size_t side = product.operand(0).constant ? 0 : 1;
    const Number factor = constant_integer(product.operand(side)).value_or(0);
    if (factor > 0 && factor <= INT64_MAX / ticks) {
      count = product.operands[1 - side];
      ticks *= factor;
    }
  }
  return as_monotonic(
      map_ticks(site, count, result, [ticks](Number number) { return Int128{number} * ticks; }));
}

/// Returns a temporal value as a count of `unit`. As in DuckDB, a timestamp is rounded to
/// milliseconds, and anything else is cut.
BoundPtr to_count(const Site& site, TimeUnit unit) {
  const BoundPtr value = site[0]->id() == TypeId::Duration ? site[0] : instant(site, 0, true);
  const Number tick = sql::nanoseconds_per_tick(value->type());
  const Number new_tick = kNanosPerSecond / ticks_per_second(unit);
  const auto count = [up = tick / new_tick, down = new_tick / tick,
                      rounds = unit == TimeUnit::Milli &&
                               value->id() == TypeId::Timestamp](Number ticks) -> Int128 {
    if (up != 0) return Int128{ticks} * up;
    return rounds ? divide_rounding(ticks, down) : ticks / down;
  };
  return as_monotonic(map_ticks(site, value, {.id = TypeId::Int64}, count));
}

BoundPtr from_millis(const Site& site) {
  return from_count(site, timed_type(TypeId::Timestamp), 1000);
}

BoundPtr bind_epoch_ms(const Site& site) {
  return is_integer(site[0]->id()) ? from_millis(site) : to_count(site, TimeUnit::Milli);
}

BoundPtr bind_to_timestamp(const Site& site) {
  if (is_integer(site[0]->id())) return from_count(site, instant_type(), kSecond);
  const auto kernel = [](Call& call) {
    return tabulate<Number>(call.rows, [&, in = call[0].as<double>()](std::size_t row) {
      const double micros = std::nearbyint(in[row] * kSecond);
      if (std::abs(micros) < 0x1p63) return static_cast<Number>(micros);
      call.overflow(row);
      return Number{0};
    });
  };
  return site.call(instant_type(), {site.real(0)}, kernel, Failure::Throws);
}

/// Returns the days of the year, month and day that are the first three arguments.
std::optional<Int128> days_at(const Call& call, std::size_t row) {
  const auto at = [&](std::size_t index) {
    return static_cast<int>(
        std::clamp<Number>(call[index].as<Number>()[row], -INT32_MAX, INT32_MAX));
  };
  const CivilDate date{at(0), at(1), at(2)};
  return is_date(date) ? std::optional<Int128>(days_from_civil(date)) : std::nullopt;
}

/// Returns the microseconds of the hour, minute and second that are the last three arguments.
std::optional<Int128> clock_at(const Call& call, std::size_t row) {
  const std::size_t first = call.arguments.size() - 3;
  const Number hour = call[first].as<Number>()[row];
  const Number minute = call[first + 1].as<Number>()[row];
  const double second = call[first + 2].as<double>()[row];
  const bool is_second = second >= 0 && second <= 60;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || !is_second) return std::nullopt;
  return (hour * kHour) + (minute * kMinute) + std::llround(second * kSecond);
}

/// Binds a function of whole numbers, of which the last is seconds unless the result is a date.
BoundPtr from_fields(const Site& site, const Type& result, const char* fault,
                     std::optional<Int128> (*compose)(const Call& call, std::size_t row)) {
  std::vector<BoundPtr> fields(site.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool is_seconds = i + 1 == fields.size() && result.id != TypeId::Date32;
    fields[i] = is_seconds ? site.real(i) : site.integer(i);
  }
  const auto kernel = [=, range = Range(result)](Call& call) {
    return tabulate<Number>(call.rows, [&](std::size_t row) {
      const std::optional<Int128> value = compose(call, row);
      if (!value) call.reject(row, fault);
      return checked(call, row, range, value.value_or(0));
    });
  };
  return site.call(result, std::move(fields), kernel, Failure::Throws);
}

void require_count(const Site& site, std::size_t count, std::string_view fields) {
  if (site.size() == count) return;
  sql::fail_at(site.node.location, "{}() takes {}, or one number", site.node.name, fields);
}

BoundPtr bind_make_date(const Site& site) {
  if (site.size() == 1) return from_count(site, {.id = TypeId::Date32}, 1);
  require_count(site, 3, "a year, a month and a day");
  return from_fields(site, {.id = TypeId::Date32}, "no such date", days_at);
}

/// This is the cast to DATE, which prunes where it is that of a column of timestamps.
BoundPtr bind_date(const Site& site) {
  const BoundPtr day = cast(site.node, site[0], Type{.id = TypeId::Date32});
  return site[0]->is_column() && site[0]->id() == TypeId::Timestamp ? as_monotonic(day) : day;
}

BoundPtr bind_make_time(const Site& site) {
  return from_fields(site, timed_type(TypeId::Time64), "no such time",
                     [](const Call& call, std::size_t row) {
                       const std::optional<Int128> clock = clock_at(call, row);
                       return clock < kDay ? clock : std::nullopt;
                     });
}

BoundPtr bind_make_timestamp(const Site& site) {
  if (site.size() == 1) return from_count(site, timed_type(TypeId::Timestamp), 1);
  require_count(site, 6, "a year, a month, a day, an hour, a minute and seconds");
  return from_fields(site, timed_type(TypeId::Timestamp), "no such time",
                     [](const Call& call, std::size_t row) {
                       const std::optional<Int128> days = days_at(call, row);
                       const std::optional<Int128> clock = clock_at(call, row);
                       return days && clock ? std::optional((*days * kDay) + *clock) : std::nullopt;
                     });
}

BoundPtr bind_make_timestamp_ns(const Site& site) {
  return from_count(site, timed_type(TypeId::Timestamp, TimeUnit::Nano), 1);
}

/// The parser has read the clock, so the time is the same wherever the call is bound again.
template <TypeId kType, bool kHasZone = false>
BoundPtr bind_clock(const Site& site) {
  const auto* time = std::get_if<Timestamp>(&site.node.value.variant());
  if (time == nullptr) sql::fail_at(site.node.location, "{}() has no time", site.node.name);
  if (kType == TypeId::Date32) {
    const Date today{static_cast<std::int32_t>(floor_divide(time->count, kDay))};
    return make_constant(site.node, today, {.type = {.id = kType}});
  }
  if (kType == TypeId::Time64) {
    return make_constant(site.node, Time{floor_modulo(time->count, kDay) * 1000},
                         {.type = timed_type(kType)});
  }
  return make_constant(site.node, *time, {.type = kHasZone ? instant_type() : timed_type(kType)});
}

constexpr auto kTimeConversions = std::to_array<Function>({
    {"date", 1, 1, bind_date},
    {"make_date", 1, 3, bind_make_date},
    {"make_time", 3, 3, bind_make_time},
    {"make_timestamp", 1, 6, bind_make_timestamp},
    {"make_timestamp_ms", 1, 1, from_millis},
    {"make_timestamp_ns", 1, 1, bind_make_timestamp_ns},
    {"to_timestamp", 1, 1, bind_to_timestamp},
    {"epoch_ms", 1, 1, bind_epoch_ms},
    {"epoch_us", 1, 1, [](const Site& site) { return to_count(site, TimeUnit::Micro); }},
    {"epoch_ns", 1, 1, [](const Site& site) { return to_count(site, TimeUnit::Nano); }},
    {"now", 0, 0, bind_clock<TypeId::Timestamp, true>},
    {"current_timestamp", 0, 0, bind_clock<TypeId::Timestamp, true>},
    {"get_current_timestamp", 0, 0, bind_clock<TypeId::Timestamp, true>},
    {"transaction_timestamp", 0, 0, bind_clock<TypeId::Timestamp, true>},
    {"localtimestamp", 0, 0, bind_clock<TypeId::Timestamp>},
    {"current_date", 0, 0, bind_clock<TypeId::Date32>},
    {"today", 0, 0, bind_clock<TypeId::Date32>},
    {"current_time", 0, 0, bind_clock<TypeId::Time64>},
});

}  // namespace

std::span<const Function> time_conversion_functions() { return kTimeConversions; }

}  // namespace lamella::internal::expr
