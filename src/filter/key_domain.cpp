#include "filter/key_domain.h"

#include <bit>
#include <cmath>
#include <utility>

#include "arrow/value_span.h"
#include "base/bytes.h"
#include "base/float16.h"
#include "sql/literal.h"

namespace lamella::internal::filter {
namespace {

std::uint64_t float_bits(std::int64_t key, std::size_t width) {
  return key < 0 ? (std::uint64_t{1} << ((width * 8) - 1)) | static_cast<std::uint64_t>(-key) : key;
}

std::int64_t nearest_float_key(double value, std::size_t width) {
  if (width == 8) return float_key(std::bit_cast<std::uint64_t>(value));
  const auto single = static_cast<float>(value);
  return width == 4 ? float_key(std::bit_cast<std::uint32_t>(single))
                    : float_key(float_to_half(single));
}

text::Floor floor_among_floats(const Value& literal, std::size_t width) {
  const double value = sql::double_value(literal);
  const std::int64_t key = nearest_float_key(value, width);
  const double nearest = float_of_key(key, width);
  return {.value = nearest > value ? key - 1 : key,
          .is_exact = nearest == value || std::isnan(value)};
}

text::Floor floor_among_keys(const Value& literal, const Type& type, const NumberDomain& domain) {
  if (domain.is_float) return floor_among_floats(literal, domain.width);
  if (sql::is_temporal(sql::family_of(type))) {
    const Int256 nanoseconds = sql::nanoseconds_of(literal);
    const auto [ticks, rest] = nanoseconds.divide(sql::nanoseconds_per_tick(type));
    return {.value = nanoseconds.is_negative() && rest != 0 ? ticks - 1 : ticks,
            .is_exact = rest == 0};
  }
  if (sql::family_of(literal) == sql::Family::Float && !std::isfinite(sql::double_value(literal))) {
    const Int256 beyond = Int256::power_of_ten(text::kMaxDecimalDigits) * 2;
    return {.value = sql::double_value(literal) < 0 ? -beyond : beyond, .is_exact = false};
  }
  const auto* integer = std::get_if<std::int64_t>(&literal.variant());
  if (integer != nullptr && type.scale == 0) return {.value = *integer};
  const auto* natural = std::get_if<std::uint64_t>(&literal.variant());
  if (natural != nullptr && type.scale == 0) return {.value = Int256::from_unsigned(*natural)};
  return sql::exact_value(literal).floor(type.scale);
}

/// The keys that are not below a literal, and those above it.
struct Tails {
  KeySet from;
  KeySet above;
};

KeySet strings_from(std::string low) {
  return low.empty() ? KeySet::all() : KeySet::from(std::move(low));
}

Tails tails_of(const Type& type, const Value& literal) {
  if (sql::is_bytes(sql::family_of(type))) {
    return {strings_from(sql::bytes_value(literal)),
            strings_from(sql::bytes_value(literal) + '\0')};
  }
  const NumberDomain domain(type);
  const auto numbers_from = [&](const Int256& low) {
    if (low > domain.max) return KeySet();
    return low <= domain.min ? KeySet::all() : KeySet::from(low);
  };
  const text::Floor floor = floor_among_keys(literal, type, domain);
  return {numbers_from(floor.value + (floor.is_exact ? 0 : 1)), numbers_from(floor.value + 1)};
}

}  // namespace

NumberDomain::NumberDomain(const Type& type)
    : width(working_width(type)), is_float(sql::family_of(type) == sql::Family::Float) {
  const TypeId id = value_type(type).id;
  if (is_float) {
    max = nearest_float_key(NAN, width);
    min = nearest_float_key(-INFINITY, width);
  } else if (id == TypeId::Boolean) {
    max = 1;
  } else if (is_unsigned_integer(id)) {
    max = Int256::max(width) - Int256::min(width);
  } else {
    min = Int256::min(width);
    max = Int256::max(width);
  }
}

Int256 NumberDomain::key_of(const void* value) const {
  if (is_float) return float_key(value, width);
  if (min.is_negative()) return Int256::load(value, width);
  std::uint64_t bits = 0;
  std::memcpy(&bits, value, width);
  return Int256::from_unsigned(bits);
}

std::vector<std::string> NumberDomain::values_of(const Int256& key) const {
  const Int256 stored =
      is_float ? Int256::from_unsigned(float_bits(static_cast<std::int64_t>(key.low_word()), width))
               : key;
  std::vector<std::string> values{std::string(reinterpret_cast<const char*>(&stored), width)};
  if (is_float && key == 0) values.push_back(std::string(width - 1, '\0') + '\x80');
  return values;
}

double float_of_key(std::int64_t key, std::size_t width) {
  const std::uint64_t bits = float_bits(key, width);
  return load_float(&bits, width);
}

KeySet keys_comparing(const Type& type, sql::Comparison comparison, const Value& literal) {
  Tails tails = tails_of(value_type(type), literal);
  switch (comparison) {
    case sql::Comparison::Equal: return tails.from.before(tails.above);
    case sql::Comparison::NotEqual: return ~tails.from.before(tails.above);
    case sql::Comparison::Less: return ~tails.from;
    case sql::Comparison::LessEqual: return ~tails.above;
    case sql::Comparison::Greater: return std::move(tails.above);
    case sql::Comparison::GreaterEqual: break;
  }
  return std::move(tails.from);
}

KeySet keys_among(const Type& type, std::size_t count,
                  const std::function<const Value&(std::size_t)>& literal) {
  if (sql::is_bytes(sql::family_of(type)) || working_width(type) > sizeof(std::uint64_t)) {
    std::vector<KeySet> sets;
    sets.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      sets.push_back(keys_comparing(type, sql::Comparison::Equal, literal(i)));
    }
    return KeySet::union_of(std::move(sets));
  }
  const Type& values = value_type(type);
  const NumberDomain domain(values);
  std::vector<std::uint64_t> ranks;
  ranks.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const text::Floor key = floor_among_keys(literal(i), values, domain);
    if (!key.is_exact || key.value < domain.min || key.value > domain.max) continue;
    ranks.push_back(key.value.low_word() - domain.min.low_word());
  }
  return KeySet::of_ranks(std::move(ranks), domain.min, domain.last_rank());
}

KeySet keys_with_prefix(std::string_view prefix) {
  std::string end(prefix);
  if (!raise_prefix(end)) return strings_from(std::string(prefix));
  return strings_from(std::string(prefix)).before(KeySet::from(std::move(end)));
}

}  // namespace lamella::internal::filter
