#include "query/aggregate/partitions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/interruption.h"

namespace lamella::internal::query::aggregate {
namespace {

/// Returns the size of the largest table that is worth putting in order. Each string of a key is
/// copied from a place of its own, which costs further cache misses.
std::uint64_t cached_table_bytes(const RecordLayout& layout) {
  return layout.text_count() == 0 ? 8 << 20 : 4 << 20;
}

}  // namespace

Partitions::Partitions(const Plan& plan, Workspace& workspace, std::shared_ptr<Partitions> parent)
    : plan_(plan),
      workspace_(workspace),
      parent_(std::move(parent)),
      depth_(parent_ ? parent_->depth_ + 1 : 0),
      account_(workspace.budget()) {}

void Partitions::drain(PendingRows& rows, std::size_t start) {
  if (rows.held_bytes() <= workspace_.pending_bytes()) return;
  Scratch scratch;
  for (std::size_t turn = 0; turn < kPartitions; ++turn) {
    const std::size_t partition = (start + turn) % kPartitions;
    if (!rows.holds(partition)) continue;
    check_interruption();
    workspace_.has_room_for_groups() ? fold(rows, partition, scratch) : rows.spill(partition);
  }
  rows.drop_held();
}

void Partitions::fold(const PendingRows& rows, std::size_t partition, Scratch& scratch) {
  Folded& folded = folded_[partition];
  const std::scoped_lock lock(folded.mutex);
  // A table whose growth failed half way must not be left for other workers to use.
  std::unique_ptr<GroupTable> table = std::move(folded.table);
  if (!table) table = std::make_unique<GroupTable>(plan_, workspace_.budget());
  rows.read_held(partition, [&](const KeyedRows& block) { table->add(block, scratch); });
  folded.table = std::move(table);
}

void Partitions::adopt(std::unique_ptr<GroupTable> table, std::unique_ptr<PendingRows> rows) {
  const std::size_t group_count = table->size();
  Adopted adopted{std::move(table), std::move(rows), CountedVector<std::uint32_t>(account_)};
  adopted.groups.resize(group_count);
  const std::span groups(adopted.groups.data(), group_count);
  CountedBlock digits(account_, group_count);
  const std::span partitions(digits.data(), group_count);
  with_key_shape(plan_.layout, [=, keys = adopted.table->key(0), depth = depth_](auto shape) {
    for (std::size_t group = 0; group < group_count; ++group) {
      partitions[group] = partition_of(shape.hash(keys + (group * shape.words)), depth);
    }
  });
  auto& starts = adopted.starts;
  for (const std::uint8_t partition : partitions) ++starts[partition];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t group = group_count; group-- > 0;) groups[--starts[partitions[group]]] = group;

  // A table that is still in cache is put in order now, so that each partition reads one stretch.
  if (group_count != 0 && adopted.table->held_bytes() <= cached_table_bytes(plan_.layout) &&
      !plan_.keeps_values() && !workspace_.is_scarce()) {
    auto ordered = std::make_unique<GroupTable>(plan_, workspace_.budget());
    ordered->copy_groups(*adopted.table, groups);
    adopted.table = std::move(ordered);
    std::iota(groups.begin(), groups.end(), 0);
  }
  const std::scoped_lock lock(adopting_);
  adopted_.push_back(std::move(adopted));
}

bool Partitions::is_empty(std::size_t partition) const {
  return !folded_[partition].table && std::ranges::all_of(adopted_, [&](const Adopted& adopted) {
    return adopted.groups_in(partition).empty() &&
           (!adopted.rows || adopted.rows->is_empty(partition));
  });
}

bool Partitions::must_split(const GroupTable& table) const {
  return depth_ + 1 < kPartitionShifts.size() && table.size() > 1 &&
         workspace_.must_split(table.held_bytes());
}

Partitions::Outcome Partitions::finish(std::size_t partition, Scratch& scratch) {
  std::unique_ptr<GroupTable> table = std::move(folded_[partition].table);
  if (!table) table = std::make_unique<GroupTable>(plan_, workspace_.budget());
  table->reserve(groups_per_partition_ * 9 / 8);
  table->set_borrows_texts(true);
  for (const Adopted& adopted : adopted_) {
    table->merge(*adopted.table, adopted.groups_in(partition), scratch);
  }

  std::shared_ptr<Partitions> finer;
  std::unique_ptr<PendingRows> overflow;
  const PendingRows::Visitor add = [&](const KeyedRows& block) {
    if (!finer && must_split(*table)) {
      finer = std::make_shared<Partitions>(plan_, workspace_, shared_from_this());
      overflow = std::make_unique<PendingRows>(plan_, workspace_, finer->depth_);
    }
    if (!finer) return table->add(block, scratch);
    overflow->add(block);
    finer->drain(*overflow);
  };
  for (const Adopted& adopted : adopted_) {
    if (!adopted.rows) continue;
    table->set_borrows_texts(true);
    adopted.rows->read_held(partition, add);
    table->set_borrows_texts(false);
    adopted.rows->read_spilled(partition, add);
  }

  groups_per_partition_ = finer ? 0 : table->size();
  if (!finer) return table;
  finer->adopt(std::move(table), std::move(overflow));
  return finer;
}

}  // namespace lamella::internal::query::aggregate
