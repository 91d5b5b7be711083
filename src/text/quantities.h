// Counts, sizes, times and shares, spelled for people.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lamella {

/// "1,234,567".
std::string count_text(std::uint64_t count);
/// "1 row", "1,234 rows".
std::string count_text(std::uint64_t count, std::string_view noun);
/// "512 B", "1.50 MiB".
std::string bytes_text(std::uint64_t bytes);
/// "0.25 ms", "1.20 s".
std::string seconds_text(double seconds);
/// "12.5%". Only nothing is "0%" and only everything "100%"; a share of nothing is "-".
std::string share_text(std::uint64_t part, std::uint64_t whole);
/// "2.50x", or "-" if the divisor is nothing.
std::string ratio_text(double dividend, double divisor);
/// A bar of `width` blocks if `part` is the whole. Only nothing has no bar.
std::string bar_text(std::uint64_t part, std::uint64_t whole, std::size_t width);

}  // namespace lamella
