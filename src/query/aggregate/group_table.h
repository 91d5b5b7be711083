// Groups with their keys and states, for one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "query/aggregate/accumulator.h"
#include "query/aggregate/key_index.h"
#include "query/aggregate/plan.h"

namespace lamella::internal::query::aggregate {

/// A thread's working memory for one block, which it uses with any table.
struct Scratch {
  MutableBuffer keys;
  MutableBuffer groups;
  MutableBuffer missed_rows;
  MutableBuffer valid_groups;
  MutableBuffer valid_values;
};

/// Returns room for `count` values. The old contents are lost.
template <class T>
T* room_for(std::size_t count, MutableBuffer& buffer) {
  buffer.clear();
  return buffer.extend<T>(count);
}

/// A block of rows: a packed key for each, and a vector for each of the plan's operands.
struct KeyedRows {
  const std::uint64_t* keys;
  std::span<const Vector> operands;
  std::size_t count;
};

/// A batch of the result has at most this many groups.
inline constexpr std::size_t kBatchGroups = std::size_t{1} << 15;

class GroupTable {
 public:
  GroupTable(const Plan& plan, MemoryBudget& budget);

  std::size_t size() const { return index_.size(); }
  std::uint64_t held_bytes() const { return account_.held_bytes(); }
  const std::uint64_t* key(std::size_t group) const { return index_.key(group); }
  void reserve(std::size_t group_count);
  /// Says whether the strings of the keys that come next outlive the table, and need no copy.
  void set_borrows_texts(bool borrows) { borrows_texts_ = borrows; }

  /// Writes the group of each key, and makes those that are missing.
  void find_groups(const std::uint64_t* keys, std::size_t count, std::uint32_t* groups);
  /// Writes the group of each key, or `KeyIndex::kAbsent`. The table is not empty.
  void find_known_groups(const std::uint64_t* keys, std::size_t count,
                         std::uint32_t* groups) const {
    index_.find(keys, count, groups);
  }
  /// Adds a block of rows, with values for each of the plan's operands. `kPadding` bytes must
  /// follow `groups`. A row without any value needs no group.
  void add(std::span<const std::uint32_t> groups, std::span<const Vector> operands,
           Scratch& scratch);
  void add(const KeyedRows& rows, Scratch& scratch);
  /// Takes over some groups of `other`, as `Accumulator::merge` does.
  void merge(const GroupTable& other, std::span<const std::uint32_t> groups, Scratch& scratch);
  /// Fills an empty table with groups of `other`, in this order. No group can be found in it
  /// afterwards, but other tables can merge from it.
  void copy_groups(const GroupTable& other, std::span<const std::uint32_t> groups);

  /// Throws ArrayTooLarge if the strings of these groups are too long for one batch.
  Batch result(std::size_t first, std::size_t count) const;
  /// Returns one column of the result.
  Array column(std::size_t position, std::size_t first, std::size_t count) const;

 private:
  void make_states(std::size_t group_count);
  const std::uint64_t* gather_keys(std::span<const std::uint32_t> groups, Scratch& scratch) const;
  void merge_states(const GroupTable& other, std::span<const std::uint32_t> from,
                    const std::uint32_t* to);
  Assignment assign(std::span<const std::uint32_t> groups,
                    PerFewGroups<std::uint64_t>& tally) const;
  void add_operand(std::size_t operand, const Assignment& rows, const Vector& values);
  void add_valid_rows(std::size_t operand, std::span<const std::uint32_t> groups,
                      const Vector& values, Scratch& scratch);

  const Plan& plan_;
  Account account_;
  KeyIndex index_;
  bool borrows_texts_ = false;
  /// The groups that have states, which may be more than have keys.
  std::size_t state_count_ = 0;
  /// `counts_` has a vector for each operand, and there is an accumulator for each state.
  std::vector<CountedVector<std::uint64_t>> counts_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
};

}  // namespace lamella::internal::query::aggregate
