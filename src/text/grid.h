// Laying out text for people: aligned columns, and quantities.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

enum class Align : std::uint8_t { Left, Right };

/// The spaces between neighbouring columns.
inline constexpr std::size_t kColumnGap = 2;

/// Appends a line of printable cells, each padded to its width, with no padding at its end.
void append_line(std::span<const std::string> cells, std::span<const std::size_t> widths,
                 std::span<const Align> aligns, std::string& out);

/// A small table, held whole, whose columns are as wide as their widest cells.
class Grid {
 public:
  explicit Grid(std::vector<Align> aligns) : aligns_(std::move(aligns)), widths_(aligns_.size()) {}

  /// Takes at most a cell per column, and makes each printable.
  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::vector<Align> aligns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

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

}  // namespace lamella
