// Spark 2, and later versions in legacy mode, count early days in the Julian calendar.
#pragma once

#include <cstdint>

#include "format/schema_element.h"

namespace lamella {

/// Which leaves' dates or timestamps a footer's key-values say are such.
class LegacyLeaves {
 public:
  explicit LegacyLeaves(const Metadata& key_values);

  bool contains(const SchemaElement& leaf) const;

 private:
  bool has_int96_;
  bool has_others_;
};

/// 1582-10-15, the first day on which the calendars agree.
inline constexpr std::int64_t kFirstGregorianDay = -141427;
/// 1900-01-01. Before it, legacy timestamps also follow other time zone offsets.
inline constexpr std::int64_t kFirstModernZoneDay = -25567;

/// The day that has, in the Gregorian calendar, the date that `day` has in the hybrid one.
std::int64_t rebase_julian_day(std::int64_t day);

}  // namespace lamella
