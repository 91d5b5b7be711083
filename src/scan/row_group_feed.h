// The head of a scan's pipeline: from a table's files to row groups that are ready to be filtered.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "base/scheduler.h"
#include "scan/remote_stretch.h"
#include "scan/run/file_queue.h"

namespace lamella::internal::scan {

/// Opens files one after another, prunes their row groups side by side and fetches the bytes of
/// remote ones. Every call is made under the scheduler's lock.
class RowGroupFeed {
 public:
  /// A row group with candidates, or else the failure that ends the scan at this place.
  struct Next {
    std::shared_ptr<RowGroupScan> group{};
    std::exception_ptr failure{};
  };

  /// Only tasks use the scheduler, so it need not be made yet.
  RowGroupFeed(ScanRun& run, Scheduler& scheduler);

  /// Returns the next row group in the table's order, if it is ready.
  std::optional<Next> pop();
  bool is_exhausted() const { return parts_.empty() && !is_moving_ && !has_more(); }

  /// Returns a task that frees the row groups from `pop` which nobody holds any longer.
  std::optional<Task> next_freeing_task();
  /// Returns a task that gets requests under way, and so should not wait behind decoding.
  std::optional<Task> next_remote_task();
  /// Returns any other task. `is_starved` says that the scan has nothing else to do, so that memory
  /// is no reason to wait.
  std::optional<Task> next_task(bool is_starved);

 private:
  /// A local row group, or a stretch of remote ones.
  struct Part {
    enum class State : std::uint8_t { Working, ToRequest, Requested, Ready };

    State state = State::Working;
    /// Whether a stretch has asked for more than its indexes.
    bool has_asked_for_pages = false;
    std::unique_ptr<RemoteStretch> stretch{};
    std::shared_ptr<std::atomic<bool>> has_arrived{};
    std::vector<std::shared_ptr<RowGroupScan>> groups{};
    std::size_t groups_taken = 0;
    std::exception_ptr failure{};
  };

  struct SpentGroups;

  bool has_more() const { return !has_failed_ && (file_ || files_.has_more()); }
  bool is_remote() const { return file_ ? file_->prefetcher != nullptr : was_remote_; }
  std::size_t parts_ahead() const;

  std::shared_ptr<RowGroupScan> lend(std::shared_ptr<RowGroupScan> group) const;

  Task move_task();
  void open_next_file();
  void leave_file_if_done();
  Task prune_task();
  Task request_task(Part& part);
  static Task advance_task(Part& part);

  ScanRun& run_;
  Scheduler& scheduler_;
  LateFetchRecord late_fetches_;
  std::shared_ptr<SpentGroups> spent_;

  // Where the feed has got to. While `is_moving_`, one task owns these.
  bool is_moving_ = false;
  bool has_failed_ = false;
  FileQueue files_;
  std::shared_ptr<FileRun> file_;
  std::size_t next_group_ = 0;
  bool was_remote_ = false;
  std::vector<std::unique_ptr<RemoteStretch>> started_;

  /// Tasks point at the elements, which stay in place until their tasks have ended.
  std::deque<Part> parts_;
  std::size_t parts_taken_ = 0;
};

}  // namespace lamella::internal::scan
