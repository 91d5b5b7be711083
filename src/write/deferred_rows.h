// Rows that are put aside, to be written in another order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "arrow/combine.h"
#include "sort/sorter.h"
#include "write/sort_by.h"
#include "write/write_job.h"

namespace lamella::internal::write {

/// Orders rows by their group's number, then by the terms, then as they came. What does not fit
/// half of the job's memory waits in temporary files.
class DeferredRows {
 public:
  DeferredRows(const WriteJob& job, const Schema& schema, std::vector<SortTerm> terms,
               const std::string& temp_directory);

  /// Copies those rows of the batch, each with its group.
  void add(const Batch& batch, std::span<const RowRef> rows, std::span<const std::uint32_t> groups);

  using Consumer = std::function<void(const Batch& batch, std::span<const std::uint32_t> groups)>;
  void drain(const Consumer& consume);

 private:
  std::vector<SortTerm> terms_;
  /// The rows' own columns, and those followed by the groups and by other keys to sort by.
  std::shared_ptr<const Schema> own_;
  std::shared_ptr<const Schema> extended_;
  sort::Sorter sorter_;
};

/// Calls `take` for slices of the batch, each of a size that may be copied at once.
void for_each_slice(const WriteJob& job, const Batch& batch,
                    const std::function<void(std::size_t first, std::size_t count)>& take);

}  // namespace lamella::internal::write
