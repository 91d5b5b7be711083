// Some columns of the rows that passed a filter, kept so that neither is run or read again.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "query/operators/computation.h"

namespace lamella::internal::query {

class PassedRows {
 public:
  /// The schema has flat columns, and then the rows' numbers.
  PassedRows(const Schema& schema, std::uint64_t most_bytes);

  /// Returns false if the rows were too many to keep.
  bool is_complete() const { return bytes_ <= most_bytes_; }

  /// Takes a piece of a scan, in any layout. Thread-safe.
  void add(std::span<const Array> columns);
  /// Returns the columns of the rows that pass `test`, in the order of their numbers. The result is
  /// empty if there are no such rows.
  std::vector<Array> select(const Computation& test, const Scheduler& scheduler) &&;

 private:
  using Piece = std::vector<Array>;

  /// The layouts of the kept columns, which share no page or dictionary of the file.
  std::vector<std::shared_ptr<const Type>> types_;
  const std::uint64_t most_bytes_;
  std::atomic<std::uint64_t> bytes_{0};
  std::mutex mutex_;
  std::vector<Piece> pieces_;
};

}  // namespace lamella::internal::query
