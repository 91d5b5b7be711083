#include "filter/key_set.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

namespace lamella::internal::filter {
namespace {

/// Returns a word that sorts as the key does, except that different keys may tie. Sorting a long
/// list by these seldom has to fetch the keys themselves.
std::uint64_t abbreviated(const Key& key) {
  if (const auto* number = std::get_if<Int256>(&key)) {
    if (*number != Int256(static_cast<std::int64_t>(number->low_word()))) {
      return number->is_negative() ? 0 : std::numeric_limits<std::uint64_t>::max();
    }
    return number->low_word() ^ (std::uint64_t{1} << 63);
  }
  const auto& bytes = std::get<std::string>(key);
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < sizeof(word); ++i) {
    word = (word << 8) | (i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0U);
  }
  return word;
}

/// Sorts a long list by its digits, of which it skips those that all the ranks share.
void sort_ranks(std::vector<std::uint64_t>& ranks) {
  constexpr int kDigitBits = 11;
  constexpr std::size_t kDigits = std::size_t{1} << kDigitBits;
  if (ranks.size() < kDigits) return std::sort(ranks.begin(), ranks.end());
  if (std::ranges::is_sorted(ranks)) return;
  std::uint64_t varying = 0;
  for (const std::uint64_t rank : ranks) varying |= rank ^ ranks[0];
  std::vector<std::uint64_t> spare(ranks.size());
  for (int shift = 0; shift < 64; shift += kDigitBits) {
    const auto digit = [shift](std::uint64_t rank) { return (rank >> shift) % kDigits; };
    if (digit(varying) == 0) continue;
    std::array<std::size_t, kDigits> places{};
    for (const std::uint64_t rank : ranks) ++places[digit(rank)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const std::uint64_t rank : ranks) spare[places[digit(rank)]++] = rank;
    ranks.swap(spare);
  }
}

}  // namespace

KeySet KeySet::of_ranks(std::vector<std::uint64_t> ranks, const Int256& least,
                        std::uint64_t last_rank) {
  sort_ranks(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::vector<std::uint64_t> cuts;
  cuts.reserve(2 * ranks.size());
  for (const std::uint64_t rank : ranks) {
    if (!cuts.empty() && cuts.back() == rank) {
      cuts.pop_back();
    } else if (rank != 0) {
      cuts.push_back(rank);
    }
    if (rank != last_rank) cuts.push_back(rank + 1);
  }
  KeySet set;
  set.starts_inside_ = !ranks.empty() && ranks[0] == 0;
  set.ranked_ = std::make_shared<const RankedCuts>(RankedCuts{least, std::move(cuts)});
  return set;
}

KeySet KeySet::from(Key low) {
  KeySet set;
  set.cuts_.push_back(std::move(low));
  return set;
}

KeySet KeySet::operator~() const {
  KeySet complement = *this;
  complement.starts_inside_ = !starts_inside_;
  return complement;
}

KeySet KeySet::before(const KeySet& tail) const {
  if (starts_inside_ == tail.starts_inside_ && cuts_ == tail.cuts_) return {};
  KeySet set;
  set.starts_inside_ = starts_inside_;
  set.cuts_.reserve(cuts_.size() + tail.cuts_.size());
  set.cuts_.insert(set.cuts_.end(), cuts_.begin(), cuts_.end());
  set.cuts_.insert(set.cuts_.end(), tail.cuts_.begin(), tail.cuts_.end());
  return set;
}

// Unites each half of the sets, and merges the two results.
KeySet KeySet::ranked_union(std::span<const KeySet> sets, const Int256& least) {
  if (sets.size() == 1) return sets[0];
  const KeySet left = ranked_union(sets.first(sets.size() / 2), least);
  const KeySet right = ranked_union(sets.subspan(sets.size() / 2), least);
  if (left.is_empty() || right.is_empty()) return left.is_empty() ? right : left;
  const std::vector<std::uint64_t> a = left.cut_ranks(least);
  const std::vector<std::uint64_t> b = right.cut_ranks(least);

  KeySet result;
  result.starts_inside_ = left.starts_inside_ || right.starts_inside_;
  std::vector<std::uint64_t> cuts;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const std::uint64_t rank = j == b.size() || (i < a.size() && a[i] < b[j]) ? a[i] : b[j];
    i += i < a.size() && a[i] == rank ? 1 : 0;
    j += j < b.size() && b[j] == rank ? 1 : 0;
    const bool is_inside = left.is_inside_after(i) || right.is_inside_after(j);
    if (is_inside != result.is_inside_after(cuts.size())) cuts.push_back(rank);
  }
  result.ranked_ = std::make_shared<const RankedCuts>(RankedCuts{least, std::move(cuts)});
  return result;
}

