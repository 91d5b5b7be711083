// The ways to run a Scan.
#include "lamella/scan.h"

#include "base/stopwatch.h"
#include "dataset/table_scan.h"

namespace lamella {

const Schema& Scan::schema() const { return *scan_->schema(); }
BatchReader Scan::batches() const { return scan_->batches(); }
std::uint64_t Scan::count() const { return scan_->count(); }
ReadPlan Scan::plan() const { return scan_->plan(); }

Report Scan::explain(bool run) const {
  const Stopwatch stopwatch;
  ScanRecorder recorder;
  if (opened_table_) scan_->table()->record_opening(recorder);
  std::uint64_t rows = 0;
  if (run) {
    for (const Batch& batch : scan_->batches(&recorder)) rows += batch.row_count();
  } else {
    scan_->plan(&recorder);
  }
  Report report = recorder.report();
  report.ran = run;
  report.rows_out = rows;
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace lamella
