// Asking for the cache lines of scattered rows before they are copied.
#pragma once

#include <cstdint>
#include <span>

#include "arrow/combine.h"

namespace lamella::internal::loader {

/// Neighbouring rows of one of several arrays.
struct RowRun {
  RowRef first;
  std::uint32_t count;
};

/// Starts to load the runs' values into the CPU's cache. A copy in random order would wait for a
/// few lines at a time, whereas this asks for dozens at once.
void prefetch_rows(std::span<const Array> arrays, std::span<const RowRun> runs);

}  // namespace lamella::internal::loader
