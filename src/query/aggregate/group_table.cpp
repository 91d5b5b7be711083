#include "query/aggregate/group_table.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "arrow/array_data.h"
#include "kernels/compact.h"
#include "kernels/compare.h"
#include "query/aggregate/key_shape.h"

namespace lamella::internal::query::aggregate {
namespace {

/// Reducing a block on its own first pays only if its groups have about this many rows each.
constexpr std::size_t kRowsToReduce = 8;

/// An increment must wait for the one before it to the same place. So if one group has most of the
/// rows, as the empty string often does, its rows are counted apart.
void count_rows(std::span<const std::uint32_t> groups, std::uint64_t* counts) {
  constexpr std::size_t kSample = 16;
  const auto sample = groups.first(std::min(groups.size(), kSample));
  const auto is_common = [&](std::uint32_t group) {
    return std::ranges::count(sample, group) > std::ptrdiff_t{kSample / 2};
  };
  const auto candidates = sample.first(sample.size() / 4);
  const auto common = std::ranges::find_if(candidates, is_common);
  if (common == candidates.end()) {
    for (const std::uint32_t group : groups) ++counts[group];
    return;
  }
  Mask rows(groups.size(), false);
  kernels::in_range(groups.data(), sizeof(groups[0]), groups.size(), *common, *common,
                    rows.words());
  counts[*common] += rows.count();
  (~rows).for_each([=](std::size_t row) { ++counts[groups[row]]; });
}

}  // namespace

GroupTable::GroupTable(const Plan& plan, MemoryBudget& budget)
    : plan_(plan), account_(budget), index_(plan.layout, account_) {
  while (counts_.size() < plan.operands.size()) counts_.emplace_back(account_);
  for (const State& state : plan.states) {
    accumulators_.push_back(make_accumulator(plan.operands[state.operand], state, account_));
  }
}

void GroupTable::make_states(std::size_t group_count) {
  if (group_count <= state_count_) return;
  for (auto& counts : counts_) counts.resize(group_count, 0);
  for (const auto& accumulator : accumulators_) accumulator->resize(group_count);
  state_count_ = group_count;
}

void GroupTable::reserve(std::size_t group_count) {
  index_.reserve(group_count);
  make_states(group_count);
}

void GroupTable::find_groups(const std::uint64_t* keys, std::size_t count, std::uint32_t* groups) {
  index_.insert(keys, count, groups, borrows_texts_);
  make_states(size());
}

Assignment GroupTable::assign(std::span<const std::uint32_t> groups,
                              PerFewGroups<std::uint64_t>& tally) const {
  if (size() > kFewGroups || size() * kRowsToReduce > groups.size()) return {groups, {}};
  if (size() == 1) {
    tally[0] = groups.size();
  } else {
    sum_by_group(groups, size(), tally, [](std::size_t) { return 1; });
  }
  return {groups, {tally.data(), size()}};
}

void GroupTable::add(std::span<const std::uint32_t> groups, std::span<const Vector> operands,
                     Scratch& scratch) {
  PerFewGroups<std::uint64_t> tally;
  std::optional<Assignment> all_rows;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const Vector& values = operands[operand];
    if (values.valid.is_empty()) continue;
    if (!values.valid.is_full()) {
      add_valid_rows(operand, groups, values, scratch);
    } else {
      if (!all_rows) all_rows = assign(groups, tally);
      add_operand(operand, *all_rows, values);
    }
  }
}

void GroupTable::add(const KeyedRows& rows, Scratch& scratch) {
  auto* groups = room_for<std::uint32_t>(rows.count, scratch.groups);
  find_groups(rows.keys, rows.count, groups);
  add({groups, rows.count}, rows.operands, scratch);
}

