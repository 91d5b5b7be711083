#include "loader/window.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"

namespace lamella::internal::loader {
namespace {

/// Puts the runs in a random order in which any `strata` in a row are from as many different parts
/// of the window. Dealing them independently would give a round clumps and gaps.
void shuffle_evenly(std::span<std::uint32_t> runs, std::size_t strata, Random& random) {
  strata = std::min(strata, runs.size());
  std::vector<std::uint32_t> sorted(runs.begin(), runs.end());
  std::vector<std::span<std::uint32_t>> parts;
  for (std::size_t i = 0; i < strata; ++i) {
    const std::size_t begin = i * runs.size() / strata;
    const std::size_t end = (i + 1) * runs.size() / strata;
    random.shuffle(parts.emplace_back(std::span(sorted).subspan(begin, end - begin)));
  }
  random.shuffle(std::span(parts));
  for (std::size_t turn = 0, dealt = 0; dealt < runs.size(); ++turn) {
    for (const std::span<std::uint32_t> part : parts) {
      if (turn < part.size()) runs[dealt++] = part[turn];
    }
  }
}

}  // namespace

Window::Window(const Plan& plan, std::span<const BlockPart> parts, BatchReader rows,
               std::uint64_t seed)
    : plan_(plan),
      seed_(seed),
      round_rows_(plan.window.round_batches * plan.options.batch_rows),
      columns_(plan.source.schema()->fields.size()) {
  read(parts, rows);
  runs_.resize(divide_up(row_count_, plan.window.run_rows));
  std::iota(runs_.begin(), runs_.end(), 0);
  if (!plan.options.shuffle) return;
  Random random({seed_});
  const std::uint64_t run_rows = plan.window.run_rows;
  if (run_rows == 1) {
    random.shuffle(std::span(runs_));
  } else {
    shuffle_evenly(std::span(runs_).first(row_count_ / run_rows), divide_up(round_rows_, run_rows),
                   random);
  }
}

void Window::read(std::span<const BlockPart> parts, BatchReader& rows) {
  std::uint32_t batch_count = 0;
  RowRange unused;  // of the last batch
  const auto pass = [&](std::uint64_t count, bool is_wanted) {
    while (count > 0) {
      if (unused.size() == 0) {
        const std::optional<Batch> batch = rows.next();
        if (!batch) fail_with_other_rows();
        hold(*batch);
        ++batch_count;
        unused = {0, batch->row_count()};
      }
      const std::uint64_t here = std::min(count, unused.size());
      if (is_wanted) {
        segments_.push_back({RowRange{row_count_, row_count_ + here},
                             RowRef{batch_count - 1, static_cast<std::uint32_t>(unused.begin)}});
        row_count_ += here;
      }
      unused.begin += here;
      count -= here;
    }
  };
  for (const BlockPart& part : parts) {
    pass(part.skipped, false);
    pass(part.count, true);
    pass(part.block.passing - part.skipped - part.count, false);
  }
  if (unused.size() != 0 || rows.next()) fail_with_other_rows();
}

void Window::hold(const Batch& batch) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].push_back(batch.columns()[i]);
    held_bytes_ += retained_bytes(batch.columns()[i]);
  }
  if (const auto limit = plan_.source.options().memory_limit; limit && held_bytes_ > *limit) {
    fail<LimitExceeded>(
        "the rows that are shuffled together take over {} bytes, which is memory_limit; lower "
        "shuffle_bytes or batch_rows",
        *limit);
  }
}

std::vector<Batch> Window::round(std::uint64_t index) const {
  const std::uint64_t begin = index * round_rows_;
  const RowRange places{begin, index + 1 == round_count() ? row_count_ : begin + round_rows_};
  std::vector<RowRun> runs = dealt_to(places);
  std::vector<RowRef> rows(places.size());
  RowRef* out = rows.data();
  for (const auto [first, count] : runs) {
    for (std::uint32_t i = 0; i < count; ++i) *out++ = {first.array, first.row + i};
  }
  if (plan_.window.run_rows == 1) runs.clear();
  if (plan_.options.shuffle) Random({seed_, index}).shuffle(std::span(rows));
  std::vector<Batch> batches;
  gather(rows, runs, batches);
  return batches;
}

std::vector<RowRun> Window::dealt_to(RowRange places) const {
  const std::uint64_t run_rows = plan_.window.run_rows;
  std::vector<RowRun> runs;
  runs.reserve((places.size() / run_rows) + segments_.size() + 1);
  for (std::uint64_t place = places.begin; place < places.end;) {
    const std::uint64_t in_run = place % run_rows;
    const std::uint64_t row = (runs_[place / run_rows] * run_rows) + in_run;
    const Segment& segment = *std::ranges::upper_bound(
        segments_, row, {}, [](const Segment& each) { return each.places.end; });
    const auto first = static_cast<std::uint32_t>(segment.first.row + (row - segment.places.begin));
    const std::uint64_t count =
        std::min({run_rows - in_run, places.end - place, segment.places.end - row});
    runs.push_back({RowRef{segment.first.array, first}, static_cast<std::uint32_t>(count)});
    place += count;
  }
  return runs;
}

void Window::gather(std::span<const RowRef> rows, std::span<const RowRun> runs,
                    std::vector<Batch>& out) const {
  const std::size_t batch_rows = plan_.options.batch_rows;
  std::vector<Array> columns;
  columns.reserve(columns_.size());
  try {
    for (const std::vector<Array>& arrays : columns_) {
      check_interruption();
      prefetch_rows(arrays, runs);
      columns.push_back(take(arrays, rows));
    }
  } catch (const ArrayTooLarge&) {
    if (rows.size() <= batch_rows) throw;
    columns.clear();
    const std::size_t half = round_up(rows.size() / 2, batch_rows);
    gather(rows.first(half), {}, out);
    return gather(rows.subspan(half), {}, out);
  }
  const Batch all(plan_.source.schema(), std::move(columns), rows.size());
  for (std::size_t first = 0; first < rows.size(); first += batch_rows) {
    out.push_back(all.slice(first, std::min(batch_rows, rows.size() - first)));
  }
}

}  // namespace lamella::internal::loader
