// The ways to run a Scan.
#include "lamella/scan.h"

#include <algorithm>
#include <utility>

#include "arrow/process_bound_reader.h"
#include "base/interruption.h"
#include "base/stopwatch.h"
#include "format/pandas_metadata.h"
#include "query/planned_query.h"

namespace lamella {
namespace {

/// Keeps alive what the operators' readers refer to.
class RunningQuery final : public BatchReader::Producer {
 public:
  explicit RunningQuery(const PlannedQuery& planned)
      : last_(planned.last), run_(planned.query.options()), reader_(last_->batches(run_)) {}

  std::optional<Batch> next() override {
    const InterruptionScope scope(run_.options().interrupted);
    return reader_.next();
  }

 private:
  OperatorPtr last_;
  QueryRun run_;
  BatchReader reader_;
};

bool moves_rows(const QueryStage& stage) {
  return !stage.conditions.empty() || !stage.order.empty() || stage.offset != 0;
}

}  // namespace

std::shared_ptr<const Schema> for_moved_rows(std::shared_ptr<const Schema> schema) {
  Metadata metadata = schema->metadata;
  if (!drop_range_index(metadata)) return schema;
  return std::make_shared<const Schema>(Schema{schema->fields, std::move(metadata)});
}

Scan make_scan(LogicalQuery query, bool opened_table) {
  OperatorPtr last = plan_query(query, Wanted::Rows);
  const bool is_moved = query.rows() || std::ranges::any_of(query.stages(), moves_rows);
  std::shared_ptr<const Schema> schema = is_moved ? for_moved_rows(last->schema()) : last->schema();
  return Scan(std::make_shared<const PlannedQuery>(
      PlannedQuery{std::move(query), opened_table, std::move(last), std::move(schema)}));
}

const Schema& Scan::schema() const { return *planned_->schema; }

BatchReader Scan::batches() const {
  return bound_to_process({planned_->schema, std::make_unique<RunningQuery>(*planned_)});
}

WriteResult Scan::write(const std::string& destination, const WriteOptions& options) const {
  return lamella::write(batches(), destination, options);
}

std::uint64_t Scan::count() const {
  QueryRun run(planned_->query.options());
  const InterruptionScope scope(run.options().interrupted);
  return plan_query(planned_->query, Wanted::Count)->count(run);
}

ReadPlan Scan::plan() const {
  QueryRun run(planned_->query.options());
  const InterruptionScope scope(run.options().interrupted);
  return planned_->last->plan(run);
}

Report Scan::explain(bool run) const {
  const Stopwatch stopwatch;
  const Table& table = *planned_->query.table();
  ScanRecorder recorder;
  table.record_totals(recorder);
  if (planned_->opened_table) table.record_opening(recorder);
  QueryRun recorded(planned_->query.options(), &recorder);
  const InterruptionScope scope(recorded.options().interrupted);
  std::uint64_t rows = 0;
  if (run) {
    for (const Batch& batch : planned_->last->batches(recorded)) rows += batch.row_count();
  } else {
    planned_->last->plan(recorded);
  }
  Report report = recorder.report();
  report.ran = run;
  report.rows_out = rows;
  report.steps = recorded.steps(*planned_->last);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace lamella
