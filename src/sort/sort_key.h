// What rows are ordered by.
#pragma once

#include <cstddef>
#include <span>

#include "lamella/type.h"

namespace lamella {

/// Dictionaries order by value and strings by bytes. NaN is the greatest float, and -0 equals 0.
struct SortKey {
  std::size_t column = 0;
  bool descending = false;
  /// Whichever the direction.
  bool nulls_first = false;
};

/// Throws Unsupported, naming the column, for a key of a nested type.
void check_sort_keys(const Schema& schema, std::span<const SortKey> keys);

}  // namespace lamella