// Accumulators never see a null: the rows that have values are first moved together.
void GroupTable::add_valid_rows(std::size_t operand, std::span<const std::uint32_t> groups,
                                const Vector& values, Scratch& scratch) {
  const auto compact = [&](const void* from, std::size_t width, MutableBuffer& buffer) {
    auto* to = room_for<std::uint8_t>(groups.size() * width, buffer);
    const std::size_t kept = kernels::compact(from, width, values.valid.words(), groups.size(), to);
    return Buffer(nullptr, {to, kept * width});
  };
  const Buffer kept_groups = compact(groups.data(), sizeof(std::uint32_t), scratch.valid_groups);
  Vector kept{.values = values.values, .entry_count = values.entry_count};
  if (values.codes.data() != nullptr) {
    kept.codes = compact(values.codes.data(), sizeof(std::uint32_t), scratch.valid_values);
  } else if (const std::size_t width = plan_.operands[operand].width; width != 0) {
    kept.values = compact(values.values.data(), width, scratch.valid_values);
  }
  PerFewGroups<std::uint64_t> tally;
  const std::size_t count = kept_groups.size() / sizeof(std::uint32_t);
  add_operand(operand, assign({kept_groups.as<std::uint32_t>(), count}, tally), kept);
}

void GroupTable::add_operand(std::size_t operand, const Assignment& rows, const Vector& values) {
  std::uint64_t* counts = counts_[operand].data();
  if (rows.tally.empty()) {
    count_rows(rows.groups, counts);
  } else {
    std::transform(rows.tally.begin(), rows.tally.end(), counts, counts, std::plus());
  }
  for (const std::size_t state : plan_.operands[operand].states) {
    accumulators_[state]->add(rows, values);
  }
}

const std::uint64_t* GroupTable::gather_keys(std::span<const std::uint32_t> groups,
                                             Scratch& scratch) const {
  auto* keys = room_for<std::uint64_t>(groups.size() * plan_.layout.words(), scratch.keys);
  with_key_shape(plan_.layout, [=, stored = key(0)](auto shape) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      shape.copy(stored + (groups[i] * shape.words), keys + (i * shape.words));
    }
  });
  return keys;
}

void GroupTable::merge_states(const GroupTable& other, std::span<const std::uint32_t> from,
                              const std::uint32_t* to) {
  for (std::size_t operand = 0; operand < counts_.size(); ++operand) {
    std::uint64_t* counts = counts_[operand].data();
    const std::uint64_t* added = other.counts_[operand].data();
    for (std::size_t i = 0; i < from.size(); ++i) counts[to[i]] += added[from[i]];
  }
  for (std::size_t state = 0; state < accumulators_.size(); ++state) {
    accumulators_[state]->merge(*other.accumulators_[state], from, to);
  }
}

void GroupTable::merge(const GroupTable& other, std::span<const std::uint32_t> groups,
                       Scratch& scratch) {
  while (!groups.empty()) {
    const auto from = groups.first(std::min(groups.size(), kBlockRows));
    groups = groups.subspan(from.size());
    auto* to = room_for<std::uint32_t>(from.size(), scratch.groups);
    find_groups(other.gather_keys(from, scratch), from.size(), to);
    merge_states(other, from, to);
  }
}

void GroupTable::copy_groups(const GroupTable& other, std::span<const std::uint32_t> groups) {
  Scratch scratch;
  index_.assign(other.gather_keys(groups, scratch), groups.size());
  make_states(size());
  auto* to = room_for<std::uint32_t>(size(), scratch.groups);
  std::iota(to, to + size(), 0);
  merge_states(other, groups, to);
}

Array GroupTable::column(std::size_t position, std::size_t first, std::size_t count) const {
  if (position < plan_.key_count()) {
    return plan_.layout.unpack(position, field_type(plan_.schema, position), key(first), count);
  }
  const Output& output = plan_.outputs[position - plan_.key_count()];
  const std::uint64_t* counts = &counts_[output.operand][first];
  if (output.state) return accumulators_[*output.state]->result(output, {first, {counts, count}});
  Buffer capped;
  if (output.counts_a_key) {
    capped =
        expr::tabulate<std::uint64_t>(count, [=](std::size_t i) { return counts[i] != 0; }).values;
    counts = capped.as<std::uint64_t>();
  }
  return to_array(output.type, Form::Narrow, {counts, sizeof(*counts), count});
}

Batch GroupTable::result(std::size_t first, std::size_t count) const {
  std::vector<Array> columns;
  columns.reserve(plan_.schema->fields.size());
  while (columns.size() < plan_.schema->fields.size()) {
    columns.push_back(column(columns.size(), first, count));
  }
  return {plan_.schema, std::move(columns), count};
}

}  // namespace lamella::internal::query::aggregate
