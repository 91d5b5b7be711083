#include "query/aggregate/growth_gauge.h"

#include <algorithm>
#include <utility>

namespace lamella::internal::query::aggregate {

// A string that is compared lies apart from its key, and costs further cache misses.
GrowthGauge::GrowthGauge(std::size_t local_groups, bool has_texts)
    : local_groups_(local_groups), most_bytes_(has_texts ? 8 << 20 : 24 << 20) {}

// Among equally frequent keys, the rate of new groups falls in a straight line as the table fills,
// and reaches zero at the number of keys. Two periods give that line.
Growth GrowthGauge::note(std::span<const std::uint32_t> groups, std::size_t size,
                         std::uint64_t bytes) {
  row_count_ += groups.size();
  if (size < std::max(judged_size_ * 7 / 4, (local_groups_ / 10) + 1)) return Growth::Settles;
  const std::size_t old_size = std::exchange(judged_size_, size);
  const double rate = static_cast<double>(size - old_size) / std::exchange(row_count_, 0);
  const double middle = static_cast<double>(old_size + size) / 2;
  const double fall = std::exchange(earlier_rate_, rate) - rate;
  const double gain = middle - std::exchange(earlier_size_, middle);
  const std::size_t most_groups =
      std::min<std::uint64_t>(4 * local_groups_, most_bytes_ * size / bytes);
  if (size <= most_groups && (old_size == 0 || rate * gain <= fall * (most_groups - middle))) {
    return Growth::Settles;
  }
  const std::size_t old_rows =
      std::ranges::count_if(groups, [=](std::uint32_t group) { return group < old_size; });
  if (rate > 0.5 || old_rows * 4 > groups.size()) return Growth::Scatters;
  // A table is given up only once merging it will be mostly work on groups, not on partitions.
  return size < local_groups_ / 3 ? Growth::Settles : Growth::MovesOn;
}

}  // namespace lamella::internal::query::aggregate
