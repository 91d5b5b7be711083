// The values of flags. Each function throws Misuse if the text is not what it expects.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lamella/options.h"
#include "lamella/row_selection.h"

namespace lamella::cli {

/// Without the spaces at its ends.
std::string_view trimmed(std::string_view text);

/// Digits alone.
std::uint64_t parse_count(std::string_view text, std::uint64_t least = 0,
                          std::uint64_t most = UINT64_MAX);
/// Bytes: "4096", "64KiB", "1.5GB".
std::uint64_t parse_size(std::string_view text);
/// More than zero: "30", "0.5".
double parse_seconds(std::string_view text);
/// Splits at the first equals sign. `form`, such as "KEY=VALUE", is for the error.
std::pair<std::string, std::string> parse_pair(std::string_view text, const char* form);
/// Names and SQL types: "day=date,fare=decimal(9,2)".
std::vector<Field> parse_fields(std::string_view text);
/// Splits at the commas that are not within double quotes, and trims spaces.
std::vector<std::string> parse_list(std::string_view text);
/// Ascending rows and ranges that leave out their ends: "10:20,35".
RowSelection parse_rows(std::string_view text);
/// A number if it has a point or an exponent, since as a string it would be rounded to fit an
/// integer column. Otherwise a string, less any single quotes around it. Never throws Misuse.
Value parse_param(std::string_view text);
/// The position of `text` among `names`.
std::size_t parse_choice(std::string_view text, std::span<const std::string_view> names);
/// "statistics,bloom" or "none".
std::vector<Pruning> parse_pruning(std::string_view text);

/// "a, b or c".
std::string list_choices(std::span<const std::string_view> names);

}  // namespace lamella::cli
