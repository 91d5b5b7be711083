// The sink that hands survivors to a consumer while they are in cache, in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <span>
#include <vector>

#include "scan/run/sink.h"

namespace lamella::internal::scan {

using PieceConsumer =
    std::function<void(unsigned worker, std::span<const Array> columns, std::size_t row_count)>;

/// A task takes one morsel's survivors, piece by piece: it decodes a piece's columns, keeping
/// dictionary codes, and consumes them at once.
class PieceSink final : public Sink {
 public:
  PieceSink(const ScanRun& run, const PieceConsumer& consume);

  bool has_room() const override { return waiting_.size() < run_.threads + idle_workers_.size(); }
  void add(Survivors survivors) override;
  void finish() override {}
  std::optional<Task> next_task() override;

  /// Returns whether all that was added has been consumed. Throws what any task threw.
  bool is_done() const;

 private:
  /// Where the rows of a worker's task begin. The group is null while the worker is idle.
  struct Place {
    const RowGroupScan* group = nullptr;
    std::uint64_t first_row = 0;
  };

  void consume_rows(const Survivors& survivors, RowMask rows, std::uint64_t settled_before,
                    unsigned worker) const;
  std::vector<Array> decode(const Survivors& survivors, const RowMask& rows,
                            std::uint64_t settled_before) const;

  const ScanRun& run_;
  const PieceConsumer& consume_;
  std::deque<Survivors> waiting_;
  std::vector<Place> places_;
  std::vector<unsigned> idle_workers_;
  std::exception_ptr failure_;
};

}  // namespace lamella::internal::scan