// One sweep over all the cuts, counting the sets that are open.
KeySet KeySet::union_of(std::vector<KeySet> sets) {
  for (const KeySet& set : sets) {
    if (set.ranked_) return ranked_union(sets, set.ranked_->least);
  }
  struct Edge {
    std::uint64_t abbreviation;
    Key* key;
    int change;
  };
  constexpr std::size_t kPrefetchDistance = 16;
  std::vector<Edge> edges;
  edges.reserve(2 * sets.size());
  std::ptrdiff_t open = 0;
  for (KeySet& set : sets) {
    open += set.starts_inside_ ? 1 : 0;
    for (std::size_t i = 0; i < set.cuts_.size(); ++i) {
      edges.push_back(
          {abbreviated(set.cuts_[i]), &set.cuts_[i], set.is_inside_after(i + 1) ? 1 : -1});
    }
  }
  std::sort(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) {
    return a.abbreviation != b.abbreviation ? a.abbreviation < b.abbreviation : *a.key < *b.key;
  });

  KeySet result;
  result.starts_inside_ = open > 0;
  result.cuts_.reserve(edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (i + kPrefetchDistance < edges.size()) __builtin_prefetch(edges[i + kPrefetchDistance].key);
    open += edges[i].change;
    if (i + 1 < edges.size() && *edges[i + 1].key == *edges[i].key) continue;
    if ((open > 0) != result.has_greatest()) result.cuts_.push_back(std::move(*edges[i].key));
  }
  return result;
}

KeySet KeySet::intersection_of(std::vector<KeySet> sets) {
  for (KeySet& set : sets) set.starts_inside_ = !set.starts_inside_;
  return ~union_of(std::move(sets));
}

Key KeySet::cut(std::size_t index) const {
  if (!ranked_) return cuts_[index];
  return ranked_->least + Int256::from_unsigned(ranked_->ranks[index]);
}

Verdict KeySet::judge(const Key& low, const Key& high) const {
  const auto judge_by = [&](const auto& cuts, auto key_of) {
    const auto next = std::ranges::upper_bound(cuts, low, {}, key_of);
    if (high < low || (next != cuts.end() && key_of(*next) <= high)) return Verdict::Maybe;
    return is_inside_after(next - cuts.begin()) ? Verdict::Always : Verdict::Never;
  };
  if (!ranked_) return judge_by(cuts_, std::identity());
  return judge_by(ranked_->ranks, [&](std::uint64_t rank) {
    return Key(ranked_->least + Int256::from_unsigned(rank));
  });
}

std::vector<KeyRange> KeySet::ranges() const {
  std::vector<KeyRange> ranges(starts_inside_ ? 1 : 0);
  ranges.reserve(range_count());
  for (std::size_t i = 0; i < cut_count(); ++i) {
    if (is_inside_after(i + 1)) {
      ranges.push_back({.low = cut(i)});
    } else {
      ranges.back().end = cut(i);
    }
  }
  return ranges;
}

// A distance fits one word, so the low words alone give it.
std::vector<std::uint64_t> KeySet::cut_ranks(const Int256& least) const {
  std::vector<std::uint64_t> ranks;
  if (ranked_) {
    ranks = ranked_->ranks;
    for (std::uint64_t& rank : ranks) rank += ranked_->least.low_word() - least.low_word();
  }
  for (const Key& key : cuts_) ranks.push_back(std::get<Int256>(key).low_word() - least.low_word());
  return ranks;
}

}  // namespace lamella::internal::filter
