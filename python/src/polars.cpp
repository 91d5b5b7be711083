// Rows in the types that Polars can import. It panics at some others, and misreads a few.
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings.h"
#include "lamella/convert.h"
#include "lamella/error.h"
#include "recast.h"

namespace lamella::python {
namespace {

constexpr int kMaxPolarsDigits = 38;
constexpr int kWideIntegerBytes = 16;

/// Polars knows offsets of whole hours alone.
bool is_odd_offset(std::string_view zone) {
  return (zone.starts_with('+') || zone.starts_with('-')) && !zone.ends_with("00");
}

void check_distinct(const std::vector<Field>& fields) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (names.insert(field.name).second) continue;
    throw Unsupported("Polars cannot hold two columns or fields named \"" + field.name + '"');
  }
}

Type polars_type(const Type& given) {
  Type type = given;
  for (Field& child : type.children) child.type = polars_type(child.type);
  if (type.id == TypeId::Dictionary && type != given) return type.children[0].type;
  if (type.id == TypeId::Struct) check_distinct(type.children);
  if (type.precision > kMaxPolarsDigits) {
    throw Unsupported("Polars has no type for " + to_string(type) + "; cast it to text or double");
  }
  if (type.id == TypeId::Decimal256) type.id = TypeId::Decimal128;
  if (is_odd_offset(type.timezone)) type.timezone = "UTC";
  // Polars would multiply seconds itself, and let them overflow.
  const bool counts_ticks = type.id == TypeId::Timestamp || type.id == TypeId::Duration;
  if (counts_ticks && type.unit == TimeUnit::Second) type.unit = TimeUnit::Milli;
  return type;
}

/// Polars' own reader gives plain binary for a geometry that only the "geo" metadata tells of.
void forget_geoparquet_type(Field& field) {
  if (stored_as(field) != "GEOPARQUET") return;
  std::erase_if(field.metadata,
                [](const auto& pair) { return pair.first.starts_with("ARROW:extension:"); });
}

/// Leaves `rows` empty.
BatchReader for_polars(BatchReader& rows) {
  Schema schema = rows.schema();
  check_distinct(schema.fields);
  for (Field& field : schema.fields) {
    try {
      field.type = polars_type(field.type);
      forget_geoparquet_type(field);
    } catch (Error& error) {
      error.set_column(field.name);
      throw;
    }
  }
  if (schema == rows.schema()) return std::move(rows);
  return with_schema(std::move(rows), std::move(schema));
}

/// With `as_own_reader`, a timestamp that has only the legacy annotation loses its zone.
std::optional<Recast> polars_recast(const Field& field, bool as_own_reader) {
  const std::string_view wide = metadata_value(field, "lamella:polars_type");
  if (!wide.empty() && field.type.fixed_size == kWideIntegerBytes &&
      field.type.id == TypeId::FixedBinary) {
    return Recast{wide == "Int128" ? "_pli128" : "_plu128"};
  }
  if (as_own_reader && stored_as(field) == "CONVERTED_TIMESTAMP" && field.type.timezone == "UTC") {
    return without_zone(field.type);
  }
  return std::nullopt;
}

/// Takes the rows of `for_polars`, and leaves `rows` empty.
RecastRows polars_rows(BatchReader& rows, bool as_own_reader) {
  return {std::move(rows), [=](const Field& field) { return polars_recast(field, as_own_reader); }};
}

}  // namespace

void bind_polars(nb::module_& module) {
  module.def("for_polars", for_polars).def("polars_rows", polars_rows);
}

}  // namespace lamella::python
