#include "expr/bound/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/calendar.h"
#include "expr/bound/constant.h"
#include "sql/literal.h"
#include "variant/type.h"

namespace lamella::internal::expr {
namespace {

struct Conversion {
  /// Empty if the values stay as they are.
  Kernel kernel{};
  bool may_fail = false;
};

template <class From, class To>
Kernel scaling_up(Int128 factor, const Range& target, bool may_fail) {
  return [=](Call& call) {
    const From* in = call[0].as<From>();
    const Int128 least = target.min / factor;
    const Int128 most = target.max / factor;
    if (may_fail) {
      call.rows.for_each([&](std::size_t row) {
        if (in[row] < least || in[row] > most) call.overflow(row);
      });
    }
    using Bits = std::conditional_t<std::is_same_v<To, Int128>, UInt128, std::uint64_t>;
    return tabulate<To>(call.size(), [in, times = static_cast<Bits>(factor)](std::size_t row) {
      return static_cast<To>(static_cast<Bits>(in[row]) * times);
    });
  };
}

template <class From, class To>
Kernel scaling_down(Int128 factor, const Range& target) {
  return [=, divisor = static_cast<From>(factor)](Call& call) {
    return tabulate<To>(call.rows, [&, in = call[0].as<From>()](std::size_t row) {
      const From value = divide_rounding(in[row], divisor);
      if (!target.holds(value)) call.overflow(row);
      return static_cast<To>(value);
    });
  };
}

/// Between types of the lanes Narrow and Wide: times `up`, or else divided by `down`.
Conversion rescaling(const Type& from, const Type& to, Int128 up, Int128 down) {
  const Range source(from);
  const Range target(to);
  const bool may_fail = divide_rounding(source.min, down) < target.min / up ||
                        divide_rounding(source.max, down) > target.max / up;
  if (up == down && lane_of(from) == lane_of(to) && !may_fail) return {};
  const auto pick = [&]<class From, class To>(From /*from*/, To /*to*/) -> Conversion {
    return {down == 1 ? scaling_up<From, To>(up, target, may_fail)
                      : scaling_down<From, To>(down, target),
            may_fail};
  };
  const auto pick_target = [&](auto source_lane) {
    return lane_of(to) == Lane::Wide ? pick(source_lane, Int128{})
                                     : pick(source_lane, std::int64_t{});
  };
  return lane_of(from) == Lane::Wide ? pick_target(Int128{}) : pick_target(std::int64_t{});
}

template <class From, class Float>
Kernel exact_to_real(std::int32_t scale) {
  return [unit = static_cast<From>(power_of_ten(scale))](Call& call) {
    // A float's quotient is computed as a double too, so that it is the nearest.
    constexpr From kExact = From{1} << std::numeric_limits<double>::digits;
    const auto divisor = static_cast<double>(unit);
    const From* in = call[0].as<From>();
    if (unit == 1) {
      return tabulate<double>(call.size(),
                              [=](std::size_t row) { return static_cast<Float>(in[row]); });
    }
    return tabulate<double>(call.size(), [=](std::size_t row) {
      const From value = in[row];
      if (value >= -kExact && value <= kExact) {
        return static_cast<Float>(static_cast<double>(static_cast<std::int64_t>(value)) / divisor);
      }
      const From whole = value / unit;
      return static_cast<Float>(static_cast<double>(whole) +
                                (static_cast<double>(value % unit) / divisor));
    });
  };
}

template <class To>
Kernel real_to_exact(const Type& to) {
  return [target = Range(to), unit = static_cast<double>(power_of_ten(to.scale)),
          is_whole = is_integer(to.id)](Call& call) {
    return tabulate<To>(call.rows, [&, in = call[0].as<double>()](std::size_t row) {
      const double value = is_whole ? std::nearbyint(in[row]) : std::round(in[row] * unit);
      if (std::abs(value) < 0x1p63 && target.holds(static_cast<std::int64_t>(value))) {
        return static_cast<To>(static_cast<std::int64_t>(value));
      }
      if (std::abs(value) < 0x1p127 && target.holds(static_cast<Int128>(value))) {
        return static_cast<To>(value);
      }
      call.overflow(row);
      return To{};
    });
  };
}

Vector double_to_float(Call& call) {
  return tabulate<double>(call.rows, [&, in = call[0].as<double>()](std::size_t row) {
    const auto value = static_cast<float>(in[row]);
    if (std::isinf(value) && std::isfinite(in[row])) call.overflow(row);
    return value;
  });
}

template <class From>
Vector number_to_truth(Call& call) {
  const From* in = call[0].as<From>();
  return {.truth = Mask::where(call.size(), [=](std::size_t row) { return in[row] != 0; })};
}

Vector truth_to_integer(Call& call) {
  return tabulate<std::int64_t>(call.size(),
                                [&](std::size_t row) { return call[0].truth.has(row) ? 1 : 0; });
}

Conversion number_conversion(const Type& from, const Type& to) {
  const bool is_wide = lane_of(from) == Lane::Wide;
  if (is_floating(from.id)) {
    if (to.id == TypeId::Boolean) return {number_to_truth<double>};
    if (is_floating(to.id)) {
      return to.id == TypeId::Float64 ? Conversion() : Conversion{double_to_float, true};
    }
    return {lane_of(to) == Lane::Wide ? real_to_exact<Int128>(to) : real_to_exact<std::int64_t>(to),
            true};
  }
  switch (to.id) {
    case TypeId::Boolean:
      return {is_wide ? number_to_truth<Int128> : number_to_truth<std::int64_t>};
    case TypeId::Float32:
      return {(is_wide ? exact_to_real<Int128, float>
                       : exact_to_real<std::int64_t, float>)(from.scale)};
    case TypeId::Float64:
      return {(is_wide ? exact_to_real<Int128, double>
                       : exact_to_real<std::int64_t, double>)(from.scale)};
    default:
      return rescaling(from, to, power_of_ten(std::max(to.scale - from.scale, 0)),
                       power_of_ten(std::max(from.scale - to.scale, 0)));
  }
}

Conversion timestamp_to_date(const Type& from, const Type& to) {
  const std::int64_t day = kSecondsPerDay * ticks_per_second(from.unit);
  const Range target(to);
  const auto kernel = [=](Call& call) {
    return tabulate<std::int64_t>(call.rows, [&, in = call[0].as<std::int64_t>()](std::size_t row) {
      const std::int64_t days = floor_divide(in[row], day);
      if (!target.holds(days)) call.overflow(row);
      return days;
    });
  };
  return {kernel, from.unit < TimeUnit::Micro};
}

Conversion timestamp_to_time(const Type& from, const Type& to) {
  return {[day = kSecondsPerDay * ticks_per_second(from.unit), up = sql::nanoseconds_per_tick(from),
           down = sql::nanoseconds_per_tick(to)](Call& call) {
    return tabulate<std::int64_t>(call.size(), [&, in = call[0].as<std::int64_t>()](std::size_t i) {
      return floor_modulo(in[i], day) * up / down;
    });
  }};
}

/// Returns the type, with a zone only if the values are instants. A constant says that itself.
Type type_by_value(const BoundExpr& expr) {
  Type type = expr.type();
  if (type.id != TypeId::Timestamp || !expr.constant) return type;
  if (sql::is_local_time(*expr.constant)) {
    type.timezone.clear();
  } else if (type.timezone.empty()) {
    type.timezone = "UTC";
  }
  return type;
}

/// Returns `std::nullopt` unless the cast is between instants and local times that differ from
/// them.
std::optional<Conversion> zone_conversion(const sql::ExprNode& node, const Type& from,
                                          const Type& to) {
  if (from.timezone.empty() == to.timezone.empty() ||
      sql::family_of(from) != sql::Family::Instant ||
      (sql::family_of(to) != sql::Family::Instant && to.id != TypeId::Time64)) {
    return std::nullopt;
  }
  const text::TimeZonePtr zone = zone_of(node, from.timezone.empty() ? to : from);
  if (!zone) return std::nullopt;
  const bool may_fail =
      to.id == TypeId::Timestamp || (to.id == TypeId::Date32 && from.unit < TimeUnit::Micro);
  return Conversion{zone_kernel(from, to, zone), may_fail};
}

std::optional<Conversion> find_conversion(const sql::ExprNode& node, const BoundExpr& value,
                                          const Field& target) {
  const Type& from = value.type();
  const Type& to = target.type;
  if (to.timezone.empty() && sql::is_temporal(sql::family_of(to))) require_one_zone(node, value);
  if (auto conversion = zone_conversion(node, type_by_value(value), to)) return conversion;
  if (from == to) return Conversion();
  if (from.id == TypeId::String && to.id != TypeId::Duration) {
    return Conversion{parsing_kernel(target), true};
  }
  if (to.id == TypeId::String && from.id != TypeId::Duration) {
    return Conversion{printing_kernel(value.field, zone_of(node, from))};
  }
  if (is_number(from.id) && sql::is_numeric(sql::family_of(to))) return number_conversion(from, to);
  if (from.id == TypeId::Timestamp && to.id == TypeId::Date32) return timestamp_to_date(from, to);
  if (from.id == TypeId::Timestamp && to.id == TypeId::Time64) return timestamp_to_time(from, to);
  if (from.id == TypeId::FixedBinary && to.id == TypeId::Binary) return Conversion();
  if (sql::family_of(from) != sql::family_of(to) || !sql::is_temporal(sql::family_of(from)))
    return std::nullopt;
  const std::int64_t tick = sql::nanoseconds_per_tick(from);
  const std::int64_t new_tick = sql::nanoseconds_per_tick(to);
  return rescaling(from, to, std::max<std::int64_t>(tick / new_tick, 1),
                   std::max<std::int64_t>(new_tick / tick, 1));
}

}  // namespace

BoundPtr cast(const sql::ExprNode& source, const BoundPtr& value, const Field& target,
              Failure failure) {
  if (value->id() == TypeId::Null) return make_constant(source, Value(), target);
  if (value->id() == TypeId::Boolean && is_number(target.type.id)) {
    const BoundPtr bit = make_call(source, {.type = decimal_type(1, 0)}, {value}, truth_to_integer);
    return cast(source, bit, target, failure);
  }
  std::optional<Conversion> conversion = find_conversion(source, *value, target);
  if (!conversion) {
    const bool may_be_time = is_integer(value->id()) && (target.type.id == TypeId::Date32 ||
                                                         target.type.id == TypeId::Timestamp);
    sql::fail_at(source.location, "cannot cast {} to {}{}", to_string(value->type()),
                 to_string(target.type),
                 may_be_time ? "; use make_date(days), to_timestamp(seconds) or epoch_ms(ms)" : "");
  }
  if (!conversion->kernel) return relabeled(*value->source, value, target);
  return make_call(source, target, {value}, std::move(conversion->kernel),
                   conversion->may_fail ? failure : Failure::Never);
}

void require_flat(const BoundExpr& value) {
  if (!is_nested(value.id())) return;
  if (variant::is_variant(value.field)) {
    sql::fail_at<Unsupported>(value.source->location,
                              "a Variant needs a type here; cast it to the type of its values, "
                              "such as ::VARCHAR for text or ::DOUBLE for numbers");
  }
  sql::fail_at<Unsupported>(value.source->location, "computing with a whole {} is not supported",
                            to_string(value.type()));
}

void require_one_zone(const sql::ExprNode& source, const BoundExpr& expr) {
  if (expr.has_mixed_zones) sql::blaming(source.location, sql::refuse_mixed_zones);
}

BoundPtr zoned_beside(const sql::ExprNode& source, const BoundPtr& expr, const Type& other) {
  if (sql::family_of(expr->type()) != sql::Family::Instant ||
      text::TimeZone::is_utc(other.timezone) || !type_by_value(*expr).timezone.empty()) {
    return expr;
  }
  const TimeUnit unit = expr->id() == TypeId::Date32 ? TimeUnit::Second : expr->type().unit;
  return cast(source, expr,
              Type{.id = TypeId::Timestamp, .unit = unit, .timezone = other.timezone});
}

const Type& type_beside(const BoundExpr& expr, const Type& other) {
  const bool fits =
      expr.adapts && other.id != TypeId::Null &&
      (expr.id() == TypeId::String ||
       (is_integer(expr.id()) && is_integer(other.id) && stored_value(*expr.constant, other)));
  return fits ? other : expr.type();  // NOLINT(*-const-ref-*)
}

void unify(const sql::ExprNode& source, std::span<BoundPtr> values) {
  Field common;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const BoundExpr& expr = *values[i];
    // A string literal is text only if nothing else gives it a type.
    if (expr.adapts && expr.id() == TypeId::String) continue;
    // Any other takes on the type so far, or if it is the first, that of the second.
    const bool looks_ahead = i == 0 && values.size() > 1 && !values[1]->adapts;
    const Type& own = type_beside(expr, looks_ahead ? values[1]->type() : common.type);
    const std::optional<Type> type = common_type(common.type, own);
    if (!type) {
      sql::fail_at(expr.source->location, "cannot mix {} with {}", to_string(own),
                   to_string(common.type));
    }
    if (common.type.id == TypeId::Null) common.metadata = expr.field.metadata;
    common.type = *type;
  }
  const auto is_string = [](const BoundPtr& expr) { return expr->id() == TypeId::String; };
  if (common.type.id == TypeId::Null && std::ranges::any_of(values, is_string)) {
    common.type.id = TypeId::String;
  }
  for (BoundPtr& expr : values) {
    if (expr->type() != common.type) expr = cast(source, expr, common);
  }
}

}  // namespace lamella::internal::expr
