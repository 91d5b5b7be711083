#include "filter/match_numbers.h"

#include <utility>

#include "base/int128.h"
#include "filter/member_table.h"
#include "kernels/compare.h"

namespace lamella::internal::filter {
namespace {

/// A range that includes both ends.
template <class T>
struct Range {
  T low;
  T high;
};

using NumberRange = Range<Int256>;
using Ranges = std::vector<NumberRange>;
/// A rank is a key's distance from the least of its domain.
using RankRanges = std::vector<Range<std::uint64_t>>;

Ranges number_ranges(const KeySet& keys, const NumberDomain& domain) {
  const std::vector<KeyRange> half_open = keys.ranges();
  Ranges ranges;
  ranges.reserve(half_open.size());
  for (const KeyRange& range : half_open) {
    ranges.push_back({range.low ? std::get<Int256>(*range.low) : domain.min,
                      range.end ? std::get<Int256>(*range.end) - 1 : domain.max});
  }
  return ranges;
}

RankRanges rank_ranges(const KeySet& keys, const NumberDomain& domain) {
  RankRanges ranges;
  ranges.reserve(keys.range_count());
  bool is_inside = keys.has_least();
  if (is_inside) ranges.push_back({0, domain.last_rank()});
  for (const std::uint64_t cut : keys.cut_ranks(domain.min)) {
    if (is_inside) {
      ranges.back().high = cut - 1;
    } else {
      ranges.push_back({cut, domain.last_rank()});
    }
    is_inside = !is_inside;
  }
  return ranges;
}

/// Returns the members of the ranges, cut to the width of T, unless they are far more than those.
template <class T, class End>
std::optional<std::vector<T>> members_of(const std::vector<Range<End>>& ranges) {
  const std::size_t most_members = 32 + (8 * ranges.size());
  std::vector<T> members;
  members.reserve(ranges.size());
  for (const Range<End>& range : ranges) {
    for (End member = range.low;; member = member + 1) {
      if (members.size() == most_members) return std::nullopt;
      members.push_back(load<T>(&member));
      if (member == range.high) break;
    }
  }
  return members;
}

template <class T>
T value_at(const ValueSpan& values, std::size_t index) {
  return load<T>(static_cast<const std::uint8_t*>(values.data) + (index * sizeof(T)));
}

/// Holds ranges of values of type T, and finds a value among them by bisection.
template <class T>
class SortedRanges {
 public:
  template <class End>
  explicit SortedRanges(const std::vector<Range<End>>& ranges) {
    for (const Range<End>& range : ranges) {
      lows_.push_back(load<T>(&range.low));
      highs_.push_back(load<T>(&range.high));
    }
  }

  void operator()(const ValueSpan& values, std::uint64_t* out) const {
    kernels::pack_tests(values.count, out,
                        [&](std::size_t i) { return contains(value_at<T>(values, i)); });
  }

 private:
  bool contains(const T& value) const {
    std::size_t at = 0;
    for (std::size_t size = lows_.size(); size > 1; size -= size / 2) {
      at += lows_[at + (size / 2)] <= value ? size / 2 : 0;
    }
    return lows_[at] <= value && value <= highs_[at];
  }

