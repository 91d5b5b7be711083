// The ways to run a Scan.
#include "lamella/scan.h"

#include "base/stopwatch.h"
#include "scan/output/batch_stream.h"
#include "scan/prune/pruner.h"

namespace lamella {
namespace {

class CountSink final : public Sink {
 public:
  bool has_room() const override { return true; }
  void add(Survivors survivors) override { count += survivors.rows.count(); }
  void finish() override {}
  std::optional<Task> next_task() override { return std::nullopt; }

  std::uint64_t count = 0;
};

/// Prunes each row group and calls `visit(group)` for those that are left.
template <class Visit>
void prune_all(ScanRun& run, Visit visit) {
  const ScanSpec& spec = *run.spec;
  spec.file->naming_errors([&] {
    for (std::size_t index = 0; index < spec.file->footer().row_groups().size(); ++index) {
      if (spec.options.interrupted && spec.options.interrupted()) throw Cancelled("interrupted");
      RowGroupScan group(run, index);
      if (group.candidates.selected_count() > 0) prune_row_group(group);
      if (group.candidates.selected_count() > 0) visit(group);
    }
  });
}

}  // namespace

const Schema& Scan::schema() const { return *spec_->output_schema; }

BatchReader Scan::batches() const {
  return {spec_->output_schema,
          std::make_unique<BatchStream>(std::make_shared<ScanRun>(spec_, true))};
}

std::uint64_t Scan::count() const {
  if (spec_->steps.empty()) {
    spec_->file->check_row_counts();
    return spec_->rows.selected_count();
  }
  ScanRun run(spec_, false);
  CountSink sink;
  Pipeline pipeline(run, sink);
  Scheduler scheduler(
      run.threads, [&](std::size_t outstanding) { return pipeline.next_task(outstanding); },
      spec_->options.interrupted);
  spec_->file->naming_errors([&] {
    scheduler.run_until([&] {
      pipeline.rethrow_failure();
      return pipeline.is_finished();
    });
  });
  return sink.count;
}

ReadPlan Scan::plan() const {
  ScanRun run(spec_, true);
  ReadPlan plan;
  prune_all(run, [&](RowGroupScan& group) {
    ReadPlan::RowGroup& planned = plan.row_groups.emplace_back(
        ReadPlan::RowGroup{group.index(), group.first_row(), group.candidates});
    ReadTally tally;
    for (std::size_t leaf = 0; leaf < spec_->leaves.size(); ++leaf) {
      planned.columns.push_back({spec_->leaves[leaf].column->name,
                                 group.chunk(leaf).byte_ranges(group.candidates, tally)});
    }
  });
  return plan;
}

Report Scan::explain(bool run) const {
  const Stopwatch stopwatch;
  const auto state = std::make_shared<ScanRun>(spec_, true);
  std::uint64_t rows = 0;
  if (run) {
    BatchStream stream(state);
    while (const std::optional<Batch> batch = stream.next()) rows += batch->row_count();
  } else {
    prune_all(*state, [](RowGroupScan&) {});
  }
  const double seconds = stopwatch.seconds();

  const ParquetFile& file = *spec_->file;
  Report report =
      file.naming_errors([&] { return state->metrics.report(state->step_order.current()); });
  report.ran = run;
  report.rows_out = rows;
  report.bytes_read = state->bytes.bytes_read() + (spec_->opened_file ? file.bytes_read() : 0);
  report.requests = state->bytes.requests() + (spec_->opened_file ? file.requests() : 0);
  report.seconds = seconds;
  return report;
}

}  // namespace lamella
