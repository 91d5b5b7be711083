#include "scan/pipeline.h"

#include <algorithm>
#include <utility>

#include "scan/filter/morsel_filter.h"
#include "scan/run/row_numbering.h"

namespace lamella::internal::scan {
namespace {

/// Under a limit below this, the first morsel may well be the last.
constexpr std::uint64_t kSmallLimit = 16'384;
/// A filter with more conjuncts runs them in turn, as the earlier ones likely spare much work.
constexpr std::size_t kMostParallelConjuncts = 64;

/// Whether every conjunct is known to pass all of these rows.
bool is_settled(const RowGroupScan& group, const RowMask& rows) {
  for (std::size_t conjunct = 0; conjunct < group.rows().proven.size(); ++conjunct) {
    if (group.rows().is_tested[conjunct]) continue;
    if (group.rows().proven[conjunct].selected_count() < rows.count()) return false;
    RowMask passing(rows.range(), group.rows().proven[conjunct]);
    passing.intersect(rows);
    if (passing.count() < rows.count()) return false;
  }
  return true;
}

/// How far to go from a morsel without candidates: some whole morsels that have none. Doubling
/// crosses a gap of any length in a few jumps.
std::uint64_t gap_rows(const RowGroupScan& group, RowRange morsel) {
  std::uint64_t rows = morsel.size();
  while (
      rows < (group.row_count() - morsel.begin) / 2 &&
      group.rows().candidates.slice({morsel.begin, morsel.begin + (2 * rows)}).selected_count() ==
          0) {
    rows *= 2;
  }
  return rows;
}

void filter_whole(Survivors& survivors, Strategy strategy, std::uint64_t settled_before) {
  MorselFilter filter(*survivors.group, settled_before);
  if (strategy == Strategy::Eager) filter.decode_everything(survivors.rows);
  survivors.rows = filter.run_pipelined(survivors.rows);
  survivors.held = std::move(filter.held());
  admit_to_cache(survivors.group->run(), survivors.rows, survivors.held);
}

/// The rows that pass one conjunct, and what is held of each of the conjunct's leaves.
struct ConjunctResult {
  RowMask rows;
  HeldColumns held;
};

ConjunctResult filter_conjunct(const Survivors& input, std::size_t conjunct,
                               std::uint64_t settled_before) {
  MorselFilter filter(*input.group, settled_before);
  ConjunctResult result{filter.run_conjunct(conjunct, input.rows, input.rows.count()), {}};
  for (const std::size_t leaf : input.group->run().spec.conjuncts[conjunct].leaves) {
    result.held.push_back(std::move(filter.held()[leaf]));
  }
  return result;
}

void join_conjunct(ConjunctResult result, std::size_t conjunct, Survivors& joined) {
  const FileSpec& spec = joined.group->run().spec;
  joined.rows.intersect(result.rows);
  joined.held.resize(spec.leaves.size());
  for (std::size_t i = 0; i < result.held.size(); ++i) {
    if (result.held[i]) joined.held[spec.conjuncts[conjunct].leaves[i]] = std::move(result.held[i]);
  }
}

}  // namespace

Pipeline::Pipeline(ScanRun& run, Sink& sink)
    : run_(run),
      spec_(*run.spec),
      sink_(sink),
      feed_(run, run.context->scheduler()),
      offset_left_(spec_.offset),
      limit_left_(spec_.limit),
      poll_([this] { return poll(); }),
      tasks_(run.context->scheduler(),
             [this](std::size_t outstanding) { return next_task(outstanding); }) {}

Pipeline::~Pipeline() { run_.requests.cancel(); }

void Pipeline::run_until(const std::function<bool()>& done) {
  const InterruptionScope scope(poll_, tasks_.stop_flag());
  bool has_ended = false;
  tasks_.run_until([&] {
    has_ended = is_finished_ && !failure_;
    return done();
  });
  report_progress();
  if (has_ended && spec_.table.absent_columns)
    spec_.table.absent_columns->report(spec_.options.warn);
}

bool Pipeline::poll() {
  report_progress();
  const std::function<bool()>& interrupted = run_.context->interrupted();
  return interrupted && interrupted();
}

void Pipeline::report_progress() {
  if (!spec_.options.progress) return;
  // An estimate of the total may have changed between the two reads.
  const std::uint64_t done = rows_passed_;
  run_.context->report_progress(done, std::max<std::uint64_t>(done, table_rows_));
}

bool Pipeline::is_finished() const {
  if (failure_) std::rethrow_exception(failure_);
  return is_finished_;
}

std::optional<Task> Pipeline::next_task(std::size_t outstanding) {
  advance();
  if (std::optional<Task> freeing = feed_.next_freeing_task()) return freeing;
  // Short of memory, the scan goes on one task at a time.
  if (run_.memory) run_.page_memory.set_limit(run_.context->page_bytes());
  if (outstanding > 0 && run_.page_memory.is_exceeded()) return std::nullopt;
  std::optional<Task> task = is_finished_ ? std::nullopt : feed_.next_remote_task();
  if (!task) task = sink_.next_task();
  if (!task && !is_finished_) task = filter_task();
  if (!task && !is_finished_) task = feed_.next_task(outstanding == 0 && morsels_.empty());
  return task;
}

/// Does what takes no task: moves finished work on to the next stage.
void Pipeline::advance() {
  while (!is_finished_ && (retire_morsel() || cut_morsel() || take_group())) {
  }
  if (!is_finished_ && morsels_.empty() && !group_.scan && feed_.is_exhausted()) finish();
}

bool Pipeline::take_group() {
  std::optional<RowGroupFeed::Next> next = group_.scan ? std::nullopt : feed_.pop();
  if (!next) return false;
  if (next->failure) {
    morsels_.push_back({.failure = next->failure});
  } else {
    group_ = {.scan = next->group,
              .morsel_rows = next->group->choose_morsel_rows(),
              .candidates_left = next->group->rows().candidates.selected_count()};
  }
  return true;
}

bool Pipeline::cut_morsel() {
  const bool may_end = spec_.limit < kSmallLimit && !has_retired_morsel_;
  if (!group_.scan || morsels_.size() >= (may_end ? 1 : std::size_t{2} * run_.threads))
    return false;

  const RowGroupScan& group = *group_.scan;
  const RowRange range{group_.next_row,
                       std::min(group_.next_row + group_.morsel_rows, group.row_count())};
  if (group.rows().candidates.slice(range).selected_count() == 0) {
    group_.next_row += gap_rows(group, range);
    return true;
  }
  group_.next_row = range.end;

  Morsel& morsel = morsels_.emplace_back(
      Morsel{.survivors = Survivors{group_.scan, {range, group.rows().candidates}, {}},
             .first_row = range.begin});
  const std::size_t rows = morsel.survivors.rows.count();
  const std::size_t conjuncts = group.run().spec.conjuncts.size();
  group_.candidates_left -= rows;
  if (is_settled(group, morsel.survivors.rows)) {
    for (std::size_t conjunct = 0; conjunct < conjuncts; ++conjunct) {
      if (!group.rows().is_tested[conjunct])
        group.run().metrics.add_conjunct(conjunct, {.rows_proven = rows});
    }
  } else {
    morsel.strategy = choose_strategy();
    morsel.tasks = morsel.strategy == Strategy::Parallel ? conjuncts : 1;
    if (morsel.tasks > 1) morsel.joined = morsel.survivors;
  }
  if (group_.candidates_left == 0) std::exchange(group_, {}).scan->candidates_end = range.end;
  return true;
}

/// Morsels keep every core busy without testing a row twice, so conjuncts run side by side only for
/// the last work of a scan, and only if the first would spare the others little.
Strategy Pipeline::choose_strategy() const {
  const FileRun& file = group_.scan->run();
  const Strategy asked = spec_.options.strategy;
  if (asked != Strategy::Eager && std::ranges::any_of(file.spec.conjuncts, &Conjunct::may_fail)) {
    return Strategy::Pipelined;
  }
  if (asked != Strategy::Auto) return asked;
  const bool has_idle_cores =
      group_.candidates_left == 0 && feed_.is_exhausted() && morsels_.size() < run_.threads;
  return has_idle_cores && file.spec.conjuncts.size() > 1 &&
                 file.spec.conjuncts.size() <= kMostParallelConjuncts &&
                 file.conjunct_order.pass_rate(file.conjunct_order.current().front()) > 0.5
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
    table_rows_ = survivors.group->run().spec.table_rows;
    rows_passed_ = number_at(*survivors.group, survivors.rows.range().end);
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
  if (!failure_) rows_passed_ = table_rows_.load();
  sink_.finish();
}

std::optional<Task> Pipeline::filter_task() {
  const auto found =
      std::ranges::find_if(morsels_, [](const Morsel& m) { return m.started < m.tasks; });
  if (found == morsels_.end()) return std::nullopt;
  Morsel& morsel = *found;
  const std::size_t conjunct = morsel.started++;
  if (conjunct == 0) morsel.survivors.group->run().metrics.add_morsel(morsel.strategy);

  const Morsel& oldest = morsels_.front();
  const std::uint64_t settled_before =
      oldest.survivors.group == morsel.survivors.group ? oldest.first_row : 0;
  if (morsel.tasks == 1) {
    return Task{[&morsel, settled_before] {
                  filter_whole(morsel.survivors, morsel.strategy, settled_before);
                },
                [&morsel](const std::exception_ptr& failure) {
                  morsel.failure = failure;
                  ++morsel.ended;
                }};
  }
  const auto result = std::make_shared<std::optional<ConjunctResult>>();
  return Task{[&morsel, conjunct, settled_before, result] {
                *result = filter_conjunct(morsel.survivors, conjunct, settled_before);
              },
              [&morsel, conjunct, result](const std::exception_ptr& failure) {
                if (failure) morsel.failure = failure;
                if (*result) join_conjunct(std::move(**result), conjunct, morsel.joined);
                if (++morsel.ended < morsel.tasks || morsel.failure) return;
                Survivors& all = morsel.survivors = std::move(morsel.joined);
                admit_to_cache(all.group->run(), all.rows, all.held);
              }};
}

}  // namespace lamella::internal::scan
