// Cutting a sub-batch that is too large for one page.
#pragma once

#include <cstddef>

#include "write/shredder.h"

namespace lamella::internal::write {

/// Hands out a sub-batch in parts of whole rows. It borrows the leaf and the rows.
class SubBatchSplitter {
 public:
  SubBatchSplitter(const Leaf& leaf, const SubBatch& rows)
      : leaf_(leaf), rows_(rows), part_(rows.values.width()) {}

  /// Returns about the bytes that the rows take in a page of plain values.
  static std::size_t plain_bytes(const SubBatch& rows);

  bool has_more() const { return done_.entry < rows_.entry_count; }
  /// Returns the next rows, up to the one that brings their `plain_bytes` to `bytes`. The result is
  /// valid until the next call.
  const SubBatch& next(std::size_t bytes);

 private:
  /// The start of a row, or the end of the last.
  struct Position {
    std::size_t row = 0;
    std::size_t entry = 0;
    std::size_t value = 0;
  };

  Position next_row(Position from) const;
  std::size_t bytes_before(Position position) const;
  void copy_values(std::size_t first, std::size_t count);

  const Leaf& leaf_;
  const SubBatch& rows_;
  Position done_;
  SubBatch part_;
};

}  // namespace lamella::internal::write
