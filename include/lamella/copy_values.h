// Copying columns into memory that the caller owns, such as a matrix.
#pragma once

#include <cstdint>
#include <span>

#include "lamella/batch.h"

#pragma GCC visibility push(default)
namespace lamella {

/// A column of numbers, dates or times of up to 8 bytes, and where its values go.
struct ValueCopy {
  Array column;
  /// Room for all of the column's slots. It need not be aligned.
  void* to = nullptr;
  /// The bits that stand for a null, of which a narrower type takes the low ones.
  std::uint64_t null_bits = 0;
};

/// Makes the copies on the threads of the scan behind `rows`, which may still be running, or on the
/// caller's if there is no such scan. Throws InvalidArgument for a column of another type.
void copy_values(std::span<const ValueCopy> copies, const BatchReader& rows);

}  // namespace lamella
#pragma GCC visibility pop
