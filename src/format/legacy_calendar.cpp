#include "format/legacy_calendar.h"

#include "arrow/type_traits.h"
#include "base/calendar.h"
#include "format/writer_version.h"

namespace lamella {
namespace {

bool says_legacy(const Metadata& key_values, bool is_int96) {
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

}  // namespace

LegacyLeaves::LegacyLeaves(const Metadata& key_values)
    : has_int96_(says_legacy(key_values, true)), has_others_(says_legacy(key_values, false)) {}

bool LegacyLeaves::contains(const SchemaElement& leaf) const {
  if (leaf.type == PhysicalType::Int96) return has_int96_;
  return has_others_ &&
         (leaf.logical.kind == LogicalKind::Date || leaf.logical.kind == LogicalKind::Timestamp);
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
