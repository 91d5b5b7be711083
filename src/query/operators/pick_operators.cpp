#include "query/operators/pick_operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>
#include <vector>

#include "arrow/combine.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/random.h"

namespace lamella::internal::query {
namespace {

Report::Step step_of(const Pick& pick) {
  return {pick.seed ? "sample" : "tail", fmt::format("{} rows", pick.count)};
}

Batch rows_at(const Batch& batch, const std::shared_ptr<const Schema>& schema,
              std::span<const RowRef> rows) {
  std::vector<Array> columns = batch.columns();
  for (Array& column : columns) column = take({&column, 1}, rows);
  return {schema, std::move(columns), rows.size()};
}

/// The rows that may yet be picked, of those that it has been given.
class Candidates {
 public:
  Candidates(std::shared_ptr<const Schema> schema, Pick pick,
             std::optional<std::uint64_t> most_bytes)
      : schema_(std::move(schema)), pick_(pick), most_bytes_(most_bytes) {}

  void add(const Batch& batch) {
    if (pick_.seed) {
      hold(batch, [&] { return random_.next(); });
      if (row_count_ / 2 > pick_.count) keep_lowest_lots();
      return;
    }
    hold(batch);
    while (row_count_ - held_.front().row_count() >= pick_.count) drop_first();
  }

  std::vector<Batch> finish() && {
    if (row_count_ > pick_.count && pick_.seed) keep_lowest_lots();
    if (row_count_ > pick_.count) {
      const std::size_t extra = row_count_ - pick_.count;
      held_.front() = held_.front().slice(extra, held_.front().row_count() - extra);
    }
    return {held_.begin(), held_.end()};
  }

 private:
  static std::uint64_t bytes_of_rows(const Batch& batch) {
    std::uint64_t bytes = 0;
    for (const Array& column : batch.columns()) bytes += retained_bytes(column);
    return bytes;
  }

  void hold(const Batch& batch) {
    // One batch is the least that a pass needs, however large it is.
    if (most_bytes_ && bytes_ > *most_bytes_ && row_count_ < pick_.count) {
      fail<LimitExceeded>("the {} of {} rows does not fit memory_limit", step_of(pick_).name,
                          pick_.count);
    }
    held_.push_back(batch);
    row_count_ += batch.row_count();
    if (most_bytes_) bytes_ += bytes_of_rows(batch);
  }

  /// Holds the rows whose lots, which `next_lot` gives one by one, may still win.
  template <class NextLot>
  void hold(const Batch& batch, NextLot next_lot) {
    std::vector<RowRef> rows;
    for (std::uint32_t row = 0; row < batch.row_count(); ++row) {
      if (const std::uint64_t lot = next_lot(); lot <= highest_lot_) {
        rows.push_back({0, row});
        lots_.push_back(lot);
      }
    }
    if (!rows.empty()) hold(rows_at(batch, schema_, rows));
  }

  void drop_first() {
    row_count_ -= held_.front().row_count();
    if (most_bytes_) bytes_ -= bytes_of_rows(held_.front());
    held_.pop_front();
  }

  void keep_lowest_lots() {
    const std::vector<std::uint64_t> lots = std::exchange(lots_, {});
    std::vector<std::uint64_t> ranked = lots;
    std::ranges::nth_element(ranked, ranked.begin() + (pick_.count - 1));
    highest_lot_ = ranked[pick_.count - 1];
    row_count_ = bytes_ = 0;
    auto lot = lots.begin();
    for (const Batch& batch : std::exchange(held_, {})) hold(batch, [&] { return *lot++; });
  }

  std::shared_ptr<const Schema> schema_;
  Pick pick_;
  std::optional<std::uint64_t> most_bytes_;
  std::deque<Batch> held_;
  std::uint64_t row_count_ = 0;
  std::uint64_t bytes_ = 0;
  /// A sample is the rows with the lowest lots. `lots_` has one for each row that is held.
  std::vector<std::uint64_t> lots_;
  std::uint64_t highest_lot_ = UINT64_MAX;
  Random random_{pick_.seed.value_or(0)};
};

std::vector<Batch> pick_among(BatchReader rows, Pick pick,
                              std::optional<std::uint64_t> most_bytes) {
  if (pick.count == 0) return {};
  Candidates candidates(std::make_shared<const Schema>(rows.schema()), pick, most_bytes);
  for (const Batch& batch : rows) candidates.add(batch);
  return std::move(candidates).finish();
}

class PickOperator final : public Operator {
 public:
  PickOperator(const OperatorPtr& input, Pick pick)
      : Operator(input->schema(), input), pick_(pick) {}

  std::optional<Report::Step> describe() const override { return step_of(pick_); }

  BatchReader batches(QueryRun& run) const override {
    return deferred(schema(), [this, &run] {
      std::vector<Batch> picked =
          pick_among(input()->batches(run), pick_, run.context()->sort_bytes());
      return noting_output(reader_of(schema(), std::move(picked)), *this, run);
    });
  }

