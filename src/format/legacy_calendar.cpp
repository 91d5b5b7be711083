#include "format/legacy_calendar.h"

#include "arrow/type_traits.h"
#include "base/calendar.h"
#include "format/writer_version.h"

namespace lamella {

bool has_legacy_calendar(const SchemaElement& leaf, const Metadata& key_values) {
  const bool is_int96 = leaf.type == PhysicalType::Int96;
  const LogicalKind kind = leaf.logical.kind;
  if (!is_int96 && kind != LogicalKind::Date && kind != LogicalKind::Timestamp) return false;
  if (find_value(key_values,
                 is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime")) {
    return true;
  }
  if (const auto version = find_value(key_values, "org.apache.spark.version")) {
    return parse_version(*version) < Version{3, is_int96 ? 1 : 0, 0};
  }
  // Spark began to record its version in 2.4.6.
  return find_value(key_values, "org.apache.spark.sql.parquet.row.metadata").has_value();
}

std::int64_t rebase_julian_day(std::int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  // Count years from 1 March, so that leap days come last. The Gregorian calendar drops three of
  // them in 400 years, and the two calendars agree in the third century.
  constexpr std::int64_t kJulianMarchOfYearZero = -719470;
  const std::int64_t year = floor_divide((4 * (day - kJulianMarchOfYearZero)) + 3, 1461);
  return day + 2 - floor_divide(year, 100) + floor_divide(year, 400);
}

}  // namespace lamella
