// Rows in the types that DuckDB's own Parquet reader gives them, where it would make others of
// their Arrow types or refuse those.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings.h"
#include "lamella/convert.h"
#include "recast.h"

namespace lamella::python {
namespace {

constexpr int kMaxDuckdbDigits = 38;
constexpr const char* kExtensionNameKey = "ARROW:extension:name";

/// Returns the values that `convert` makes from those of type From. It also meets the slots of
/// nulls, which hold anything.
template <class From, class Convert>
Recast::Values converted(Convert convert) {
  return [convert](const ArrowArray& array) {
    using To = decltype(convert(From()));
    const auto end = static_cast<std::size_t>(array.offset + array.length);
    const auto* values = static_cast<const std::byte*>(array.buffers[1]);
    // The spare slot gives an empty array a buffer.
    std::vector<std::byte> out((end + 1) * sizeof(To));
    for (auto i = static_cast<std::size_t>(array.offset); i < end; ++i) {
      From value;
      std::memcpy(&value, values + (i * sizeof(From)), sizeof(From));
      const To result = convert(value);
      std::memcpy(&out[i * sizeof(To)], &result, sizeof(To));
    }
    return out;
  };
}

struct ParquetInterval {
  std::uint32_t months, days, milliseconds;
};

struct ArrowInterval {
  std::uint32_t months, days;
  std::int64_t nanoseconds;
};

ArrowInterval arrow_interval(ParquetInterval stored) {
  return {stored.months, stored.days, std::int64_t{stored.milliseconds} * 1'000'000};
}

/// DuckDB keeps a time's microseconds above 24 bits for its zone, which hold this for UTC.
std::uint64_t time_in_utc(std::uint64_t microseconds) {
  constexpr std::uint64_t kZoneBits = 24;
  constexpr std::uint64_t kUtc = (16 * 60 * 60) - 1;
  return (microseconds << kZoneBits) | kUtc;
}

Recast::Values times_in_utc(const Type& time) {
  if (time.id == TypeId::Time32) {
    const std::uint64_t factor = time.unit == TimeUnit::Second ? 1'000'000 : 1000;
    return converted<std::uint32_t>([=](std::uint32_t at) { return time_in_utc(at * factor); });
  }
  const std::uint64_t divisor = time.unit == TimeUnit::Nano ? 1000 : 1;
  return converted<std::uint64_t>([=](std::uint64_t at) { return time_in_utc(at / divisor); });
}

Recast::Values decimals_as_doubles(int scale) {
  using Words = std::array<std::uint64_t, 4>;
  return converted<Words>([divisor = std::pow(10.0L, scale)](const Words& words) {
    // The words of a negative number are those of its magnitude less one, inverted.
    const bool is_negative = static_cast<std::int64_t>(words.back()) < 0;
    long double magnitude = 0;
    for (const std::uint64_t word : words | std::views::reverse) {
      magnitude = std::ldexp(magnitude, 64) + static_cast<long double>(is_negative ? ~word : word);
    }
    return static_cast<double>((is_negative ? -(magnitude + 1) : magnitude) / divisor);
  });
}

Recast::Values list_offsets(std::int64_t list_size) {
  return [list_size](const ArrowArray& lists) {
    std::vector<std::byte> out((lists.offset + lists.length + 1) * sizeof(std::int64_t));
    std::int64_t offset = 0;
    for (std::size_t at = 0; at < out.size(); at += sizeof(offset), offset += list_size) {
      std::memcpy(&out[at], &offset, sizeof(offset));
    }
    return out;
  };
}

bool is_time_in_utc(const Field& field) {
  return (field.type.id == TypeId::Time32 || field.type.id == TypeId::Time64) &&
         stored_as(field) == "TIME_UTC";
}

/// With `ignores_hints`, a type that only a file's Arrow schema tells is given as it is stored.
std::optional<Recast> duckdb_recast(const Field& field, bool ignores_hints) {
  const Type& type = field.type;
  if (is_time_in_utc(field)) return Recast{"w:8", times_in_utc(type)};
  switch (type.id) {
    case TypeId::FixedBinary:
      if (stored_as(field) != "INTERVAL" || type.fixed_size != sizeof(ParquetInterval)) break;
      return Recast{"tin", converted<ParquetInterval>(arrow_interval)};
    case TypeId::Decimal256: return Recast{"g", decimals_as_doubles(type.scale)};
    case TypeId::Timestamp:
      if (stored_as(field) != "CONVERTED_TIMESTAMP" && !stored_as(field).starts_with("INT96"))
        break;
      return without_zone(type);
    case TypeId::Duration:
      if (ignores_hints) return Recast{"l"};
      break;
    case TypeId::FixedList:
      if (ignores_hints) return Recast{"+L", list_offsets(type.fixed_size)};
      break;
    default: break;
  }
  return std::nullopt;
}

/// DuckDB refuses curved edges from Arrow, and its own reader gives a geography as a GEOMETRY.
void straighten_edges(Field& geography) {
  constexpr std::string_view kEdges = R"("edges")";
  for (auto& [key, json] : geography.metadata) {
    const std::size_t name = json.rfind(kEdges);
    if (key != "ARROW:extension:metadata" || name == std::string::npos) continue;
    const std::size_t start = json.find_first_not_of(": \t\r\n", name + kEdges.size());
    if (start == std::string::npos || json[start] != '"') continue;
    json.replace(start + 1, json.find('"', start + 1) - start - 1, "planar");
  }
}

/// Makes the changes for which lamella has types of its own.
Field duckdb_field(Field field, bool ignores_hints) {
  Type& type = field.type;
  if (type.id == TypeId::Dictionary) {
    Field values = field;
    values.type = type.children[0].type;
    Field changed = duckdb_field(values, ignores_hints);
    return changed != values || duckdb_recast(changed, ignores_hints) ? changed : field;
  }
  for (Field& child : type.children) child = duckdb_field(std::move(child), ignores_hints);
  if (type.id == TypeId::Float16) type.id = TypeId::Float32;
  if (type.id == TypeId::Decimal256 && type.precision <= kMaxDuckdbDigits) {
    type.id = TypeId::Decimal128;
  }
  // DuckDB would round the text that a TIMESTAMP_MS is compared with, and so keep other rows.
  if (type.id == TypeId::Timestamp && type.unit < TimeUnit::Micro &&
      (type.timezone.empty() || duckdb_recast(field, ignores_hints))) {
    type.unit = TimeUnit::Micro;
  }
  if (is_time_in_utc(field)) {
    field.metadata = {
        {"lamella:stored_as", "TIME_UTC"},
        {kExtensionNameKey, "arrow.opaque"},
        {"ARROW:extension:metadata", R"({"type_name":"time_tz","vendor_name":"DuckDB"})"}};
  }
  if (metadata_value(field, kExtensionNameKey) == "geoarrow.wkb") straighten_edges(field);
  if (ignores_hints && metadata_value(field, kExtensionNameKey) == "arrow.bool8") {
    field.metadata.clear();
  }
  return field;
}

/// Leaves `rows` empty.
RecastRows duckdb_rows(BatchReader& rows, bool ignores_hints) {
  Schema schema = rows.schema();
  for (Field& field : schema.fields) field = duckdb_field(std::move(field), ignores_hints);
  const bool is_same = schema == rows.schema();
  return {is_same ? std::move(rows) : with_schema(std::move(rows), std::move(schema)),
          [=](const Field& field) { return duckdb_recast(field, ignores_hints); }};
}

}  // namespace

void bind_duckdb(nb::module_& module) { module.def("duckdb_rows", duckdb_rows); }

}  // namespace lamella::python
