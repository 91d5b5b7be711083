#include "write/row_group_builder.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"

namespace lamella::internal::write {
namespace {

constexpr std::size_t kSliceRows = 131072;
/// Less work than this is not worth waking a thread for.
constexpr std::uint64_t kParallelBytes = 64 << 10;
/// A row cannot span pages, which hold under 2 GiB with their levels and a codec's framing.
constexpr std::uint64_t kMaxRowBytes = (std::uint64_t{2} << 30) - (std::uint64_t{1} << 20);
/// Before any row group has ended, a guess at how much smaller than its input it will be.
constexpr std::uint64_t kUsualShrinkage = 4;

const ArrayData& column_of(const Batch& batch, const Leaf& leaf) {
  return batch.columns()[leaf.path.front().index].data();
}

}  // namespace

RowGroupBuilder::RowGroupBuilder(std::span<const Leaf> leaves, const Settings& settings,
                                 TaskQueue& queue)
    : settings_(settings), queue_(queue), slice_bytes_(leaves.size()) {
  for (const Leaf& leaf : leaves) columns_.emplace_back(leaf, settings, queue);
}

std::size_t RowGroupBuilder::append(const Batch& batch, std::size_t first, std::uint64_t max_rows) {
  const std::size_t count = choose_slice(
      batch, first, std::min({batch.row_count() - first, kSliceRows, max_rows - row_count_}));
  const std::uint64_t bytes = std::reduce(slice_bytes_.begin(), slice_bytes_.end());
  if (row_count_ == 0) {
    const std::uint64_t guess =
        kUsualShrinkage * settings_.row_group_bytes / divide_up(bytes, count);
    const std::uint64_t expected = std::min(max_rows, usual_rows_ != 0 ? usual_rows_ : guess);
    for (ColumnWriter& column : columns_) column.expect_rows(expected);
  }
  for_each_column(bytes, [&](std::size_t i) {
    columns_[i].append(column_of(batch, columns_[i].leaf()), first, count);
  });
  row_count_ += count;
  input_bytes_ += bytes;
  return count;
}

/// Takes up to `count` rows. Leaves their sizes in `slice_bytes_`.
std::size_t RowGroupBuilder::choose_slice(const Batch& batch, std::size_t first,
                                          std::size_t count) {
  const std::size_t to_next_check = settings_.batch_rows - (row_count_ % settings_.batch_rows);
  std::uint64_t bytes = 0;
  const auto settle_for = [&](std::size_t rows) {
    // A slice that passes a check also ends at one.
    count = rows <= to_next_check ? rows : rows - ((rows - to_next_check) % settings_.batch_rows);
    bytes = measure(batch, first, count);
  };
  settle_for(count);
  const auto is_too_large = [&](std::uint64_t column) {
    return column > settings_.sub_batch_bytes;
  };
  while (count > 1 &&
         (bytes > settings_.slice_bytes || std::ranges::any_of(slice_bytes_, is_too_large))) {
    settle_for(count / 2);
  }

  const std::uint64_t target = settings_.row_group_bytes;
  if (count > to_next_check && size_bound() + bytes >= target) {
    const std::uint64_t size = estimate_size();
    while (count > to_next_check && size + bytes >= target) {
      settle_for(std::max(to_next_check, count / 2));
    }
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (slice_bytes_[i] <= kMaxRowBytes) continue;
    fail<LimitExceeded>("a row holds {} bytes in column \"{}\", but a page holds under 2 GiB",
                        slice_bytes_[i], columns_[i].leaf().name);
  }
  return count;
}

std::uint64_t RowGroupBuilder::measure(const Batch& batch, std::size_t first, std::size_t count) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Leaf& leaf = columns_[i].leaf();
    slice_bytes_[i] = naming_column(
        leaf.name, [&] { return shredded_bytes(leaf, column_of(batch, leaf), first, count); });
  }
  return std::reduce(slice_bytes_.begin(), slice_bytes_.end());
}

bool RowGroupBuilder::is_full() {
  const auto has_most_pages = [this](const ColumnWriter& column) {
    return column.page_count() >= settings_.chunk_pages;
  };
  if (std::ranges::any_of(columns_, has_most_pages)) return true;
  // The row group before may still be in memory, so each gets half of the limit. Ending somewhat
  // sooner at a check keeps to whole batches wherever they are small enough.
  const bool is_at_check = row_count_ % settings_.batch_rows == 0;
  const std::uint64_t memory = settings_.memory_limit / 8 * (is_at_check ? 3 : 4);
  const std::uint64_t target = is_at_check ? settings_.row_group_bytes : UINT64_MAX;
  if (size_bound() < target && held_bytes() < memory) return false;
  if (estimate_size() < target && held_bytes() < memory) return false;
  usual_rows_ = row_count_;
  return true;
}

void RowGroupBuilder::finish(EncodedRowGroup& out) {
  out.row_count = std::exchange(row_count_, 0);
  out.chunks.resize(columns_.size());
  for_each_column(std::exchange(input_bytes_, 0),
                  [&](std::size_t i) { out.chunks[i] = columns_[i].finish_chunk(); });
}

void RowGroupBuilder::for_each_column(std::uint64_t bytes,
                                      const std::function<void(std::size_t)>& work) {
  const auto run = [&](std::size_t i) { naming_column(columns_[i].leaf().name, [&] { work(i); }); };
  std::vector<std::size_t> order(columns_.size());
  std::iota(order.begin(), order.end(), 0);
  if (bytes < kParallelBytes) {
    std::ranges::for_each(order, run);
    return;
  }
  // The largest go first, so that the threads finish together.
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return slice_bytes_[i]; });
  for (const std::size_t i : order) {
    queue_.add(column_tasks_, TaskQueue::Length::Short, [&run, i] { run(i); });
  }
  queue_.wait(column_tasks_);
}

std::uint64_t RowGroupBuilder::size_bound() const {
  std::uint64_t bytes = 0;
  for (const ColumnWriter& column : columns_) bytes += column.size_bound();
  return bytes;
}

std::uint64_t RowGroupBuilder::estimate_size() {
  std::uint64_t bytes = 0;
  for (ColumnWriter& column : columns_) {
    bytes += naming_column(column.leaf().name, [&] { return column.estimate_size(); });
  }
  return bytes;
}

std::uint64_t RowGroupBuilder::held_bytes() const {
  std::uint64_t bytes = 0;
  for (const ColumnWriter& column : columns_) bytes += column.held_bytes();
  return bytes;
}

}  // namespace lamella::internal::write
