// Sets of ordered values, as ranges.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/int256.h"
#include "filter/value_test.h"

namespace lamella::internal::filter {

/// Stands for a value and sorts as SQL sorts it (see key_domain.h). A set holds one kind of key.
using Key = std::variant<Int256, std::string>;

/// The keys from `low` up to but not including `end`. An absent side is unbounded.
struct KeyRange {
  std::optional<Key> low{};
  std::optional<Key> end{};
};

/// What any combination of one column's comparisons with literals comes down to.
class KeySet {
 public:
  /// The empty set.
  KeySet() = default;
  static KeySet all() { return ~KeySet(); }
  static KeySet from(Key low);
  /// Returns the set of the numbers `least + rank`, for ranks in any order and with any repeats. No
  /// key of their type lies below `least` or above `least + last_rank`.
  static KeySet of_ranks(std::vector<std::uint64_t> ranks, const Int256& least,
                         std::uint64_t last_rank);
  static KeySet union_of(std::vector<KeySet> sets);
  static KeySet intersection_of(std::vector<KeySet> sets);

  KeySet operator~() const;
  /// Returns this set without `tail`. Each of the two holds all keys from some key on, and `tail`
  /// starts no earlier.
  KeySet before(const KeySet& tail) const;

  bool is_empty() const { return !starts_inside_ && cut_count() == 0; }
  bool is_all() const { return starts_inside_ && cut_count() == 0; }
  bool has_least() const { return starts_inside_; }
  bool has_greatest() const { return is_inside_after(cut_count()); }
  std::size_t range_count() const { return (cut_count() + (starts_inside_ ? 2 : 1)) / 2; }

  /// Judges the keys from `low` to `high`, both included.
  Verdict judge(const Key& low, const Key& high) const;
  /// Returns the ranges, ascending and with gaps between them.
  std::vector<KeyRange> ranges() const;
  /// Returns the first key of each range and of each gap, as its distance from `least`. The keys
  /// are those of a type of up to 64 bits, whose least key that is.
  std::vector<std::uint64_t> cut_ranks(const Int256& least) const;

 private:
  /// Cuts as their distances from `least`, which is the compact form of a long list of numbers.
  struct RankedCuts {
    Int256 least;
    std::vector<std::uint64_t> ranks;
  };

  static KeySet ranked_union(std::span<const KeySet> sets, const Int256& least);

  std::size_t cut_count() const { return ranked_ ? ranked_->ranks.size() : cuts_.size(); }
  Key cut(std::size_t index) const;
  bool is_inside_after(std::size_t cuts) const { return starts_inside_ != (cuts % 2 == 1); }

  bool starts_inside_ = false;
  /// The cuts ascend, and each is the first key of a range or of a gap.
  std::vector<Key> cuts_;
  /// If this is set, it holds the cuts and `cuts_` is empty.
  std::shared_ptr<const RankedCuts> ranked_;
};

}  // namespace lamella::internal::filter
