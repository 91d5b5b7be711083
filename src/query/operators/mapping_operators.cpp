// Filters and projections, which treat each piece of rows by itself.
#include <deque>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/change_layout.h"
#include "arrow/combine.h"
#include "base/interruption.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"
#include "query/operators/operators.h"

namespace lamella {
namespace {

struct Piece {
  std::vector<Array> columns;
  std::size_t row_count;
};

class MappingOperator : public Operator {
 public:
  using Operator::Operator;

  BatchReader batches(QueryRun& run) const override {
    const auto source = std::make_shared<BatchReader>(input()->batches(run));
    return reader_of(schema(), [this, source, &run, ready = std::deque<Batch>()]() mutable {
      while (ready.empty()) {
        if (!map_some(*source, run, ready)) return std::optional<Batch>();
      }
      std::optional<Batch> batch = std::move(ready.front());
      ready.pop_front();
      return batch;
    });
  }

  void for_each_piece(QueryRun& run, const TableScan::Consumer& consume) const override {
    input()->for_each_piece(
        run, [&](unsigned worker, std::span<const Array> columns, std::size_t row_count) {
          const Piece piece = map_and_note(columns, row_count, run);
          if (piece.row_count != 0) consume(worker, piece.columns, piece.row_count);
        });
  }

 private:
  /// The result may be in any layout.
  virtual Piece map(std::span<const Array> columns, std::size_t row_count) const = 0;
  /// Whether that is worth other threads.
  virtual bool is_costly() const = 0;

  Piece map_and_note(std::span<const Array> columns, std::size_t row_count, QueryRun& run) const {
    const Stopwatch stopwatch;
    Piece piece = map(columns, row_count);
    run.note(*this, {row_count, piece.row_count, stopwatch.seconds()});
    return piece;
  }

  void map_batch(const Batch& batch, QueryRun& run, std::vector<Batch>& out) const {
    try {
      Piece piece = map_and_note(batch.columns(), batch.row_count(), run);
      for (std::size_t i = 0; i < piece.columns.size(); ++i) {
        piece.columns[i] = change_layout(piece.columns[i], field_type(schema(), i));
      }
      if (piece.row_count != 0)
        out.emplace_back(schema(), std::move(piece.columns), piece.row_count);
    } catch (const ArrayTooLarge&) {
      const std::size_t half = batch.row_count() / 2;
      if (half == 0) throw;
      map_batch(batch.slice(0, half), run, out);
      map_batch(batch.slice(half, batch.row_count() - half), run, out);
    }
  }

  /// Maps a batch on each thread. False at the end.
  bool map_some(BatchReader& source, QueryRun& run, std::deque<Batch>& ready) const {
    check_interruption();
    const std::uint64_t most_bytes = run.options().memory_limit.value_or(UINT64_MAX) / 8;
    std::vector<Batch> batches;
    std::uint64_t bytes = 0;
    while (std::optional<Batch> batch = source.next()) {
      for (const Array& column : batch->columns()) bytes += retained_bytes(column);
      batches.push_back(std::move(*batch));
      if (!is_costly() || batches.size() == run.threads() || bytes > most_bytes) break;
    }
    std::vector<std::vector<Batch>> results(batches.size());
    parallel_for(batches.size(), run.threads(),
                 [&](std::size_t i) { map_batch(batches[i], run, results[i]); });
    for (const std::vector<Batch>& some : results)
      ready.insert(ready.end(), some.begin(), some.end());
    return !batches.empty();
  }
};

class FilterOperator final : public MappingOperator {
 public:
  FilterOperator(const OperatorPtr& input, Computation test, std::string detail)
      : MappingOperator(input->schema(), input),
        test_(std::move(test)),
        detail_(std::move(detail)) {}

  std::optional<Report::Step> describe() const override { return {{"filter", detail_}}; }

 private:
  bool is_costly() const override { return true; }

  Piece map(std::span<const Array> columns, std::size_t row_count) const override {
    Array verdicts = test_.evaluate(columns, row_count);
    if (verdicts.type().id == TypeId::Dictionary) verdicts = look_up_entries(verdicts);
    const std::uint8_t* bits = verdicts.data().values.data();
    std::vector<RowRef> rows(row_count);
    std::size_t passed = 0;
    for (std::size_t row = 0, bit = verdicts.data().offset; row < row_count; ++row, ++bit) {
      rows[passed] = {0, static_cast<std::uint32_t>(row)};
      passed += (bits[bit / 8] >> (bit % 8)) & 1;
    }
    Piece piece{{columns.begin(), columns.end()}, passed};
    if (passed == row_count) return piece;
    for (Array& column : piece.columns) column = take({&column, 1}, std::span(rows).first(passed));
    return piece;
  }

  Computation test_;
  std::string detail_;
};

class Projection final : public MappingOperator {
 public:
  Projection(OperatorPtr input, std::vector<Computation> columns,
             std::shared_ptr<const Schema> schema, std::string detail)
      : MappingOperator(std::move(schema), std::move(input)),
        columns_(std::move(columns)),
        detail_(std::move(detail)) {}

  std::optional<Report::Step> describe() const override {
    if (detail_.empty()) return std::nullopt;
    return {{"project", detail_}};
  }
  std::uint64_t count(QueryRun& run) const override { return input()->count(run); }

 private:
  bool is_costly() const override { return !detail_.empty(); }

  Piece map(std::span<const Array> columns, std::size_t row_count) const override {
    return {evaluate_all(columns_, columns, row_count), row_count};
  }

  std::vector<Computation> columns_;
  std::string detail_;
};

}  // namespace

OperatorPtr make_filter(const OperatorPtr& input, Computation test, std::string detail) {
  return std::make_shared<FilterOperator>(input, std::move(test), std::move(detail));
}

OperatorPtr make_projection(OperatorPtr input, std::vector<Computation> columns,
                            std::shared_ptr<const Schema> schema, std::string detail) {
  return std::make_shared<Projection>(std::move(input), std::move(columns), std::move(schema),
                                      std::move(detail));
}

}  // namespace lamella
