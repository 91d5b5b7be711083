// The stages of a scan, and the order in which their tasks run:
//
//     row groups --prune--> morsels --filter--> survivors --> sink
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "scan/sink.h"

namespace lamella {

/// A source of tasks for a Scheduler, under whose lock every call is made. Later stages go first,
/// and each stage works only a little ahead of the next, so memory stays flat. Results and failures
/// reach the sink in file order, whatever the order in which tasks end.
class Pipeline {
 public:
  Pipeline(ScanRun& run, Sink& sink);

  std::optional<Task> next_task(std::size_t outstanding);

  /// Whether the sink has been told that no more rows will come.
  bool is_finished() const { return is_finished_; }
  /// Throws what ended the scan early, if anything did.
  void rethrow_failure() const;

 private:
  struct Group {
    std::shared_ptr<RowGroupScan> scan;
    bool is_pruned = false;
    std::exception_ptr failure{};
    // Once it is pruned: the size of its morsels, and what has not yet been cut into any.
    std::uint64_t morsel_rows = 0;
    std::uint64_t next_row = 0;
    std::uint64_t candidates_left = 0;
  };

  struct Morsel {
    Survivors survivors{};
    std::uint64_t first_row = 0;
    Strategy strategy = Strategy::Pipelined;
    std::size_t tasks = 0;
    std::size_t started = 0;
    std::size_t ended = 0;
    std::exception_ptr failure{};
    /// What each of several parallel tasks found.
    std::vector<Survivors> parts{};
  };

  bool has_next_group() const { return next_group_ < spec_.file->footer().row_groups().size(); }
  void advance();
  bool cut_morsel();
  bool retire_morsel();
  void finish();

  Strategy choose_strategy(const Group& group) const;
  std::optional<Task> filter_task();
  std::optional<Task> prune_task();

  ScanRun& run_;
  const ScanSpec& spec_;
  Sink& sink_;

  std::size_t next_group_;
  // Tasks point at the elements, which stay in place until their tasks have ended.
  std::deque<Group> groups_;
  std::deque<Morsel> morsels_;

  std::uint64_t offset_left_;
  std::uint64_t limit_left_;
  bool has_retired_morsel_ = false;
  bool is_finished_ = false;
  std::exception_ptr failure_;
};

}  // namespace lamella
