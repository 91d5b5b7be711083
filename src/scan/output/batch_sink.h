// The sink that turns surviving rows into Arrow batches, in file order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <list>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "scan/output/batch_gauge.h"
#include "scan/run/sink.h"

namespace lamella::internal::scan {

/// Survivors are known before their other columns are decoded. So rows are first grouped into jobs
/// that end where batches end, and then each column of a job is decoded, as a task of its own,
/// straight into the buffers that the caller receives. Only where survivors are so sparse that a
/// batch would have to wait for many row groups is it built in pieces, which are then joined.
class BatchSink final : public Sink {
 public:
  /// The output of a job.
  struct Piece {
    std::size_t row_count = 0;
    /// Whether a batch ends with it. With a small `batch_rows`, it holds several.
    bool ends_batch = false;
    /// The file that all its rows are from, unless it has none.
    std::shared_ptr<const FileRun> file{};
    /// The row groups of the piece's first and last rows.
    std::size_t first_row_group = 0;
    std::size_t last_row_group = 0;
    /// What each of the file's output strands built, then the row numbers if those are asked for.
    std::vector<std::vector<ArrayData>> strands{};
    std::exception_ptr failure{};
  };

  explicit BatchSink(ScanRun& run);

  std::size_t batch_rows() const { return gauge_.batch_rows(); }

  bool has_room() const override;
  void add(Survivors survivors) override;
  void finish() override;
  std::optional<Task> next_task() override;

  /// Returns the next piece, if it is ready.
  std::optional<Piece> pop();
  bool is_empty() const { return jobs_.empty(); }

 private:
  struct Job {
    std::vector<Survivors> segments{};
    double bytes = 0;
    std::uint64_t rows_spanned = 0;
    /// What its row groups after the first keep alive, and what its tasks have built so far.
    double pinned_bytes = 0;
    std::uint64_t built_bytes = 0;
    Piece piece{};
    std::size_t started = 0;
    std::size_t ended = 0;
    /// The first task that failed, so that the error does not depend on timing.
    std::size_t failed_task = SIZE_MAX;
    bool is_too_large = false;
    /// Whether its row groups are so small that one task builds all its columns.
    bool is_small = false;
    std::size_t columns_per_task = 1;

    std::size_t tasks() const { return piece.strands.size(); }
    /// What it counts for in the read-ahead.
    std::size_t weight() const;
    double held_bytes() const { return bytes + (piece.ends_batch ? 0 : pinned_bytes); }
  };
  using JobIterator = std::list<Job>::iterator;
  /// The jobs at the front that are near enough to the caller to start. The first always is.
  struct ReadAhead {
    JobIterator end;
    std::size_t count = 0;
    std::size_t weight = 0;
    double bytes = 0;
    /// Those that have tasks left to start, in order.
    std::deque<JobIterator> waiting{};
  };
  /// A column chunk, as the number of its row group's first row and its strand.
  using Chunk = std::pair<std::uint64_t, std::size_t>;

  void close_job(bool ends_batch);
  void prepare_tasks(Job& job) const;
  /// Takes in the further jobs that there is room for.
  void extend_read_ahead();

  /// Returns a task's first and last chunk, which are those that other jobs may read too.
  static std::array<Chunk, 2> outer_chunks(const Job& job, std::size_t task);
  /// Returns the task of the job's next few columns.
  Task start_task(JobIterator job, std::uint64_t settled_before);
  void build(Job& job, std::size_t task, std::uint64_t settled_before) const;
  void commit(JobIterator job, std::size_t task, const std::exception_ptr& failure);
  void split(JobIterator job);

  ScanRun& run_;
  const ScanSpec& spec_;
  BatchGauge gauge_;

  std::list<Job> jobs_;
  ReadAhead ahead_{.end = jobs_.end()};
  Job open_job_;
  bool is_finished_ = false;
  /// The outer chunks of the running tasks.
  std::multiset<Chunk> busy_;

  /// The first row of the last row group seen.
  std::uint64_t last_group_ = UINT64_MAX;
  double group_row_bytes_ = 0;
  /// What rows have lately taken, once a job has proved far larger than the footer suggested.
  double measured_row_bytes_ = 0;
};

}  // namespace lamella::internal::scan