  std::uint64_t count(QueryRun& run) const override {
    return std::min(pick_.count, input()->count(run));
  }

 private:
  void add_memory_use(MemoryUsers& users) const override { ++users.sorts; }

  Pick pick_;
};

/// Returns `count` of `total` rows, all sets being equally likely, by Floyd's algorithm.
RowSelection random_rows(std::uint64_t total, std::uint64_t count, std::uint64_t seed) {
  if (count > total - count) return random_rows(total, total - count, seed).complement();
  std::unordered_set<std::uint64_t> drawn(count);
  Random random({seed});
  random.skip(total - count);
  for (std::uint64_t last = total - count; last < total; ++last) {
    if (last % 65536 == 0) check_interruption();
    if (!drawn.insert(random.below(last + 1)).second) drawn.insert(last);
  }
  std::vector<std::uint64_t> rows(drawn.begin(), drawn.end());
  std::ranges::sort(rows);
  return RowSelection::from_rows(rows, total);
}

class TablePick final : public Operator {
 public:
  TablePick(table::TableScan candidates, scan::TableRequest request, ReadOptions options, Pick pick)
      : Operator(candidates.schema(), nullptr),
        candidates_(std::move(candidates)),
        request_(std::move(request)),
        options_(std::move(options)),
        pick_(pick) {}

  std::optional<Report::Step> describe() const override { return step_of(pick_); }

  BatchReader batches(QueryRun& run) const override {
    return deferred(schema(), [this, &run] {
      return noting_output(scan_of(choose(run)).batches(run.recorder(), run.context()), *this, run);
    });
  }

  std::uint64_t count(QueryRun& run) const override { return choose(run).selected_count(); }

  /// Only the rows of a filter are unknown before it has run.
  ReadPlan plan(QueryRun& run) const override {
    return (request_.where ? candidates_ : scan_of(choose(run))).plan(run.recorder());
  }

 private:
  table::TableScan scan_of(RowSelection rows) const {
    scan::TableRequest request{.columns = request_.columns,
                               .rows = std::move(rows),
                               .row_number_column = request_.row_number_column};
    return {candidates_.table(), request, options_};
  }

  RowSelection choose(QueryRun& run) const {
    const RowSelection all =
        request_.rows.value_or(RowSelection::all(candidates_.table()->row_count()));
    // A table's log may have deleted rows, which keep their numbers.
    if (!request_.where && scan_of(all).count(nullptr, run.context()) == all.selected_count()) {
      RowSelection rows = all.offset(request_.offset).limit(request_.limit.value_or(UINT64_MAX));
      const std::uint64_t total = rows.selected_count();
      if (total <= pick_.count) return rows;
      return pick_.seed ? rows.and_then(random_rows(total, pick_.count, *pick_.seed))
                        : rows.offset(total - pick_.count);
    }
    if (pick_.seed || request_.offset != 0 || request_.limit) return choose_among(all, pick_, run);
    return last_that_pass(all, run);
  }

  /// Filters ever longer stretches of the table, from its end back, until enough rows have passed.
  RowSelection last_that_pass(const RowSelection& all, QueryRun& run) const {
    constexpr std::uint64_t kFirstStretch = 65536;
    RowSelection found = RowSelection::none(all.row_count());
    std::uint64_t end = all.selected_count();
    for (std::uint64_t stretch = kFirstStretch; end != 0 && found.selected_count() < pick_.count;
         stretch = std::min(stretch, UINT64_MAX / 4) * 4) {
      const std::uint64_t size = std::min(stretch, end);
      end -= size;
      const Pick missing{pick_.count - found.selected_count()};
      found = found.union_with(choose_among(all.offset(end).limit(size), missing, run));
    }
    return found;
  }

  RowSelection choose_among(const RowSelection& rows, Pick pick, QueryRun& run) const {
    const scan::TableRequest request{.where = request_.where,
                                     .rows = rows,
                                     .offset = request_.offset,
                                     .limit = request_.limit,
                                     .row_number_column = "row_number"};
    const table::TableScan passing(candidates_.table(), request, options_);
    std::vector<std::uint64_t> numbers;
    for (const Batch& batch :
         pick_among(passing.batches(run.recorder(), run.context()), pick, {})) {
      const std::span<const std::int64_t> picked = batch.columns()[0].values<std::int64_t>();
      numbers.insert(numbers.end(), picked.begin(), picked.end());
    }
    return RowSelection::from_rows(numbers, rows.row_count());
  }

  table::TableScan candidates_;
  scan::TableRequest request_;
  ReadOptions options_;
  Pick pick_;
};

}  // namespace

OperatorPtr make_pick(const OperatorPtr& input, Pick pick) {
  return std::make_shared<PickOperator>(input, pick);
}

OperatorPtr make_table_pick(std::shared_ptr<const table::Table> table, scan::TableRequest request,
                            ReadOptions options, Pick pick) {
  table::TableScan candidates(std::move(table), request, options);
  return std::make_shared<TablePick>(std::move(candidates), std::move(request), std::move(options),
                                     pick);
}

}  // namespace lamella::internal::query
