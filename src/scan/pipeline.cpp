#include "scan/pipeline.h"

#include <algorithm>
#include <utility>

#include "scan/filter/morsel_filter.h"
#include "scan/prune/pruner.h"

namespace lamella {
namespace {

constexpr std::uint64_t kUsualMorselRows = 131'072;
/// Morsels shrink to give every thread some, and grow to hold a whole page, within these limits.
constexpr std::uint64_t kMinMorselRows = 16'384;
constexpr std::uint64_t kMaxMorselRows = 524'288;

/// Equal morsels, each small enough that what it may hold decoded fits a task's share of memory.
std::uint64_t choose_morsel_rows(RowGroupScan& group) {
  const ScanRun& run = group.run();
  const ScanSpec& spec = *run.spec;
  const bool is_eager = spec.options.strategy == Strategy::Eager;
  std::uint64_t wanted = kUsualMorselRows;
  double held_bytes = 1;
  for (std::size_t leaf = 0; leaf < spec.leaves.size() && !spec.steps.empty(); ++leaf) {
    const bool is_tested = spec.leaves[leaf].test_count > 0;
    // Threads that share a page wait while one of them decompresses it.
    if (is_tested) wanted = std::max(wanted, group.chunk(leaf).rows_per_page());
    if ((is_tested || is_eager) && run.rereads(leaf)) held_bytes += group.bytes_per_row(leaf);
  }
  const auto by_memory =
      static_cast<std::uint64_t>(static_cast<double>(run.task_bytes) / held_bytes);
  const std::uint64_t by_threads =
      std::clamp(spec.rows.selected_count() / (std::uint64_t{2} * run.threads), kMinMorselRows,
                 kMaxMorselRows);
  const std::uint64_t most = std::clamp<std::uint64_t>(by_memory, 1, std::min(wanted, by_threads));
  return divide_up(group.row_count(), divide_up(group.row_count(), most));
}

/// The first row group from `index` on that holds a row that the scan asks for, or their number.
std::size_t first_wanted_group(const ScanSpec& spec, std::size_t index) {
  const std::vector<Footer::RowGroup>& groups = spec.file->footer().row_groups();
  for (; index < groups.size(); ++index) {
    const std::uint64_t first = groups[index].first_row;
    if (spec.rows.slice({first, first + groups[index].row_count}).selected_count() > 0) break;
  }
  return index;
}

/// Whether pruning has settled every step for all of these rows.
bool is_proven(const RowGroupScan& group, const RowMask& rows) {
  return std::ranges::all_of(group.proven, [&](const RowSelection& proven) {
    if (proven.selected_count() < rows.count()) return false;
    RowMask passing(rows.range(), proven);
    passing.intersect(rows);
    return passing.count() == rows.count();
  });
}

void filter_whole(Survivors& survivors, Strategy strategy, std::uint64_t settled_before) {
  MorselFilter filter(*survivors.group, settled_before);
  if (strategy == Strategy::Eager) filter.decode_everything(survivors.rows);
  survivors.rows = filter.run_pipelined(survivors.rows);
  survivors.held = std::move(filter.held());
  admit_to_cache(survivors.group->run(), survivors.rows, survivors.held);
}

void filter_step(const Survivors& input, std::size_t step, std::uint64_t settled_before,
                 Survivors& part) {
  MorselFilter filter(*input.group, settled_before);
  part.rows = filter.run_step(step, input.rows, input.rows.count());
  part.held = std::move(filter.held());
}

void join_steps(std::vector<Survivors>& parts, Survivors& survivors) {
  survivors.held.resize(parts[0].held.size());
  for (Survivors& part : parts) {
    survivors.rows.intersect(part.rows);
    for (std::size_t leaf = 0; leaf < part.held.size(); ++leaf) {
      if (part.held[leaf]) survivors.held[leaf] = std::move(part.held[leaf]);
    }
  }
  parts.clear();
  admit_to_cache(survivors.group->run(), survivors.rows, survivors.held);
}

}  // namespace

Pipeline::Pipeline(ScanRun& run, Sink& sink)
    : run_(run),
      spec_(*run.spec),
      sink_(sink),
      next_group_(first_wanted_group(spec_, 0)),
      offset_left_(spec_.offset),
      limit_left_(spec_.limit) {}

std::optional<Task> Pipeline::next_task(std::size_t outstanding) {
  advance();
  // Short of memory, the scan goes on one task at a time.
  if (outstanding > 0 && run_.page_memory.is_exceeded()) return std::nullopt;
  std::optional<Task> task = sink_.next_task();
  if (!task && !is_finished_) task = filter_task();
  if (!task && !is_finished_) task = prune_task();
  return task;
}

void Pipeline::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

/// Does what takes no task: moves finished work on to the next stage.
void Pipeline::advance() {
  while (!is_finished_ && (retire_morsel() || cut_morsel())) {
  }
  if (!is_finished_ && morsels_.empty() && groups_.empty() && !has_next_group()) {
    finish();
  }
}

bool Pipeline::cut_morsel() {
  // Under a small limit the first morsel may well be the last, so none is started beside it.
  const bool may_end = spec_.limit < kMinMorselRows && !has_retired_morsel_;
  const std::size_t most = may_end ? 1 : std::size_t{2} * run_.threads;
  if (groups_.empty() || !groups_.front().is_pruned || morsels_.size() >= most) return false;

  Group& group = groups_.front();
  if (group.failure) morsels_.push_back({.failure = group.failure});
  if (group.candidates_left > 0) {
    const RowRange range{group.next_row,
                         std::min(group.next_row + group.morsel_rows, group.scan->row_count())};
    group.next_row = range.end;
    if (group.scan->candidates.slice(range).selected_count() == 0) return true;

    Morsel& morsel = morsels_.emplace_back(Morsel{
        .survivors = {group.scan, {range, group.scan->candidates}, {}}, .first_row = range.begin});
    const std::size_t rows = morsel.survivors.rows.count();
    group.candidates_left -= rows;
    if (is_proven(*group.scan, morsel.survivors.rows)) {
      for (std::size_t step = 0; step < spec_.steps.size(); ++step) {
        run_.metrics.add_step(step, {.rows_proven = rows});
      }
    } else {
      morsel.strategy = choose_strategy(group);
      morsel.tasks = morsel.strategy == Strategy::Parallel ? spec_.steps.size() : 1;
      if (morsel.tasks > 1) morsel.parts.resize(morsel.tasks);
    }
  }
  if (group.candidates_left == 0) groups_.pop_front();
  return true;
}

/// Morsels keep every core busy without testing a row twice, so steps run side by side only for
/// the last work of a scan, and only if the first would spare the others little.
Strategy Pipeline::choose_strategy(const Group& group) const {
  if (spec_.options.strategy != Strategy::Eager &&
      std::ranges::any_of(spec_.steps, &FilterStep::may_fail)) {
    return Strategy::Pipelined;
  }
  if (spec_.options.strategy != Strategy::Auto) return spec_.options.strategy;
  const bool has_idle_cores = group.candidates_left == 0 && groups_.size() == 1 &&
                              !has_next_group() && morsels_.size() < run_.threads;
  return has_idle_cores && spec_.steps.size() > 1 &&
                 run_.step_order.pass_rate(run_.step_order.current().front()) > 0.5
             ? Strategy::Parallel
             : Strategy::Pipelined;
}

bool Pipeline::retire_morsel() {
  if (morsels_.empty() || morsels_.front().ended < morsels_.front().tasks || !sink_.has_room()) {
    return false;
  }
  Survivors survivors = std::move(morsels_.front().survivors);
  failure_ = morsels_.front().failure;
  morsels_.pop_front();
  has_retired_morsel_ = true;
  if (!failure_) {
    if (offset_left_ > 0) offset_left_ -= survivors.rows.take_front(offset_left_).count();
    survivors.rows = survivors.rows.take_front(limit_left_);
    limit_left_ -= survivors.rows.count();
    if (!survivors.rows.empty()) sink_.add(std::move(survivors));
  }
  if (failure_ || limit_left_ == 0) finish();
  return true;
}

void Pipeline::finish() {
  is_finished_ = true;
  sink_.finish();
}

std::optional<Task> Pipeline::filter_task() {
  const auto found =
      std::ranges::find_if(morsels_, [](const Morsel& m) { return m.started < m.tasks; });
  if (found == morsels_.end()) return std::nullopt;
  Morsel& morsel = *found;
  const std::size_t step = morsel.started++;
  if (step == 0) run_.metrics.add_morsel(morsel.strategy);

  const Morsel& oldest = morsels_.front();
  const std::uint64_t settled_before =
      oldest.survivors.group == morsel.survivors.group ? oldest.first_row : 0;
  return Task{[&morsel, step, settled_before] {
                morsel.tasks == 1
                    ? filter_whole(morsel.survivors, morsel.strategy, settled_before)
                    : filter_step(morsel.survivors, step, settled_before, morsel.parts[step]);
              },
              [&morsel](const std::exception_ptr& failure) {
                if (failure) morsel.failure = failure;
                if (++morsel.ended == morsel.tasks && morsel.tasks > 1 && !morsel.failure) {
                  join_steps(morsel.parts, morsel.survivors);
                }
              }};
}

std::optional<Task> Pipeline::prune_task() {
  if (!has_next_group() || groups_.size() > run_.threads) return std::nullopt;
  const std::size_t index = std::exchange(next_group_, first_wanted_group(spec_, next_group_ + 1));
  Group& group = groups_.emplace_back();
  return Task{[this, &group, index] {
                group.scan = std::make_shared<RowGroupScan>(run_, index);
                prune_row_group(*group.scan);
                if (group.scan->candidates.selected_count() == 0) return;
                group.morsel_rows = choose_morsel_rows(*group.scan);
                group.candidates_left = group.scan->candidates.selected_count();
              },
              [&group](const std::exception_ptr& failure) {
                group.is_pruned = true;
                group.failure = failure;
              }};
}

}  // namespace lamella
