// The ways to run a Scan.
#include "lamella/scan.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "arrow/process_bound_reader.h"
#include "arrow/trim.h"
#include "base/interruption.h"
#include "base/stopwatch.h"
#include "query/planned_query.h"
#include "query/result_metadata.h"

namespace lamella::internal::query {
namespace {

/// Keeps alive what the operators' readers refer to.
class RunningQuery final : public BatchReader::Producer {
 public:
  RunningQuery(const ReadOptions& options, OperatorPtr last, std::shared_ptr<const Schema> schema)
      : last_(std::move(last)),
        schema_(std::move(schema)),
        run_(options, nullptr, last_->memory_users()),
        reader_(last_->batches(run_)) {}

  const std::shared_ptr<Context>& context() const { return run_.context(); }

  std::optional<Batch> next() override {
    const InterruptionScope scope(context()->interrupted());
    const std::optional<Batch> batch = reader_.next();
    if (!batch) return std::nullopt;
    return Batch(schema_, batch->columns(), batch->row_count());
  }

 private:
  OperatorPtr last_;
  std::shared_ptr<const Schema> schema_;
  QueryRun run_;
  BatchReader reader_;
};

/// Returns the queries whose tables the result's rows come from.
std::vector<const LogicalQuery*> table_queries(const LogicalQuery& query) {
  if (query.branches().empty()) return {&query};
  std::vector<const LogicalQuery*> all;
  for (const LogicalQuery& branch : query.branches()) {
    std::ranges::copy(table_queries(branch), std::back_inserter(all));
  }
  return all;
}

std::shared_ptr<const table::Origin> origin_of_rows(const LogicalQuery& query) {
  if (query.table()) return query.table()->origin();
  if (query.batch_table()) return query.batch_table()->origin();
  const auto origin = std::make_shared<table::Origin>();
  for (const LogicalQuery& branch : query.branches()) {
    if (const auto part = origin_of_rows(branch)) origin->add(*part);
  }
  return origin;
}

}  // namespace

Scan make_scan(LogicalQuery query, bool opened_table) {
  OperatorPtr last = plan_query(query, Wanted::Rows);
  auto schema =
      std::make_shared<const Schema>(Schema{last->schema()->fields, result_metadata(query)});
  return Scan(std::make_shared<const PlannedQuery>(
      PlannedQuery{std::move(query), opened_table, std::move(last), std::move(schema)}));
}

}  // namespace lamella::internal::query

namespace lamella {

using namespace internal;
using namespace internal::query;

const Schema& Scan::schema() const { return *planned_->schema; }

Schema Scan::frame_schema() const { return with_index_notes(schema(), planned_->query); }

bool Scan::has_keys() const {
  const std::shared_ptr<const table::Origin> origin = origin_of_rows(planned_->query);
  return planned_->query.options().keys || (origin && origin->keys());
}

BatchReader Scan::batches() const {
  const LogicalQuery& query = planned_->query;
  auto running = std::make_unique<RunningQuery>(query.options(), planned_->last, planned_->schema);
  std::shared_ptr<Context> context = running->context();
  BatchReader rows(planned_->schema, std::move(running));
  if (leaves_rows_out(query)) {
    rows = trimmed(std::move(rows), query.options().strings == Strings::Plain);
  }
  rows = bound_to_process(std::move(rows));
  rows.set_origin(table::with_keys(origin_of_rows(query), query.options().keys));
  rows.set_context(std::move(context));
  return rows;
}

WriteResult Scan::write(const std::string& destination, const WriteOptions& options) const {
  return lamella::write(batches(), destination, options);
}

std::uint64_t Scan::count() const {
  const OperatorPtr last = plan_query(planned_->query, Wanted::Count);
  QueryRun run(planned_->query.options(), nullptr, last->memory_users());
  const InterruptionScope scope(run.context()->interrupted());
  return last->count(run);
}

ReadPlan Scan::plan() const {
  QueryRun run(planned_->query.options());
  const InterruptionScope scope(run.context()->interrupted());
  return planned_->last->plan(run);
}

Report Scan::explain(bool run) const {
  const Stopwatch stopwatch;
  scan::ScanRecorder recorder;
  if (planned_->query.table()) planned_->query.table()->record_totals(recorder);
  std::set<const table::Table*> opened;
  for (const LogicalQuery* part : table_queries(planned_->query)) {
    const table::Table* table = part->table().get();
    if (planned_->opened_table && table != nullptr && opened.insert(table).second) {
      table->record_opening(recorder);
    }
  }
  QueryRun recorded(planned_->query.options(), &recorder, planned_->last->memory_users());
  const InterruptionScope scope(recorded.context()->interrupted());
  std::uint64_t rows = 0;
  if (run) {
    for (const Batch& batch : planned_->last->batches(recorded)) rows += batch.row_count();
  } else {
    planned_->last->plan(recorded);
  }
  Report report = recorder.report();
  recorded.add_parts_to(report);
  report.ran = run;
  report.rows_out = rows;
  report.steps = recorded.steps(*planned_->last);
  // Arrow batches have no footer, so their rows are known only as far as they were read.
  if (planned_->query.batch_table()) {
    const auto read =
        std::ranges::find(report.steps.rbegin(), report.steps.rend(), "read", &Report::Step::name);
    report.rows_total = report.rows_after_pruning = read->rows_out;
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace lamella
