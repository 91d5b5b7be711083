#include "format/value_converter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/fail.h"
#include "base/int128.h"
#include "kernels/reshape.h"

namespace lamella::internal::format {
namespace {

std::size_t stored_width_of(const SchemaElement& leaf) {
  switch (*leaf.type) {
    case PhysicalType::Boolean: return 1;
    case PhysicalType::Int32:
    case PhysicalType::Float: return 4;
    case PhysicalType::Int64:
    case PhysicalType::Double: return 8;
    case PhysicalType::Int96: return 12;
    case PhysicalType::ByteArray: return sizeof(StringView);
    case PhysicalType::FixedLenByteArray: break;
  }
  return leaf.type_length;
}

/// Keeps the low bytes or extends the sign.
template <class From, std::size_t kWidth>
void resize_integers(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  std::size_t i = 0;
  if constexpr (sizeof(From) == 8 && kWidth == 16) {
    // Most decimals come this way, and a vector writes each with one store.
    using Pair [[gnu::vector_size(16)]] = std::int64_t;
#pragma GCC unroll 2
    for (; i + 2 <= count; i += 2, out += 2 * kWidth) {
      const auto values = load<Pair>(in + (i * sizeof(From)));
      const Pair signs = values >> 63;
      store(out, __builtin_shufflevector(values, signs, 0, 2));
      store(out + kWidth, __builtin_shufflevector(values, signs, 1, 3));
    }
  }
  for (; i < count; ++i, out += kWidth) {
    const std::int64_t value = load<From>(in + (i * sizeof(From)));
    std::memcpy(out, &value, std::min(kWidth, sizeof(value)));
    for (std::size_t high = 8; high < kWidth; high += 8) store(out + high, value >> 63);
  }
}

template <class From>
void resize_integers(const std::uint8_t* in, std::size_t count, std::size_t width,
                     std::uint8_t* out) {
  switch (width) {
    case 1: return resize_integers<From, 1>(in, count, out);
    case 2: return resize_integers<From, 2>(in, count, out);
    case 4: return resize_integers<From, 4>(in, count, out);
    case 8: return resize_integers<From, 8>(in, count, out);
    case 16: return resize_integers<From, 16>(in, count, out);
    default: return resize_integers<From, 32>(in, count, out);
  }
}

/// INT96 is the nanoseconds of the day, then the Julian day number.
template <std::int64_t kTicksPerSecond>
void convert_int96(const std::uint8_t* in, std::size_t count, bool keeps_digits,
                   std::uint8_t* out) {
  for (std::size_t i = 0; i < count; ++i, in += 12) {
    auto nanoseconds = Int128{load<std::int64_t>(in)};
    auto day = Int128{load<std::int32_t>(in + 8)} - kJulianDayOf1970;
    // Spark's count of microseconds since Julian day 0 wraps for the latest timestamps. It leaves
    // a day too early for any 64-bit count since 1970, so this cannot mistake a real one.
    constexpr std::int64_t kEarliestDay = INT64_MIN / (kSecondsPerDay * 1'000'000);
    if (day < kEarliestDay && day + kJulianDayOf1970 >= kEarliestDay) {
      nanoseconds += (Int128{1} << 64) * 1000;
    }
    constexpr std::int64_t kDivisor = 1'000'000'000 / kTicksPerSecond;
    const auto small = static_cast<std::int64_t>(nanoseconds);
    const Int128 of_day =
        small == nanoseconds ? floor_divide(small, kDivisor) : nanoseconds / kDivisor;
    if (keeps_digits && of_day * kDivisor != nanoseconds) {
      fail<Unsupported>(
          "an INT96 timestamp has finer digits than the column's unit; set int96_unit to \"ns\" to "
          "keep them, or to a coarser unit to drop them");
    }
    const Int128 ticks = (day * kSecondsPerDay * kTicksPerSecond) + of_day;
    if (ticks < INT64_MIN || ticks > INT64_MAX) {
      fail<Unsupported>("an INT96 timestamp does not fit 64 bits; choose a coarser int96_unit");
    }
    store(out + (i * 8), static_cast<std::int64_t>(ticks));
  }
}

/// `value`, a little-endian integer, in `width` bytes.
std::string resized(std::string_view value, std::size_t width, bool is_signed) {
  std::string result(value);
  result.resize(width, is_signed && (value.back() & 0x80) != 0 ? '\xff' : '\0');
  return result;
}

}  // namespace

ValueConverter::ValueConverter(const SchemaElement& leaf, const Type& type, Rebasing rebasing)
    : physical_(*leaf.type),
      type_(value_type(type).id),
      unit_(type.unit),
      rebasing_(type_ == TypeId::Date32 || type_ == TypeId::Timestamp ? std::move(rebasing)
                                                                      : Rebasing()),
      stored_width_(stored_width_of(leaf)),
      width_(type_ == TypeId::Null ? stored_width_ : working_width(type)) {
  if (physical_ == PhysicalType::Int32 || physical_ == PhysicalType::Int64) {
    if (width_ != stored_width_) method_ = Method::Resize;
  } else if (is_decimal(type_)) {
    method_ = Method::BigEndian;
  } else if (type_ == TypeId::Timestamp) {
    method_ = Method::Int96;
  }
}

bool ValueConverter::widen_to(const Type& type, const Type& wider) {
  const std::optional<Widening> widening = Widening::or_exact_cast(type, wider);
  if (widening && !widening->is_identity()) widening_ = widening;
  wider_width_ = working_width(wider);
  return widening.has_value();
}

void ValueConverter::convert(const ValueSpan& stored, std::uint8_t* out) const {
  MutableBuffer narrow;
  std::uint8_t* own = widening_ ? narrow.extend(stored.count * width_) : out;
  convert_layout(stored, own);
  rebase(own, stored.count);
  if (widening_) widening_->apply(own, stored.count, out);
}

void ValueConverter::convert_layout(const ValueSpan& stored, std::uint8_t* out) const {
  const auto* in = static_cast<const std::uint8_t*>(stored.data);
  const std::size_t count = stored.count;
  if (count == 0) return;
  const bool keeps_digits = own_unit_.has_value();
  switch (method_) {
    case Method::Copy: std::memcpy(out, in, count * width_); return;
    case Method::Resize:
      return stored_width_ == 4 ? resize_integers<std::int32_t>(in, count, width_, out)
                                : resize_integers<std::int64_t>(in, count, width_, out);
    case Method::Int96:
      switch (unit_) {
        case TimeUnit::Second: return convert_int96<1>(in, count, keeps_digits, out);
        case TimeUnit::Milli: return convert_int96<1'000>(in, count, keeps_digits, out);
        case TimeUnit::Micro: return convert_int96<1'000'000>(in, count, keeps_digits, out);
        case TimeUnit::Nano: return convert_int96<1'000'000'000>(in, count, keeps_digits, out);
      }
      return;
    case Method::BigEndian: break;
  }
  if (physical_ == PhysicalType::FixedLenByteArray && stored_width_ <= width_) {
    return kernels::widen_big_endian(in, stored_width_, count, width_, out);
  }
  for (std::size_t i = 0; i < count; ++i) {
    widen_big_endian(
        physical_ == PhysicalType::ByteArray
            ? bytes_of(static_cast<const StringView*>(stored.data)[i].text(stored.heaps))
            : Bytes(in + (i * stored_width_), stored_width_),
        out + (i * width_));
  }
}

void ValueConverter::widen_big_endian(Bytes value, std::uint8_t* out) const {
  if (value.empty()) fail<CorruptData>("a decimal has no bytes");
  const std::uint8_t sign = value[0] >= 0x80 ? 0xff : 0;
  while (value.size() > width_ && value[0] == sign && ((value[1] ^ sign) & 0x80) == 0) {
    value = value.subspan(1);
  }
  if (value.size() > width_) fail<CorruptData>("a decimal is too large for its precision");
  std::fill(std::reverse_copy(value.begin(), value.end(), out), out + width_, sign);
}

std::int64_t ValueConverter::ticks_per_day() const {
  return type_ == TypeId::Date32 ? 1 : kSecondsPerDay * ticks_per_second(unit_);
}

void ValueConverter::rebase(std::uint8_t* values, std::size_t count) const {
  if (rebasing_.is_identity()) return;
  const bool is_date = type_ == TypeId::Date32;
  const std::int64_t per_day = ticks_per_day();
  const std::int64_t first_unchanged = rebasing_.first_unchanged(per_day);
  for (std::uint8_t* at = values; at != values + (count * width_); at += width_) {
    std::int64_t value = is_date ? load<std::int32_t>(at) : load<std::int64_t>(at);
    if (value >= first_unchanged) continue;
    value = rebasing_.apply(value, per_day);
    std::memcpy(at, &value, width_);
  }
}

bool ValueConverter::convert_bound(Bytes bound, std::uint8_t* out) const {
  if (!widening_) return convert_own_bound(bound, out);
  std::array<std::uint8_t, sizeof(Int256)> own{};
  if (!convert_own_bound(bound, own.data())) return false;
  try {
    widening_->apply(own.data(), 1, out);
  } catch (const Error&) {
    return false;
  }
  return true;
}

bool ValueConverter::convert_own_bound(Bytes bound, std::uint8_t* out) const {
  if (physical_ != PhysicalType::ByteArray && bound.size() != stored_width_) return false;
  try {
    if (method_ == Method::BigEndian) {
      widen_big_endian(bound, out);
    } else {
      convert_layout({bound.data(), 1}, out);
    }
    // Rebasing can reorder early timestamps, since it merges days.
    if (type_ == TypeId::Timestamp && !rebasing_.is_identity() &&
        load<std::int64_t>(out) < rebasing_.first_unchanged(ticks_per_day())) {
      return false;
    }
    rebase(out, 1);
  } catch (const Error&) {
    return false;
  }
  if (type_ == TypeId::Boolean) return *out <= 1;
  return method_ != Method::Resize || resized(as_text({out, width_}), stored_width_,
                                              !is_unsigned_integer(type_)) == as_text(bound);
}

std::vector<std::string> ValueConverter::stored_forms(std::string_view value) const {
  if (!rebasing_.is_identity() || physical_ == PhysicalType::Boolean || widening_) {
    return {};
  }
  switch (method_) {
    case Method::Copy: return {std::string(value)};
    case Method::Resize:
      // parquet-java extends the sign of unsigned values too.
      if (is_unsigned_integer(type_) && (value.back() & 0x80) != 0) {
        return {resized(value, stored_width_, false), resized(value, stored_width_, true)};
      }
      return {resized(value, stored_width_, true)};
    case Method::BigEndian:
      if (physical_ == PhysicalType::FixedLenByteArray) {
        std::string stored = resized(value, stored_width_, true);
        std::ranges::reverse(stored);
        return {stored};
      }
      break;
    case Method::Int96: break;
  }
  return {};
}

}  // namespace lamella::internal::format
