#include "loader/pass_reader.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>
#include <utility>

#include "base/interruption.h"
#include "base/thread_pool.h"
#include "loader/window.h"

namespace lamella::internal::loader {
namespace {

constexpr std::uint64_t kMostRoundsAhead = 4;

/// Returns how many of a share's first `batches` are the turns of this worker.
std::uint64_t turns_among(std::uint64_t batches, const LoaderPass& pass) {
  return (batches / pass.workers) + (pass.worker < batches % pass.workers ? 1 : 0);
}

/// Returns the worker's stretch of the share. The worker with the last turn has the short batch.
RowRange places_of_worker(const Plan& plan, const LoaderPass& pass) {
  const std::uint64_t batches = plan.batch_count();
  const std::uint64_t missing = (batches * plan.options.batch_rows) - plan.share.size();
  const auto start_of = [&](std::uint64_t worker) {
    const std::uint64_t before =
        (worker * (batches / pass.workers)) + std::min(worker, batches % pass.workers);
    const bool follows_short_batch = worker > (batches - 1) % pass.workers;
    return plan.share.begin + (before * plan.options.batch_rows) -
           (follows_short_batch ? missing : 0);
  };
  return {start_of(pass.worker), start_of(std::uint64_t{pass.worker} + 1)};
}

/// Workers divide the cores among them, unless the options name a number of threads.
ReadOptions options_of_worker(ReadOptions options, const LoaderPass& pass) {
  if (options.threads == 0) options.threads = std::max(1U, usable_cores() / pass.workers);
  return options;
}

class PassReader final : public BatchReader::Producer {
 public:
  PassReader(std::shared_ptr<const Plan> plan, const LoaderPass& pass)
      : plan_(std::move(plan)),
        pass_(pass),
        order_(plan_->order_of(pass.epoch)),
        cursor_(order_),
        places_(places_of_worker(*plan_, pass)),
        batch_count_(turns_among(plan_->batch_count(), pass)),
        window_count_(divide_up(batch_count_, plan_->window.batches)),
        next_batch_(turns_among(pass.batches_done, pass)),
        context_(options_of_worker(plan_->source.options(), pass)) {
    while (next_window_ < window_count_ && first_batch_of(next_window_ + 1) <= next_batch_) {
      ++next_window_;
    }
    if (next_window_ < window_count_) cursor_.skip(first_place_of(next_window_));
  }

  std::optional<Batch> next() override {
    if (next_batch_ == batch_count_) return std::nullopt;
    if (next_in_round_ == round_.size()) take_round();
    ++next_batch_;
    return std::move(round_[next_in_round_++]);
  }

 private:
  struct Round {
    std::vector<Batch> batches{};
    TaskQueue::Group gathering{};
  };

  /// The windows are as nearly equal as can be, so that the last mixes as well as the others.
  std::uint64_t first_batch_of(std::uint64_t window) const {
    return (window * (batch_count_ / window_count_)) +
           std::min(window, batch_count_ % window_count_);
  }
  std::uint64_t first_place_of(std::uint64_t window) const {
    return std::min(places_.begin + (first_batch_of(window) * plan_->options.batch_rows),
                    places_.end);
  }

  void take_round() {
    const InterruptionScope scope(context_.interrupted(), reads_.stop_flag());
    caller_ = std::this_thread::get_id();
    check_interruption();
    round_.clear();
    next_in_round_ = rounds_.empty() ? take_window() : 0;
    gathers_.wait(rounds_.front().gathering);
    round_ = std::move(rounds_.front().batches);
    rounds_.pop_front();
    start_rounds();
  }

  /// Moves on to the next window. Returns how many batches of its first round an earlier pass has
  /// given.
  std::uint64_t take_window() {
    window_.reset();
    if (!is_reading_) start_window();
    reads_.wait(reading_);
    window_ = std::move(window_ahead_);
    is_reading_ = false;

    const std::uint64_t done = next_batch_ - first_batch_of(next_window_++);
    next_round_ = std::min(done / plan_->window.round_batches, window_->round_count() - 1);
    const std::uint64_t done_in_round = done - (next_round_ * plan_->window.round_batches);
    start_rounds();
    if (next_window_ < window_count_ && context_.threads() > 1) start_window();
    return done_in_round;
  }

  /// The task is a long one because it waits for a scan, whose own tasks must not take it up.
  void start_window() {
    const std::uint64_t begin = first_place_of(next_window_);
    const std::uint64_t seed = Random({plan_->options.seed, pass_.epoch, begin}).next();
    is_reading_ = true;
    reads_.add(reading_, TaskQueue::Length::Long,
               [this, seed, parts = cursor_.take(first_place_of(next_window_ + 1) - begin)] {
                 BatchReader rows =
                     plan_->source.read(ranges_of(parts), context_, [this] { return must_stop(); });
                 window_ahead_ = std::make_unique<Window>(*plan_, parts, std::move(rows), seed);
               });
  }

  /// The rounds ahead take at most half as much memory as their window.
  void start_rounds() {
    const std::uint64_t most = std::min<std::uint64_t>(
        {context_.threads(), kMostRoundsAhead, divide_up(window_->round_count(), 2)});
    while (rounds_.size() < most && next_round_ < window_->round_count()) {
      Round& round = rounds_.emplace_back();
      gathers_.add(
          round.gathering, TaskQueue::Length::Short,
          [this, &round, index = next_round_++] { round.batches = window_->round(index); });
    }
  }

  /// Any thread may read a window, but only the caller's may run the caller's callback.
  bool must_stop() {
    if (reads_.stop_flag()) return true;
    return std::this_thread::get_id() == caller_ && context_.interrupted() &&
           context_.interrupted()();
  }

  const std::shared_ptr<const Plan> plan_;
  const LoaderPass pass_;
  const std::vector<Block> order_;
  BlockCursor cursor_;
  const RowRange places_;

  // Batches and windows are counted within this worker's stretch.
  const std::uint64_t batch_count_;
  const std::uint64_t window_count_;
  std::uint64_t next_batch_;
  std::uint64_t next_window_ = 0;

  std::unique_ptr<const Window> window_ahead_;
  TaskQueue::Group reading_;
  bool is_reading_ = false;

  std::unique_ptr<const Window> window_;
  std::uint64_t next_round_ = 0;
  /// Tasks point at the elements, which stay in place until their tasks have ended.
  std::deque<Round> rounds_;
  std::vector<Batch> round_;
  std::size_t next_in_round_ = 0;

  std::atomic<std::thread::id> caller_;
  Context context_;
  // The queues are last, so that tasks end before what they use.
  TaskQueue gathers_{context_.scheduler()};
  TaskQueue reads_{context_.scheduler()};
};

}  // namespace

BatchReader read_pass(std::shared_ptr<const Plan> plan, const LoaderPass& pass) {
  std::shared_ptr<const Schema> schema = plan->source.schema();
  return {std::move(schema), std::make_unique<PassReader>(std::move(plan), pass)};
}

}  // namespace lamella::internal::loader
