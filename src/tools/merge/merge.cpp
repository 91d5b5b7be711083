#include "lamella/merge.h"

#include <fmt/core.h>

#include "base/fail.h"
#include "base/interruption.h"
#include "base/limit_checks.h"
#include "base/stopwatch.h"
#include "lamella/scan.h"
#include "text/quantities.h"
#include "tools/keep_encryption.h"
#include "tools/merge/copy_plan.h"
#include "tools/rewriting.h"
#include "write/settings.h"

namespace lamella {

using namespace internal;
using namespace internal::tools;

namespace {

void reencode(const RewriteSource& source, const std::string& destination,
              const MergeOptions& options, MergeReport& report) {
  source.note_losses(report.notes);
  BatchReader rows = source.rows(options.read).batches();
  Writer writer(destination, {rows.schema().fields, common_metadata(source.files, report.notes)},
                options.write, rows);
  for (const Batch& batch : rows) writer.write(batch);
  report.written = writer.close();
  for (const std::string& file : report.written.files) {
    const Dataset written(open_written(file, options.write),
                          with_keys_for(options.write, {.limits = loosest_limits()}));
    report.row_groups_out += written.metadata().row_group_count;
  }
}

void advise_on_row_groups(MergeReport& report) {
  const std::uint64_t groups = report.row_groups_out;
  if (groups < 2 ||
      !is_small_row_group(report.written.rows / groups, report.written.bytes / groups)) {
    return;
  }
  report.notes.push_back(
      fmt::format("The row groups are small, at {} each; compacting would make scans faster.",
                  text::count_text(report.written.rows / groups, "row")));
}

}  // namespace

MergeReport merge(const Source& source, const std::string& destination, const MergeOptions& given) {
  const Stopwatch stopwatch;
  MergeOptions options = given;
  share_interruption(options.read, options.write);
  share_keys(options.read, options.write);
  const InterruptionScope scope(options.read.interrupted);
  write::check_options(options.write);
  const std::string read_version = check_overlap(source, destination, options.read, options.write);
  const RewriteSource input(source, options.read);
  options.write = input.encrypting_alike(options.write);
  const std::vector<InputFile>& files = input.files;
  MergeReport report{.method = MergeMethod::Compact, .files_in = files.size()};
  for (const file::ParquetFile& file : files) {
    report.row_groups_in += file.footer().row_groups().size();
    report.bytes_in += file.size();
  }

  if (options.method != MergeMethod::Compact) {
    const CopyPlan plan(files);
    const std::optional<std::string> obstacle = plan.find_obstacle(options);
    if (!obstacle) {
      report.method = MergeMethod::Copy;
      copy_chunks(files, plan, destination, read_version, options, report);
      advise_on_row_groups(report);
    } else if (options.method == MergeMethod::Copy) {
      fail<InvalidArgument>("the files cannot be merged by copying: {}", *obstacle);
    } else {
      report.notes.push_back(fmt::format("The rows were re-encoded, as {}.", *obstacle));
    }
  }
  if (report.method == MergeMethod::Compact) reencode(input, destination, options, report);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace lamella
