// Finding the order of rows that are in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "arrow/combine.h"
#include "base/buffer.h"
#include "sort/sort_key.h"

namespace lamella {

/// A stable sort by the highest digit first. It keeps its memory from one call to the next.
class RadixSort {
 public:
  /// The memory that it takes for each row.
  static constexpr std::size_t kBytesPerRow = 32;

  /// `interrupted`, which may be empty, is polled by the thread that calls `order`.
  explicit RadixSort(unsigned threads = 1, std::function<bool()> interrupted = {})
      : threads_(threads), interrupted_(std::move(interrupted)) {}

  /// The first `wanted` rows in order, valid until the next call. There is at least one key.
  std::span<const RowRef> order(std::span<const Batch> batches, std::span<const SortKey> keys,
                                std::size_t wanted = SIZE_MAX);

 private:
  unsigned threads_;
  std::function<bool()> interrupted_;
  MutableBuffer entries_;
  MutableBuffer scratch_;
};

}  // namespace lamella
