#include "sql/literal.h"

#include <array>
#include <charconv>
#include <limits>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/calendar.h"
#include "base/secrets.h"
#include "format/carried_annotation.h"
#include "sql/sql_text.h"
#include "text/time_text.h"
#include "text/time_zone.h"

namespace lamella::internal::sql {
namespace {

template <class T>
const T* as(const Value& value) {
  return std::get_if<T>(&value.variant());
}

std::string brief(const Value& value) { return clipped(sql_text(value)); }

/// Takes two hexadecimal digits.
std::optional<char> take_hex_byte(std::string_view& text) {
  std::uint8_t byte = 0;
  if (text.size() < 2 ||
      std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2) {
    return std::nullopt;
  }
  text.remove_prefix(2);
  return static_cast<char>(byte);
}

std::optional<Blob> parse_uuid(std::string_view text) {
  Blob uuid;
  while (const std::optional<char> byte = take_hex_byte(text)) {
    uuid.bytes += *byte;
    if (text.starts_with('-')) text.remove_prefix(1);
  }
  return text.empty() && uuid.bytes.size() == 16 ? std::optional(uuid) : std::nullopt;
}

std::optional<Blob> parse_blob(std::string_view text) {
  Blob blob;
  while (true) {
    const std::size_t escape = text.find("\\x");
    blob.bytes += text.substr(0, escape);
    if (escape == std::string_view::npos) return blob;
    text.remove_prefix(escape + 2);
    const std::optional<char> byte = take_hex_byte(text);
    if (!byte) return std::nullopt;
    blob.bytes += *byte;
  }
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = to_upper(text);
  if (word == "TRUE" || word == "T" || word == "YES" || word == "Y" || word == "1") return true;
  if (word == "FALSE" || word == "F" || word == "NO" || word == "N" || word == "0") return false;
  return std::nullopt;
}

std::optional<double> parse_non_finite(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  const std::string word = to_upper(text.substr(sign < 0 || text.starts_with('+') ? 1 : 0));
  if (word == "NAN") return std::numeric_limits<double>::quiet_NaN();
  if (word == "INF" || word == "INFINITY") return sign * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

/// To the precision of a numeric type, whatever its range.
Value round_to(const text::ExactNumber& number, const Type& type) {
  if (type.id == TypeId::Float64) return number.to_double();
  if (is_floating(type.id)) return double{number.to_float()};
  return Decimal{number.rounded(type.scale).to_string()};
}

std::optional<Value> parse_number(std::string_view text, const Type& type) {
  if (const std::optional<text::ExactNumber> number = text::ExactNumber::parse(text)) {
    return round_to(*number, type);
  }
  return parse_non_finite(text);
}

Value parse_as(const Value& text, const Field& field) {
  std::optional<Value> value = try_parse(bytes_value(text), field);
  if (!value) fail<InvalidArgument>("{} is not {}", brief(text), noun_for(field));
  return std::move(*value);
}

/// Parses a string that is compared with the field. Unlike a cast, it keeps the digits and the time
/// of day that the field's type lacks.
Value parse_beside(const Value& text, const Field& field) {
  const TypeId id = value_type(field.type).id;
  if (is_integer(id) || is_decimal(id)) {
    const std::string_view digits = trimmed(bytes_value(text));
    if (const auto number = text::ExactNumber::parse(digits)) return Decimal{number->to_string()};
  } else if (family_of(field.type) == Family::Instant) {
    if (const auto time = text::parse_timestamp(bytes_value(text))) return *time;
  }
  return parse_as(text, field);
}

TypeId type_id_of(const Value& value) {
  constexpr std::array kByAlternative{
      TypeId::Null,       TypeId::Boolean,  TypeId::Int64,  TypeId::UInt64, TypeId::Float64,
      TypeId::Decimal256, TypeId::String,   TypeId::Binary, TypeId::Date32, TypeId::Time64,
      TypeId::Timestamp,  TypeId::Duration, TypeId::List};
  static_assert(kByAlternative.size() == std::variant_size_v<Value::Variant>);
  return kByAlternative[value.variant().index()];
}

Family family_of_id(TypeId id) {
  if (is_floating(id)) return Family::Float;
  if (is_text(id)) return Family::Text;
  if (is_string_like(id) || id == TypeId::FixedBinary) return Family::Binary;
  if (is_nested(id)) return Family::Nested;
  switch (id) {
    case TypeId::Null: return Family::Null;
    case TypeId::Date32:
    case TypeId::Date64:
    case TypeId::Timestamp: return Family::Instant;
    case TypeId::Time32:
    case TypeId::Time64: return Family::Time;
    case TypeId::Duration: return Family::Duration;
    default: return Family::Exact;
  }
}

}  // namespace

Type type_of(const Value& value) { return {.id = type_id_of(value)}; }

bool is_local_time(const Value& value) {
  const auto* timestamp = as<Timestamp>(value);
  return timestamp != nullptr ? timestamp->is_local : as<Date>(value) != nullptr;
}

Value in_zone_of(const Type& type, Value value) {
  const text::TimeZonePtr zone =
      is_local_time(value) ? text::TimeZone::find(type.timezone) : nullptr;
  if (!zone) return value;
  const auto* date = as<Date>(value);
  const Timestamp local = date != nullptr ? Timestamp{date->days * kSecondsPerDay, TimeUnit::Second}
                                          : *as<Timestamp>(value);
  const std::int64_t ticks = ticks_per_second(local.unit);
  const Int128 seconds = floor_divide(local.count, ticks);
  const std::optional<Timestamp> instant =
      text::finest_timestamp(seconds - zone->offset_of_local(seconds),
                             floor_modulo(local.count, ticks) * (kNanosPerSecond / ticks), false);
  if (!instant) fail<InvalidArgument>("{} is out of range for {}", brief(value), to_string(type));
  return *instant;
}

std::optional<Value> try_parse(std::string_view text, const Field& field) {
  const Type& type = value_type(field.type);
  if (type.id == TypeId::Boolean) return parse_boolean(trimmed(text));
  if (type.id == TypeId::Timestamp) return text::parse_timestamp(text);
  switch (family_of(type)) {
    case Family::Exact:
    case Family::Float: return parse_number(trimmed(text), type);
    case Family::Instant: return text::parse_date(text);
    case Family::Time: return text::parse_time(text);
    case Family::Binary:
      // WKB starts with an escaped byte. WKT would be taken for bytes that no geometry has.
      if (is_geometry(field) && !text.starts_with('\\')) return std::nullopt;
      return is_uuid(field) ? parse_uuid(trimmed(text)) : parse_blob(text);
    case Family::Text: return Value(text);
    default: return std::nullopt;
  }
}

std::string_view noun_for(const Field& field) {
  const TypeId id = value_type(field.type).id;
  if (id == TypeId::Boolean) return "a boolean";
  if (id == TypeId::Timestamp) return "a timestamp (YYYY-MM-DD HH:MM:SS)";
  switch (family_of(field.type)) {
    case Family::Instant: return "a date (YYYY-MM-DD)";
    case Family::Time: return "a time (HH:MM:SS)";
    case Family::Duration: return "a duration, such as INTERVAL '5 seconds'";
    case Family::Binary:
      if (is_geometry(field)) return "WKB; compare WKT with st_astext of the geometry";
      return is_uuid(field) ? "a UUID" : "a blob";
    case Family::Text: return "a string";
    case Family::Nested: return "a list";
    default: return "a number";
  }
}

Family family_of(const Type& type) { return family_of_id(value_type(type).id); }

Family family_of(const Value& value) { return family_of_id(type_id_of(value)); }

text::ExactNumber exact_value(const Value& value) {
  if (const auto* number = as<std::int64_t>(value)) return text::ExactNumber::of(*number);
  if (const auto* number = as<std::uint64_t>(value)) {
    return text::ExactNumber::of(Int256::from_unsigned(*number));
  }
  if (const auto* number = as<double>(value)) return text::ExactNumber::of_double(*number);
  if (const auto* truth = as<bool>(value)) return text::ExactNumber::of(*truth ? 1 : 0);
  const std::string& digits = as<Decimal>(value)->digits;
  const std::optional<text::ExactNumber> number = text::ExactNumber::parse(digits);
  if (!number) fail<InvalidArgument>("{} is not a decimal number", brief(digits));
  return *number;
}

double double_value(const Value& value) {
  return as<double>(value) != nullptr ? *as<double>(value) : exact_value(value).to_double();
}

Int256 nanoseconds_of(const Value& value) {
  const auto scaled = [](auto time) {
    return Int256(time.count) * (kNanosPerSecond / ticks_per_second(time.unit));
  };
  if (const auto* timestamp = as<Timestamp>(value)) return scaled(*timestamp);
  if (const auto* duration = as<Duration>(value)) return scaled(*duration);
  if (const auto* time = as<Time>(value)) return time->nanoseconds;
  return Int256(as<Date>(value)->days) * (kSecondsPerDay * kNanosPerSecond);
}

const std::string& bytes_value(const Value& value) {
  return as<Blob>(value) != nullptr ? as<Blob>(value)->bytes : *as<std::string>(value);
}

std::int64_t nanoseconds_per_tick(const Type& type) {
  if (type.id == TypeId::Date32) return kSecondsPerDay * kNanosPerSecond;
  return kNanosPerSecond /
         ticks_per_second(type.id == TypeId::Date64 ? TimeUnit::Milli : type.unit);
}

Value number_literal(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error == std::errc() && end == text.data() + text.size()) return integer;
  const Value exact = Decimal{std::string(text)};
  return text.find_first_of("eE") == std::string_view::npos ? exact : Value(double_value(exact));
}

void refuse_mixed_zones() {
  fail<InvalidArgument>(
      "the files give these timestamps different time zones, so they have no one local time; "
      "name a zone with AT TIME ZONE or in a declared schema, or give a constant an offset such as "
      "Z");
}

Value adapt_literal(const Value& value, const Field& field) {
  const Type& type = value_type(field.type);
  const bool is_string = family_of(value) == Family::Text;
  if (!is_string && !are_comparable(family_of(value), family_of(field.type))) {
    fail<InvalidArgument>("cannot compare \"{}\", which is {}, with {}", field.name,
                          to_string(type), brief(value));
  }
  Value adapted = is_string ? parse_beside(value, field) : value;
  if (is_local_time(adapted) && find_value(field.metadata, format::kMixedZonesKey))
    refuse_mixed_zones();
  return in_zone_of(type, std::move(adapted));
}

Value parse_literal(const Value& text, const Field& field) {
  Value value = parse_as(text, field);
  if (const auto* number = as<Decimal>(value)) value = number_literal(number->digits);
  if (as<double>(value) != nullptr && !is_floating(field.type.id)) {
    fail<InvalidArgument>("{} is out of range for {}", brief(value), to_string(field.type));
  }
  return value;
}

}  // namespace lamella::internal::sql
