// Casts from and to text.
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "arrow/type_traits.h"
#include "base/calendar.h"
#include "expr/bound/cast.h"
#include "expr/bound/constant.h"
#include "geo/wkt.h"
#include "sql/literal.h"
#include "sql/sql_text.h"
#include "text/scalars.h"
#include "text/time_text.h"

namespace lamella::internal::expr {
namespace {

/// The quick way, for the usual spellings. Those that it misses are parsed as literals are.
template <class T>
std::optional<T> parse_plainly(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Value> parse_row(Call& call, std::size_t row, const Field& target) {
  std::optional<Value> value = sql::try_parse(call[0].text(row), target);
  if (value && is_exact_number(target.type.id) && sql::family_of(*value) == sql::Family::Float)
    value.reset();
  if (!value) call.reject(row, fmt::format("text that is not {}", sql::noun_for(target)));
  if (value && !target.type.timezone.empty())
    return sql::in_zone_of(target.type, std::move(*value));
  return value;
}

template <class T>
Vector parse_exact(Call& call, const Field& target) {
  const Range range(target.type);
  const bool is_whole = is_integer(target.type.id);
  return tabulate<T>(call.rows, [&](std::size_t row) -> T {
    const auto plain = is_whole ? parse_plainly<std::int64_t>(call[0].text(row)) : std::nullopt;
    if (plain && range.holds(*plain)) return *plain;
    const std::optional<Value> value = parse_row(call, row, target);
    if (!value) return 0;
    const std::optional<Int128> stored = stored_value(*value, target.type);
    if (!stored) call.overflow(row);
    return static_cast<T>(stored.value_or(0));
  });
}

Vector parse_real(Call& call, const Field& target) {
  return tabulate<double>(call.rows, [&](std::size_t row) {
    if (target.type.id == TypeId::Float64) {
      const std::optional<double> plain = parse_plainly<double>(call[0].text(row));
      if (plain && std::isfinite(*plain)) return *plain;
    }
    return sql::double_value(parse_row(call, row, target).value_or(0.0));
  });
}

Vector parse_truth(Call& call, const Field& target) {
  Mask truth(call.size(), false);
  call.rows.for_each([&](std::size_t row) {
    if (std::get<bool>(parse_row(call, row, target).value_or(false).variant())) truth.add(row);
  });
  return {.truth = std::move(truth)};
}

Vector parse_bytes(Call& call, const Field& target) {
  TextBuilder blobs(call.size());
  call.rows.for_each([&](std::size_t row) {
    const std::optional<Value> value = parse_row(call, row, target);
    if (!value) return;
    const std::string& bytes = sql::bytes_value(*value);
    if (target.type.id == TypeId::FixedBinary && std::ssize(bytes) != target.type.fixed_size) {
      call.overflow(row);
    }
    blobs.set(row, bytes);
  });
  return std::move(blobs).finish();
}

std::string real_text(double value, const Type& type) {
  if (std::isnan(value)) return "nan";
  std::string text = type.id == TypeId::Float32 ? fmt::format("{}", static_cast<float>(value))
                                                : fmt::format("{}", value);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

struct Printer {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(std::uint64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return real_text(value, from.type); }
  std::string operator()(const Decimal& value) const { return value.digits; }
  std::string operator()(Date date) const { return text::time_text(date); }
  std::string operator()(Time time) const { return text::time_text(time); }
  std::string operator()(Timestamp time) const {
    if (time.is_local) return text::time_text(time);
    const std::int64_t seconds = floor_divide(time.count, ticks_per_second(time.unit));
    const std::int32_t offset = zone != nullptr ? zone->offset_at(seconds) : 0;
    return text::time_text(time, offset) + text::offset_text(offset);
  }
  std::string operator()(const Blob& blob) const {
    if (TextBuffer wkt; is_geometry(from) && geo::put_wkt(blob.bytes, wkt) == nullptr) {
      return std::string(wkt.text());
    }
    return is_uuid(from) ? text::uuid_text(blob.bytes) : sql::blob_text(blob.bytes);
  }
  /// No cast to text starts from the rest.
  std::string operator()(const auto& /*other*/) const { return {}; }

  const Field& from;
  const text::TimeZone* zone;
};

}  // namespace

Kernel parsing_kernel(const Field& target) {
  // In the order of the lanes.
  constexpr std::array kParsers{parse_truth, parse_exact<std::int64_t>, parse_exact<Int128>,
                                parse_real, parse_bytes};
  return [target, parse = kParsers[static_cast<std::size_t>(lane_of(target.type))]](Call& call) {
    return parse(call, target);
  };
}

Kernel printing_kernel(const Field& from, text::TimeZonePtr zone) {
  return [from, zone = std::move(zone)](Call& call) {
    const Printer printer{from, zone.get()};
    TextBuilder texts(call.size());
    call.rows.for_each([&](std::size_t row) {
      texts.set(row, std::visit(printer, value_at(call[0], from.type, row).variant()));
    });
    return std::move(texts).finish();
  };
}

}  // namespace lamella::internal::expr
