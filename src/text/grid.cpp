#include "text/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "lamella/text.h"
#include "text/unicode.h"

namespace lamella {
namespace {

/// About three significant digits.
std::string rounded(double value) {
  int decimals = 0;
  if (value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}", value, decimals);
}

}  // namespace

void append_line(std::span<const std::string> cells, std::span<const std::size_t> widths,
                 std::span<const Align> aligns, std::string& out) {
  std::size_t spaces = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::size_t padding = widths[i] - std::min(widths[i], display_width(cells[i]));
    if (aligns[i] == Align::Right) spaces += padding;
    if (!cells[i].empty()) out.append(std::exchange(spaces, 0), ' ') += cells[i];
    spaces += kColumnGap + (aligns[i] == Align::Left ? padding : 0);
  }
  out += '\n';
}

void Grid::add(std::vector<std::string> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], display_width(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::string Grid::text() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) append_line(row, widths_, aligns_, text);
  return text;
}

std::string count_text(std::uint64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string bytes_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const auto power = static_cast<int>(std::bit_width(bytes) - 1) / 10;
  const double size = std::ldexp(static_cast<double>(bytes), -10 * power);
  return fmt::format("{} {}", rounded(size), kUnits[power - 1]);
}

std::string seconds_text(double seconds) {
  return seconds < 1 ? rounded(seconds * 1000) + " ms" : rounded(seconds) + " s";
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "-";
  if (part == 0) return "0%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 0.01) return "<0.01%";
  if (percent > 99.9 && part < whole) return ">99.9%";
  return rounded(percent) + "%";
}

}  // namespace lamella
