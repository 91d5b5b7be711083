#include "scan/row_group_feed.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

namespace lamella::internal::scan {

struct RowGroupFeed::SpentGroups {
  /// A list, so that a deleter can add to it without allocating.
  using List = std::list<std::shared_ptr<RowGroupScan>>;

  std::atomic<bool> has_any{false};
  std::mutex mutex;
  List groups;
};

RowGroupFeed::RowGroupFeed(ScanRun& run, Scheduler& scheduler)
    : run_(run), scheduler_(scheduler), spent_(std::make_shared<SpentGroups>()), files_(run) {}

/// The last holder of a row group lets go of it under the scheduler's lock, where freeing its pages
/// and dictionaries would hold up every thread. The group therefore returns to the feed instead.
std::shared_ptr<RowGroupScan> RowGroupFeed::lend(std::shared_ptr<RowGroupScan> group) const {
  if (run_.threads == 1) return group;
  RowGroupScan* const lent = group.get();
  return {lent, [feed = std::weak_ptr(spent_),
                 owner = SpentGroups::List{std::move(group)}](RowGroupScan* /*lent*/) mutable {
            const std::shared_ptr<SpentGroups> spent = feed.lock();
            if (!spent) return;
            const std::scoped_lock lock(spent->mutex);
            spent->groups.splice(spent->groups.end(), owner);
            spent->has_any = true;
          }};
}

std::optional<Task> RowGroupFeed::next_freeing_task() {
  if (!spent_->has_any) return std::nullopt;
  const std::scoped_lock lock(spent_->mutex);
  spent_->has_any = false;
  return Task{[groups = std::exchange(spent_->groups, {})]() mutable { groups.clear(); }};
}

std::optional<RowGroupFeed::Next> RowGroupFeed::pop() {
  while (!parts_.empty() && parts_.front().state == Part::State::Ready) {
    Part& part = parts_.front();
    Next next{.failure = part.failure};
    if (part.groups_taken < part.groups.size())
      next.group = lend(std::move(part.groups[part.groups_taken++]));
    if (part.groups_taken == part.groups.size()) {
      parts_.pop_front();
      ++parts_taken_;
    }
    if (next.group || next.failure) return next;
  }
  return std::nullopt;
}

/// A limit may end the scan early, so under one the read-ahead starts small.
std::size_t RowGroupFeed::parts_ahead() const {
  const std::size_t most = std::size_t{4} * run_.spec->options.concurrent_requests;
  const bool may_end = run_.spec->limit != UINT64_MAX && run_.spec->has_filter();
  return may_end ? std::min(most, 1 + (4 * parts_taken_)) : most;
}

std::optional<Task> RowGroupFeed::next_remote_task() {
  const MemoryBudget& memory = run_.prefetch_memory;
  // Memory goes to the parts in order, so none is requested past one that does not fit.
  bool has_room = true;
  // Requests are served in order, so a part that overtook one still being planned would keep the
  // decoders waiting for the first rows.
  bool is_in_turn = true;
  for (std::size_t i = 0; i < std::min(parts_.size(), parts_ahead()); ++i) {
    Part& part = parts_[i];
    if (part.state == Part::State::Requested && *part.has_arrived) return advance_task(part);
    is_in_turn &= part.state != Part::State::Working || part.has_asked_for_pages;
    if (part.state != Part::State::ToRequest) continue;
    const std::uint64_t bytes = part.stretch->wanted_bytes();
    has_room &= memory.used() + bytes <= memory.limit();
    if ((has_room && is_in_turn) || bytes == 0) return request_task(part);
  }
  if (!is_moving_ && has_more() && is_remote() && has_room && !memory.is_exceeded() &&
      parts_.size() < parts_ahead()) {
    return move_task();
  }
  return std::nullopt;
}

std::optional<Task> RowGroupFeed::next_task(bool is_starved) {
  if (is_starved && !parts_.empty() && parts_.front().state == Part::State::ToRequest) {
    return request_task(parts_.front());
  }
  if (is_moving_ || !has_more() || parts_.size() > (is_remote() ? 0 : run_.threads))
    return std::nullopt;
  return file_ && !is_remote() ? prune_task() : move_task();
}

Task RowGroupFeed::move_task() {
  is_moving_ = true;
  return {[this] {
            if (!file_) open_next_file();
            if (!file_ || !is_remote()) return;
            started_ = RemoteStretch::start_stretches(file_, next_group_, late_fetches_);
            leave_file_if_done();
          },
          [this](const std::exception_ptr& failure) {
            is_moving_ = false;
            for (auto& stretch : std::exchange(started_, {})) {
              parts_.push_back({.state = Part::State::ToRequest, .stretch = std::move(stretch)});
            }
            if (!failure) return;
            parts_.push_back({.state = Part::State::Ready, .failure = failure});
            file_.reset();
            has_failed_ = true;
          }};
}

/// Passes over files that have no wanted row, though not so many that the task gets long.
void RowGroupFeed::open_next_file() {
  constexpr int kMostFiles = 256;
  for (int tried = 0; tried < kMostFiles && !file_ && has_more(); ++tried) {
    const auto [index, entry] = files_.next();
    file_ = std::make_shared<FileRun>(run_, index, entry);
    was_remote_ = file_->prefetcher != nullptr;
    next_group_ = file_->first_wanted_group(0);
    // Where no column is read, nothing else would show that the footer's counts are false.
    if (next_group_ < file_->group_count() && file_->spec.conjuncts.empty() &&
        (!run_.returns_values || file_->spec.leaves.empty())) {
      file_->spec.file.check_row_counts();
    }
    leave_file_if_done();
  }
}

void RowGroupFeed::leave_file_if_done() {
  if (next_group_ == file_->group_count()) file_.reset();
}

Task RowGroupFeed::prune_task() {
  Part& part = parts_.emplace_back();
  Task task{[&part, file = file_, index = next_group_] {
              auto group = std::make_shared<RowGroupScan>(file, index);
              group->set_rows(prune_row_group(*group));
              if (!group->rows().is_empty()) part.groups.push_back(std::move(group));
            },
            [&part](const std::exception_ptr& failure) {
              part.state = Part::State::Ready;
              part.failure = failure;
            }};
  next_group_ = file_->first_wanted_group(next_group_ + 1);
  leave_file_if_done();
  return task;
}

Task RowGroupFeed::request_task(Part& part) {
  part.state = Part::State::Working;
  part.has_arrived = std::make_shared<std::atomic<bool>>(false);
  auto charge =
      std::make_shared<MemoryBudget::Charge>(run_.prefetch_memory, part.stretch->wanted_bytes());
  return {[this, &part, charge] {
            part.stretch->request(std::move(*charge),
                                  [flag = part.has_arrived, notify = scheduler_.expect_event()] {
                                    *flag = true;
                                    notify();
                                  });
          },
          [&part, asks_for_pages = charge->bytes() > 0](const std::exception_ptr& failure) {
            part.has_asked_for_pages |= asks_for_pages;
            part.state = failure ? Part::State::Ready : Part::State::Requested;
            part.failure = failure;
          }};
}

Task RowGroupFeed::advance_task(Part& part) {
  part.state = Part::State::Working;
  return {[&part] {
            if (part.stretch->advance())
              part.groups = std::exchange(part.stretch, nullptr)->take_groups();
          },
          [&part](const std::exception_ptr& failure) {
            part.state = failure || !part.stretch ? Part::State::Ready : Part::State::ToRequest;
            part.failure = failure;
          }};
}

}  // namespace lamella::internal::scan
