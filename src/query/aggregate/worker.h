// One thread's share of a grouping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "query/aggregate/code_map.h"
#include "query/aggregate/group_table.h"
#include "query/aggregate/growth_gauge.h"
#include "query/aggregate/partitions.h"
#include "query/aggregate/pending_rows.h"

namespace lamella::internal::query::aggregate {

/// Aggregates into a table of its own for as long as that reduces the rows and memory allows. After
/// that it sets rows aside by partition, apart from those of the table's groups if they are many.
class Worker {
 public:
  /// Tables that the worker has no more use for go to `partitions`.
  Worker(const Plan& plan, Workspace& workspace, Partitions& partitions);

  /// Returns how many rows of these inputs a block may have. They are fewer under a low limit.
  std::size_t block_rows(Feed feed, std::span<const Array> inputs) const;
  void add(Feed feed, const Block& block);

  /// The table and the pending rows may be moved out once no more rows come.
  std::unique_ptr<GroupTable>& table() { return table_; }
  /// Returns the rows set aside, or null while the worker has done with a single table.
  std::unique_ptr<PendingRows>& pending() { return pending_; }

 private:
  enum class Mode : std::uint8_t {
    /// All rows go to the table.
    Grow,
    /// The table gains no group, and the rows that it lacks a group for are set aside.
    Probe,
    /// All rows are set aside.
    Bypass,
  };

  struct Readers {
    std::vector<ColumnReader> keys;
    std::vector<ColumnReader> columns;
  };

  void read(Feed feed, const Block& block);
  Vector make_operand(const Operand& operand, const Block& block) const;
  const std::uint64_t* pack_keys(std::size_t count);
  const std::uint64_t* pack_keys(std::span<const std::uint32_t> rows);
  std::span<const std::uint32_t> find_groups(std::size_t count);
  void grow(std::size_t count);
  void probe(std::size_t count);
  void bypass(std::size_t count);
  void enter(Mode mode);
  void replace_table();

  const Plan& plan_;
  Workspace& workspace_;
  Partitions& partitions_;
  /// The readers of each feed.
  std::vector<Readers> readers_;
  /// The vectors of the current block. An operand of another feed has no rows.
  std::vector<Vector> keys_;
  std::vector<Vector> columns_;
  std::vector<Vector> operands_;
  Scratch scratch_;
  CodeMap code_map_;
  std::unique_ptr<GroupTable> table_;
  GrowthGauge gauge_;
  Mode mode_ = Mode::Grow;
  /// The rows since the mode began or was last judged, and those of them that found no group.
  std::uint64_t recent_rows_ = 0;
  std::uint64_t recent_misses_ = 0;
  /// After this many bypassed rows a new table is tried, since the keys may have changed in kind.
  std::uint64_t patience_;
  std::uint64_t replaced_bytes_ = 0;
  std::unique_ptr<PendingRows> pending_;
};

}  // namespace lamella::internal::query::aggregate