  std::vector<T> lows_;
  std::vector<T> highs_;
};

template <class T, class End>
Matcher bisecting_matcher(const std::vector<Range<End>>& ranges) {
  return {SortedRanges<T>(ranges), 1.5 * static_cast<double>(std::bit_width(ranges.size()))};
}

Matcher range_matcher(const NumberRange& range, const NumberDomain& domain) {
  const std::size_t width = domain.width;
  const double nanoseconds = 0.04 * static_cast<double>(width);
  if (width == 16) {
    // Most decimals are compared with numbers that take far fewer than their 128 bits.
    const auto is_narrow = [](const Int256& end) { return end > INT64_MIN && end < INT64_MAX; };
    const bool is_open_below = range.low == domain.min;
    const bool is_open_above = range.high == domain.max;
    if ((is_open_below || is_narrow(range.low)) && (is_open_above || is_narrow(range.high))) {
      return {[low = is_open_below ? INT64_MIN : load<std::int64_t>(&range.low),
               high = is_open_above ? INT64_MAX : load<std::int64_t>(&range.high)](
                  const ValueSpan& values, std::uint64_t* out) {
                kernels::in_clamped_range(values.data, values.count, low, high, out);
              },
              nanoseconds};
    }
    const auto low = load<UInt128>(&range.low);
    return {[low, span = load<UInt128>(&range.high) - low](const ValueSpan& values,
                                                           std::uint64_t* out) {
              kernels::pack_tests(values.count, out, [=](std::size_t i) {
                return value_at<UInt128>(values, i) - low <= span;
              });
            },
            1};
  }
  if (!domain.is_float) {
    return {[width, low = range.low.low_word(), high = range.high.low_word()](
                const ValueSpan& values, std::uint64_t* out) {
              kernels::in_range(values.data, width, values.count, low, high, out);
            },
            nanoseconds};
  }
  const double low = float_of_key(load<std::int64_t>(&range.low), width);
  const double high = float_of_key(load<std::int64_t>(&range.high), width);
  return {[width, low, high](const ValueSpan& values, std::uint64_t* out) {
            if (width == 8) {
              kernels::in_double_range(values.data, values.count, low, high, out);
            } else {
              kernels::in_float_range(values.data, values.count, static_cast<float>(low),
                                      static_cast<float>(high), out);
            }
          },
          nanoseconds};
}

// Many ranges of narrow values are looked up by rank.
// That gives all widths, signs and floats one set of loops.

template <class Bits>
void rank_values(const ValueSpan& values, const NumberDomain& domain, std::uint64_t* ranks) {
  const std::uint64_t least = domain.min.low_word();
  if constexpr (sizeof(Bits) > 1) {
    if (domain.is_float) {
      for (std::size_t i = 0; i < values.count; ++i) {
        ranks[i] = float_key(value_at<Bits>(values, i)) - least;
      }
      return;
    }
  }
  for (std::size_t i = 0; i < values.count; ++i) {
    ranks[i] = static_cast<Bits>(value_at<Bits>(values, i) - least);
  }
}

Matcher by_rank(Matcher lookup, const NumberDomain& domain) {
  auto* const rank = domain.width == 1   ? rank_values<std::uint8_t>
                     : domain.width == 2 ? rank_values<std::uint16_t>
                     : domain.width == 4 ? rank_values<std::uint32_t>
                                         : rank_values<std::uint64_t>;
  return {[run = std::move(lookup.run), rank, domain](const ValueSpan& values, std::uint64_t* out) {
            std::array<std::uint64_t, kMatchChunk> ranks;
            for_each_chunk(values, domain.width, out,
                           [&](const ValueSpan& chunk, std::uint64_t* bits) {
                             rank(chunk, domain, ranks.data());
                             run({ranks.data(), chunk.count}, bits);
                           });
          },
          lookup.nanoseconds + 0.3};
}

Matcher bitmap_lookup(const RankRanges& ranges) {
  const std::uint64_t first = ranges.front().low;
  // The bit after the last member stays clear, and stands for every rank outside.
  const std::uint64_t outside = ranges.back().high - first + 1;
  std::vector<std::uint64_t> members(kernels::words_for(outside + 1));
  for (const auto& [low, high] : ranges) {
    kernels::set_bits(members.data(), low - first, high - first + 1);
  }
  return {
      [members = std::move(members), first, outside](const ValueSpan& ranks, std::uint64_t* out) {
        kernels::pack_tests(ranks.count, out, [=, bits = members.data()](std::size_t i) {
          return kernels::get_bit(bits,
                                  std::min(value_at<std::uint64_t>(ranks, i) - first, outside));
        });
      },
      1};
}

std::uint64_t hash_of(std::uint64_t value) { return MemberTable::mix(value); }
std::uint64_t hash_of(UInt128 value) {
  return MemberTable::mix(static_cast<std::uint64_t>(value) +
                          MemberTable::mix(static_cast<std::uint64_t>(value >> 64)));
}

template <class T>
Matcher hash_lookup(std::vector<T> members) {
  MemberTable table(members.size(), [&](std::size_t i) { return hash_of(members[i]); });
  return {[members = std::move(members), table = std::move(table)](const ValueSpan& values,
                                                                   std::uint64_t* out) {
            kernels::pack_tests(values.count, out, [&](std::size_t i) {
              return table.may_contain(hash_of(value_at<T>(values, i)));
            });
            confirm_bits(values.count, out, [&](std::size_t i) {
              const T value = value_at<T>(values, i);
              return table.contains(hash_of(value),
                                    [&](std::size_t member) { return members[member] == value; });
            });
          },
          2};
}

Matcher rank_lookup(const RankRanges& ranges) {
  // Small enough for the cache, or no larger than a hash table would be.
  const std::uint64_t most_bits = std::max<std::uint64_t>(1 << 20, 128 * ranges.size());
  if (ranges.back().high - ranges.front().low < most_bits) return bitmap_lookup(ranges);
  std::optional<std::vector<std::uint64_t>> members = members_of<std::uint64_t>(ranges);
  return members ? hash_lookup(std::move(*members)) : bisecting_matcher<std::uint64_t>(ranges);
}

/// Up to this many ranges, a pass for each beats a lookup.
std::size_t most_passes(const NumberDomain& domain) {
  if (domain.width == 32 || (domain.is_float && domain.width == 2)) return 0;
  return domain.width == 16 ? 2 : 64 / domain.width;
}

}  // namespace

std::optional<std::vector<Int256>> listed_keys(const KeySet& keys, const NumberDomain& domain) {
  return members_of<Int256>(number_ranges(keys, domain));
}

Matcher number_matcher(const KeySet& keys, const NumberDomain& domain) {
  const bool is_many = keys.range_count() > most_passes(domain);
  if (is_many && domain.width <= 8) return by_rank(rank_lookup(rank_ranges(keys, domain)), domain);
  const Ranges ranges = number_ranges(keys, domain);
  if (!is_many) {
    std::vector<Matcher> passes;
    passes.reserve(ranges.size());
    for (const NumberRange& range : ranges) passes.push_back(range_matcher(range, domain));
    return any_of(std::move(passes), domain.width);
  }
  if (domain.width == 32) return bisecting_matcher<Int256>(ranges);
  std::optional<std::vector<UInt128>> members = members_of<UInt128>(ranges);
  return members ? hash_lookup(std::move(*members)) : bisecting_matcher<Int128>(ranges);
}

}  // namespace lamella::internal::filter
