// Feeding an Aggregation, and passing its groups on.
#include <utility>

#include "arrow/array_data.h"
#include "arrow/change_layout.h"
#include "base/stopwatch.h"
#include "query/operators/operators.h"

namespace lamella {
namespace {

class AggregateOperator final : public Operator {
 public:
  AggregateOperator(OperatorPtr input, std::vector<Computation> inputs, AggregationSpec spec,
                    KnownAggregates known, std::string detail)
      : Operator(Aggregation(spec).schema(), std::move(input)),
        inputs_(std::move(inputs)),
        spec_(std::move(spec)),
        known_(std::move(known)),
        detail_(std::move(detail)) {}

  std::optional<Report::Step> describe() const override { return {{"aggregate", detail_}}; }

  BatchReader batches(QueryRun& run) const override {
    return deferred(schema(), [this, &run] {
      if (std::optional<Batch> row = known_row(run)) return reader_of(schema(), std::vector{*row});
      return noting_output(aggregate(run).finish(), *this, run);
    });
  }

  void for_each_piece(QueryRun& run, const TableScan::Consumer& consume) const override {
    if (const std::optional<Batch> row = known_row(run)) return consume(0, row->columns(), 1);
    Aggregation aggregation = aggregate(run);
    const Stopwatch stopwatch;
    std::move(aggregation).finish([&](unsigned worker, const Batch& groups) {
      run.note(*this, {.rows_out = groups.row_count()});
      consume(worker, groups.columns(), groups.row_count());
    });
    run.note(*this, {.seconds = stopwatch.seconds()});
  }

 private:
  std::optional<Batch> known_row(QueryRun& run) const {
    std::optional<std::vector<Array>> columns = known_ ? known_(run.recorder()) : std::nullopt;
    if (!columns) return std::nullopt;
    for (std::size_t i = 0; i < columns->size(); ++i) {
      (*columns)[i] = change_layout((*columns)[i], field_type(schema(), i));
    }
    run.note(*this, {.rows_out = 1});
    return Batch(schema(), std::move(*columns), 1);
  }

  Aggregation aggregate(QueryRun& run) const {
    AggregationSpec spec = spec_;
    spec.threads = run.threads();
    spec.memory_limit = run.options().memory_limit;
    Aggregation aggregation(std::move(spec));
    input()->for_each_piece(
        run, [&](unsigned worker, std::span<const Array> columns, std::size_t row_count) {
          const Stopwatch stopwatch;
          aggregation.add(worker, evaluate_all(inputs_, columns, row_count), row_count);
          run.note(*this, {.rows_in = row_count, .seconds = stopwatch.seconds()});
        });
    return aggregation;
  }

  std::vector<Computation> inputs_;
  AggregationSpec spec_;
  KnownAggregates known_;
  std::string detail_;
};

}  // namespace

OperatorPtr make_aggregate(OperatorPtr input, std::vector<Computation> inputs, AggregationSpec spec,
                           KnownAggregates known, std::string detail) {
  return std::make_shared<AggregateOperator>(std::move(input), std::move(inputs), std::move(spec),
                                             std::move(known), std::move(detail));
}

}  // namespace lamella
