#include "query/aggregate/grouping.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "arrow/combine.h"
#include "base/interruption.h"

namespace lamella::internal::query::aggregate {
namespace {

void emit_batches(const GroupTable& table, unsigned worker, const Aggregation::Consumer& consume) {
  std::size_t most = kBatchGroups;
  for (std::size_t first = 0; first < table.size();) {
    check_interruption();
    const std::size_t count = std::min(most, table.size() - first);
    std::optional<Batch> batch;
    try {
      batch = table.result(first, count);
    } catch (const ArrayTooLarge&) {
      if (count == 1) throw;
      most = count / 2;
      continue;
    }
    consume(worker, *batch);
    first += count;
  }
}

}  // namespace

Grouping::Grouping(const Plan& plan, Workspace& workspace, const std::optional<Top>& top)
    : plan_(plan),
      workspace_(workspace),
      workers_(workspace.threads()),
      partitions_(std::make_shared<Partitions>(plan, workspace)) {
  if (top && Contenders::can_rank(plan.schema->fields.at(top->key.column).type)) {
    contenders_.emplace(*top);
  }
}

Worker& Grouping::worker_at(unsigned index) {
  auto& worker = workers_[index];
  if (!worker) worker = std::make_unique<Worker>(plan_, workspace_, *partitions_);
  return *worker;
}

void Grouping::add(unsigned worker, Feed feed, std::span<const Array> inputs,
                   std::size_t row_count) {
  Worker& local = worker_at(worker);
  const std::size_t block_rows = local.block_rows(feed, inputs);
  // Workers start to drain far apart, so that they seldom wait for each other.
  const std::size_t start = worker * kPartitions / workspace_.threads();
  for (std::size_t first = 0; first < row_count; first += block_rows) {
    local.add(feed, {inputs, first, std::min(block_rows, row_count - first)});
    if (local.pending()) partitions_->drain(*local.pending(), start);
  }
}

bool Grouping::is_worth_partitioning() const {
  std::size_t groups = 0;
  for (const auto& worker : workers_) {
    if (worker->pending()) return true;
    groups += worker->table()->size();
  }
  // Even a few groups are much work if their values are to be put in order.
  return workspace_.threads() > 1 && plan_.has_keys() &&
         (plan_.keeps_values() || groups > workspace_.spec().local_groups ||
          workspace_.is_scarce());
}

void Grouping::close() {
  std::erase(workers_, nullptr);
  if (workers_.empty())
    workers_.push_back(std::make_unique<Worker>(plan_, workspace_, *partitions_));
  if (!is_worth_partitioning()) return;
  workspace_.spec().scheduler.for_each(workers_.size(), [&](std::size_t index) {
    Worker& worker = *workers_[index];
    partitions_->adopt(std::move(worker.table()), std::move(worker.pending()));
  });
  workers_.clear();
  add_parts(std::exchange(partitions_, nullptr));
}

void Grouping::add_parts(const std::shared_ptr<Partitions>& partitions) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = kPartitions; index-- > 0;) {
    if (!partitions->is_empty(index)) parts_.push_back({partitions, index});
  }
}

std::optional<Grouping::Part> Grouping::take_part() {
  const std::scoped_lock lock(mutex_);
  if (parts_.empty()) return std::nullopt;
  Part part = std::move(parts_.back());
  parts_.pop_back();
  return part;
}

void Grouping::emit(const Aggregation::Consumer& consume, std::size_t most_parts) {
  if (!workers_.empty()) return emit_workers(consume);
  std::atomic<std::size_t> taken = 0;
  std::atomic<bool> has_failed = false;
  const std::size_t threads = std::min<std::size_t>(workspace_.threads(), parts_.size());
  workspace_.spec().scheduler.for_each(threads, [&](std::size_t worker) {
    try {
      Scratch scratch;
      while (!has_failed && taken++ < most_parts) {
        const std::optional<Part> part = take_part();
        if (!part) break;
        emit_part(*part, worker, consume, scratch);
      }
    } catch (...) {
      has_failed = true;
      throw;
    }
  });
}

void Grouping::emit_workers(const Aggregation::Consumer& consume) {
  const std::vector<std::unique_ptr<Worker>> workers = std::exchange(workers_, {});
  GroupTable& table = *workers[0]->table();
  Scratch scratch;
  std::vector<std::uint32_t> groups;
  for (const auto& worker : std::span(workers).subspan(1)) {
    groups.resize(worker->table()->size());
    std::iota(groups.begin(), groups.end(), 0);
    table.merge(*worker->table(), groups, scratch);
  }
  emit_table(table, 0, consume);
}

void Grouping::emit_part(const Part& part, unsigned worker, const Aggregation::Consumer& consume,
                         Scratch& scratch) {
  check_interruption();
  const Partitions::Outcome outcome = part.partitions->finish(part.index, scratch);
  if (const auto* finer = std::get_if<std::shared_ptr<Partitions>>(&outcome)) {
    return add_parts(*finer);
  }
  emit_table(*std::get<std::unique_ptr<GroupTable>>(outcome), worker, consume);
}

void Grouping::emit_table(const GroupTable& table, unsigned worker,
                          const Aggregation::Consumer& consume) {
  const auto chosen = contenders_ ? contenders_->choose(table) : std::nullopt;
  if (!chosen) return emit_batches(table, worker, consume);
  GroupTable few(plan_, workspace_.budget());
  Scratch scratch;
  few.merge(table, *chosen, scratch);
  emit_batches(few, worker, consume);
}

}  // namespace lamella::internal::query::aggregate
