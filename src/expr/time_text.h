// Dates and times as ISO 8601 text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lamella/expression.h"

namespace lamella {

/// A date, then perhaps " " or "T" and a time, then perhaps "Z", "UTC" or an offset, which is
/// applied. Nanoseconds are kept in the years that a Timestamp can hold them.
std::optional<Timestamp> parse_timestamp(std::string_view text);
/// The same text, of which only the date counts.
std::optional<Date> parse_date(std::string_view text);
/// Hours and minutes, then perhaps seconds and their fraction.
std::optional<Time> parse_time(std::string_view text);

std::string time_text(Timestamp timestamp);
std::string time_text(Date date);
std::string time_text(Time time);

}  // namespace lamella
