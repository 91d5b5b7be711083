// The rows of a file that its table has not deleted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lamella/row_selection.h"

namespace lamella::internal::scan {

/// A table numbers only its live rows, while pages go by a row's position in its file. LiveRows
/// converts between the two. It is immutable.
class LiveRows {
 public:
  /// `positions` covers all of the file's rows.
  explicit LiveRows(RowSelection positions);

  const RowSelection& positions() const { return positions_; }
  /// Returns the number of live rows before a position, which may be the end of the file.
  std::uint64_t count_before(std::uint64_t position) const;
  /// Replaces each of some ascending numbers of live rows, counted from 0, by that row's position.
  void to_positions(std::span<std::uint64_t> rows) const;

 private:
  RowSelection positions_;
  /// The number of live rows before each block of positions.
  std::vector<std::uint64_t> counts_;
};

}  // namespace lamella::internal::scan
