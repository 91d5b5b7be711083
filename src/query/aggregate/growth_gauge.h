// Telling from the way in which a thread's table grows whether it should go on growing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::internal::query::aggregate {

enum class Growth : std::uint8_t {
  /// The table is small, or new groups become rare so fast that it will stay of moderate size.
  Settles,
  /// Rows belong to the newest groups, as those of sorted or clustered keys do.
  MovesOn,
  /// New groups keep coming, and most of those have few rows.
  Scatters,
};

/// Judges each time that the groups have about doubled.
class GrowthGauge {
 public:
  /// A table may settle at a few times `local_groups`.
  GrowthGauge(std::size_t local_groups, bool has_texts);

  /// Takes the groups of a block's rows, and the table's groups and bytes after that block.
  Growth note(std::span<const std::uint32_t> groups, std::size_t size, std::uint64_t bytes);

 private:
  std::size_t local_groups_;
  /// Looking rows up in a larger table costs more than setting them aside.
  std::uint64_t most_bytes_;
  /// The table's size at the last judgement, and the rows since then.
  std::size_t judged_size_ = 0;
  std::size_t row_count_ = 0;
  /// The share of rows that began a group in the period before, and the size in the middle of that.
  double earlier_rate_ = 0;
  double earlier_size_ = 0;
};

}  // namespace lamella::internal::query::aggregate
