#include "scan/output/batch_sink.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "base/memory_pool.h"
#include "kernels/past_cache.h"
#include "scan/output/row_numbers.h"

namespace lamella::internal::scan {
namespace {

/// A job holds on to its row groups, so it waits for no more than this.
constexpr std::size_t kMaxSegments = 64;
constexpr std::uint64_t kMaxRowsSpanned = std::uint64_t{1} << 20;
/// A row group of up to this many rows is likely to have pages that span several batches.
constexpr std::uint64_t kMostRowsOfOnePage = 524'288;
/// A task is chosen under the scheduler's lock, and so from no more jobs than this.
constexpr std::ptrdiff_t kMostJobsCompared = 8;

/// Below this, handing each column to a thread costs about as much as decoding it.
constexpr double kSmallJobBytes = 256 << 10;
/// This many small jobs are read ahead in the place of one, so that the other threads have work
/// while the caller joins their pieces.
constexpr std::size_t kSmallJobsPerJob = 8;

/// With more buffers in use than the last cache level holds, someone is collecting batches, and
/// will not read a new one soon.
constexpr std::size_t kCachedBytes = std::size_t{24} << 20;

/// Fresh pages are in the cache from being cleared, and writing past it then takes twice as long.
bool is_output_cold() {
  return memory_pool::bytes_in_use() > kCachedBytes && !memory_pool::is_growing();
}

double output_bytes_per_row(RowGroupScan& group) {
  const FileSpec& spec = group.run().spec;
  double bytes = spec.scan.has_row_numbers() ? 8 : 0.125;
  for (std::size_t i = 0; i < spec.output_strand_count; ++i) {
    bytes += group.bytes_per_row(spec.strands[i].leaf);
  }
  for (const FieldReading& field : spec.outputs) bytes += static_cast<double>(field.filler_bytes());
  return bytes;
}

/// Returns the slots that `rows` rows of a leaf are likely to fill. Lists get a margin, and the
/// file's word for their lengths counts only up to `most_bytes`.
std::size_t expected_slots(RowGroupScan& group, std::size_t leaf, std::size_t rows,
                           std::uint64_t most_bytes) {
  const double entries = group.entries_per_row(leaf);
  if (entries <= 1) return rows;
  const std::size_t width = group.run().spec.leaves[leaf].converter.width();
  const std::uint64_t most_slots = most_bytes / std::max<std::size_t>(width, 1);
  return static_cast<std::size_t>(
      1.05 * std::min(entries * static_cast<double>(rows), static_cast<double>(most_slots)));
}

/// Returns the share of a job that makes a task worth handing to a thread. Even a few rows may need
/// all the pages of their row group, so whole groups are counted.
double share_of_task(std::span<const Survivors> segments, double row_bytes) {
  double rows = 0;
  for (const Survivors& segment : segments) rows += static_cast<double>(segment.group->row_count());
  return kSmallJobBytes / std::max(kSmallJobBytes, rows * row_bytes);
}

/// Where to split a job: between batches; else between row groups, whose dictionaries may be what
/// does not fit together; else in the middle.
std::size_t rows_before_split(std::span<const Survivors> segments, std::size_t rows,
                              std::size_t batch_rows) {
  if (rows > batch_rows) return std::max<std::size_t>(1, rows / 2 / batch_rows) * batch_rows;
  std::size_t before = 0;
  std::size_t boundary = 0;
  for (std::size_t i = 1; i < segments.size() && boundary < rows / 2; ++i) {
    before += segments[i - 1].rows.count();
    if (segments[i].group != segments[i - 1].group) boundary = before;
  }
  return boundary > 0 ? boundary : rows / 2;
}

bool is_array_too_large(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const ArrayTooLarge&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

BatchSink::BatchSink(ScanRun& run) : run_(run), spec_(*run.spec), gauge_(run) {}

bool BatchSink::has_room() const { return ahead_.end == jobs_.end(); }

std::size_t BatchSink::Job::weight() const { return is_small ? 1 : kSmallJobsPerJob; }

void BatchSink::extend_read_ahead() {
  // A second job keeps the threads busy while the first ends, if memory allows.
  const std::size_t always = run_.memory ? 1 : 2;
  const std::size_t most_weight = 4 * kSmallJobsPerJob * run_.threads;
  for (JobIterator& job = ahead_.end; job != jobs_.end() && ahead_.weight < most_weight; ++job) {
    const double bytes = ahead_.bytes + job->held_bytes();
    if (ahead_.count >= always && bytes > static_cast<double>(run_.read_ahead_bytes)) return;
    if (job->started < job->tasks()) ahead_.waiting.push_back(job);
    ++ahead_.count;
    ahead_.weight += job->weight();
    ahead_.bytes = bytes;
  }
}

void BatchSink::add(Survivors survivors) {
  if (number_at(*survivors.group, 0) != last_group_) {
    // A batch can share only one row group's dictionaries.
    if (spec_.options.strings == Strings::Dictionary && !gauge_.is_empty()) close_job(true);
    // Each file has strands of its own.
    if (!open_job_.segments.empty() &&
        &open_job_.segments[0].group->run() != &survivors.group->run()) {
      close_job(false);
    }
    last_group_ = number_at(*survivors.group, 0);
    group_row_bytes_ = output_bytes_per_row(*survivors.group);
    if (!open_job_.segments.empty()) open_job_.pinned_bytes += survivors.group->pinned_bytes();
  }
  const double row_bytes = std::max(group_row_bytes_, measured_row_bytes_);
  while (!survivors.rows.empty()) {
    const std::size_t room = gauge_.room(row_bytes);
    if (room > 0) {
      RowMask rows = survivors.rows.take_front(room);
      const std::size_t count = rows.count();
      gauge_.add(count, row_bytes);
      open_job_.piece.row_count += count;
      open_job_.bytes += static_cast<double>(count) * row_bytes;
      open_job_.rows_spanned += rows.range().size();
      open_job_.segments.push_back({survivors.group, std::move(rows), survivors.held});
      if (count < room) break;
    }
    close_job(true);
  }
  if (open_job_.pinned_bytes * 2 > static_cast<double>(run_.task_bytes)) {
    // A piece that makes a fair batch by itself is not worth copying into a larger one.
    close_job(!spec_.options.batch_rows &&
              open_job_.bytes * 4 >= static_cast<double>(gauge_.batch_bytes()));
  } else if (open_job_.segments.size() >= kMaxSegments ||
             open_job_.rows_spanned >= kMaxRowsSpanned) {
    close_job(false);
  }
}

void BatchSink::finish() {
  is_finished_ = true;
  if (!gauge_.is_empty()) close_job(true);
}

void BatchSink::close_job(bool ends_batch) {
  Job& job = jobs_.emplace_back(std::exchange(open_job_, {}));
  job.piece.ends_batch = ends_batch;
  prepare_tasks(job);
  const double share =
      share_of_task(job.segments, job.bytes / static_cast<double>(job.piece.row_count + 1));
  job.is_small = share >= 1;
  job.columns_per_task =
      std::max<std::size_t>(1, static_cast<std::size_t>(share * static_cast<double>(job.tasks())));
  if (ends_batch) gauge_.clear();
  if (has_room()) --ahead_.end;
  extend_read_ahead();
}

void BatchSink::prepare_tasks(Job& job) const {
  if (job.segments.empty()) return;
  job.piece.file = job.segments[0].group->shared_run();
  job.piece.first_row_group = job.segments.front().group->index();
  job.piece.last_row_group = job.segments.back().group->index();
  job.piece.strands.resize(job.piece.file->spec.output_strand_count +
                           (spec_.has_row_numbers() ? 1 : 0));
}

/// Neighbouring jobs often share a page or a dictionary, and one would wait while the other
/// decompresses it. So a task whose column chunks nobody is reading goes first, even if its job has
/// yet to be added.
std::optional<Task> BatchSink::next_task() {
  std::deque<JobIterator>& waiting = ahead_.waiting;
  const auto is_busy = [&](const Chunk& chunk) { return busy_.contains(chunk); };
  const auto end = waiting.begin() + std::min(std::ssize(waiting), kMostJobsCompared);
  auto chosen = std::find_if(waiting.begin(), end, [&](JobIterator job) {
    return job->is_small || std::ranges::none_of(outer_chunks(*job, job->started), is_busy);
  });
  if (chosen == end) {
    const bool may_get_more =
        !is_finished_ && has_room() && std::ssize(waiting) < kMostJobsCompared;
    chosen = std::find_if(waiting.begin(), end, [&](JobIterator job) {
      return !may_get_more || job->segments.front().group->row_count() > kMostRowsOfOnePage;
    });
  }
  if (chosen == end) return std::nullopt;

  const JobIterator job = *chosen;
  const auto is_unread = [](const Job& other) { return other.ended < other.tasks(); };
  const Survivors& oldest = std::ranges::find_if(jobs_, is_unread)->segments.front();
  const bool is_in_oldest_group = oldest.group == job->segments.front().group;
  Task task = start_task(job, is_in_oldest_group ? oldest.rows.range().begin : 0);
  if (job->started == job->tasks()) waiting.erase(chosen);
  return task;
}

std::array<BatchSink::Chunk, 2> BatchSink::outer_chunks(const Job& job, std::size_t task) {
  return {{{number_at(*job.segments.front().group, 0), task},
           {number_at(*job.segments.back().group, 0), task}}};
}

Task BatchSink::start_task(JobIterator job, std::uint64_t settled_before) {
  const std::size_t first = job->started;
  const std::size_t end = job->started = std::min(first + job->columns_per_task, job->tasks());
  for (const Chunk& chunk : outer_chunks(*job, first)) busy_.insert(chunk);
  const auto last = std::make_shared<std::size_t>(first);
  return {[this, job, last, end, settled_before] {
            std::uint64_t bytes = 0;
            for (;; ++*last) {
              build(*job, *last, settled_before);
              bytes += bytes_of_parts(job->piece.strands[*last]);
              if (*last + 1 == end) return;
              if (bytes > 2 * gauge_.batch_bytes() && job->piece.row_count > 1) return;
            }
          },
          [this, job, first, last, end](const std::exception_ptr& failure) {
            for (const Chunk& chunk : outer_chunks(*job, first)) busy_.erase(busy_.find(chunk));
            for (std::size_t task = first; task < *last; ++task) {
              job->built_bytes += bytes_of_parts(job->piece.strands[task]);
            }
            job->ended += end - first - 1;
            commit(job, *last, failure);
          }};
}

void BatchSink::build(Job& job, std::size_t task, std::uint64_t settled_before) const {
  const FileSpec& file = job.piece.file->spec;
  if (task == file.output_strand_count) {
    MutableBuffer numbers;
    for (const Survivors& segment : job.segments) {
      append_row_numbers(*segment.group, segment.rows, numbers);
    }
    job.piece.strands[task].push_back(row_number_array(spec_, std::move(numbers)));
    return;
  }
  const Strand& strand = file.strands[task];
  const std::size_t rows = job.piece.row_count;
  RowGroupScan& group = *job.segments.front().group;
  const BuildLimits limits{
      .expected_slots = expected_slots(group, strand.leaf, rows, gauge_.batch_bytes()),
      .max_bytes = 2 * gauge_.batch_bytes(),
      .goes_past_cache = !job.is_small && is_output_cold()};
  StrandBuilder builder(strand, rows, limits.for_rows(rows, spec_.options.limits));
  const kernels::PastCacheScope past_cache;
  for (const Survivors& segment : job.segments) {
    segment.group->read(Stage::Output, strand.leaf, segment.rows, segment.held,
                        segment.group.get() == &group ? settled_before : 0, builder);
  }
  job.piece.strands[task] = group.at_leaf(strand.leaf, [&] { return builder.finish(); });
}

void BatchSink::commit(JobIterator job, std::size_t task, const std::exception_ptr& failure) {
  job->built_bytes += bytes_of_parts(job->piece.strands[task]);
  const bool overflows =
      failure ? is_array_too_large(failure) : job->built_bytes > 2 * gauge_.batch_bytes();
  if (overflows && job->piece.row_count > 1) {
    job->is_too_large = true;
  } else if (failure && task < job->failed_task) {
    job->failed_task = task;
    job->piece.failure = failure;
  }
  if (failure || job->is_too_large) {
    job->ended += job->tasks() - std::exchange(job->started, job->tasks());
    std::erase(ahead_.waiting, job);
  }
  if (++job->ended < job->tasks()) return;

  const double row_bytes =
      static_cast<double>(job->built_bytes) / static_cast<double>(job->piece.row_count);
  if (job->is_too_large || measured_row_bytes_ > 0) measured_row_bytes_ = row_bytes;
  if (job->is_too_large && !job->piece.failure) return split(job);
  job->segments.clear();
}

/// The footer's sizes do not show how far dictionaries and prefixes expand. When a job proves too
/// large, its halves become batches of their own.
void BatchSink::split(JobIterator job) {
  std::array<Job, 2> halves;
  const std::size_t front_rows =
      rows_before_split(job->segments, job->piece.row_count, gauge_.batch_rows());
  for (Survivors& segment : job->segments) {
    const std::size_t wanted = front_rows - halves[0].piece.row_count;
    for (Job& half : halves) {
      RowMask taken = segment.rows.take_front(&half == halves.data() ? wanted : SIZE_MAX);
      half.piece.row_count += taken.count();
      if (!taken.empty()) half.segments.push_back({segment.group, std::move(taken), segment.held});
    }
  }
  for (Job& half : halves) {
    half.bytes = static_cast<double>(gauge_.batch_bytes());
    half.piece.ends_batch = true;
    prepare_tasks(half);
    jobs_.insert(job, std::move(half));
  }
  jobs_.erase(job);
  ahead_ = {.end = jobs_.begin()};
  extend_read_ahead();
}

std::optional<BatchSink::Piece> BatchSink::pop() {
  if (jobs_.empty() || jobs_.front().ended < jobs_.front().tasks()) return std::nullopt;
  --ahead_.count;
  ahead_.weight -= jobs_.front().weight();
  ahead_.bytes -= jobs_.front().held_bytes();
  Piece piece = std::move(jobs_.front().piece);
  jobs_.pop_front();
  extend_read_ahead();
  return piece;
}

}  // namespace lamella::internal::scan
