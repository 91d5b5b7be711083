// Finding groups without hashing, by dictionary codes and by integers of a narrow range.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "query/aggregate/column_reader.h"

namespace lamella::internal::query::aggregate {

/// An array with a group for every combination of the keys' codes. An integer that comes without a
/// small dictionary has its distance from the start of a range as its code. A combination is looked
/// up by value when a row first has it, and all are forgotten when a dictionary or a range changes.
class CodeMap {
 public:
  /// Writes the group of each of `rows`, which is below 2^31.
  using Resolver = std::function<void(std::span<const std::uint32_t> rows, std::uint32_t* groups)>;

  /// Returns false, and writes no group, unless the combinations are few enough.
  bool find_groups(std::span<const Column> columns, std::span<const Vector> keys,
                   const Resolver& resolve, std::uint32_t* groups);

 private:
  /// What the codes of one key mean. The last code is that of null.
  struct Axis {
    bool operator==(const Axis& other) const {
      return entries.data() == other.entries.data() && start == other.start && size == other.size;
    }

    /// A dictionary's entries, or nothing for a range. The address of the entries tells
    /// dictionaries apart, since they are held here.
    Buffer entries{};
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };

  Axis axis_for_range(std::size_t key, const Vector& values, std::size_t width);
  bool choose_axes(std::span<const Column> columns, std::span<const Vector> keys);
  Buffer codes_of(std::size_t key, const Vector& values) const;
  void look_up(const std::uint32_t* codes, std::size_t count, const Resolver& resolve,
               std::uint32_t* groups);

  std::vector<Axis> axes_;
  MutableBuffer groups_;
  /// The rows that have come since `groups_` was last cleared.
  std::uint64_t row_count_ = 0;
  /// For each key that has a range, the block's values as 64-bit integers.
  std::vector<Buffer> integers_;
  MutableBuffer scratch_;
};

}  // namespace lamella::internal::query::aggregate
