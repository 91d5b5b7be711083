#include "scan/run/file_run.h"

#include "scan/run/scan_recorder.h"

namespace lamella::internal::scan {

FileRun::FileRun(ScanRun& scan, std::size_t index, const TableFile& entry)
    : scan(scan),
      spec(*scan.spec, index, entry),
      prefetcher(make_prefetcher(spec.file, scan.requests, scan.spec->options)),
      bytes(prefetcher ? io::RangeReader(*prefetcher) : io::RangeReader(spec.file.source())),
      environment{bytes,
                  scan.page_memory,
                  *scan.context,
                  scan.spec->options,
                  spec.file,
                  !spec.conjuncts.empty() || spec.rows.selected_count() < spec.rows.row_count()},
      metrics(spec),
      conjunct_order(spec) {}

FileRun::~FileRun() {
  if (scan.recorder == nullptr) return;
  try {
    Report report = metrics.report(conjunct_order.current());
    report.bytes_read = prefetcher ? prefetcher->bytes_requested() : bytes.bytes_read();
    report.requests = prefetcher ? prefetcher->requests() : bytes.requests();
    scan.recorder->add_file(spec.index, report);
  } catch (...) {
    scan.recorder->add_failure(std::current_exception());
  }
}

std::size_t FileRun::first_wanted_group(std::size_t index) const {
  const std::vector<format::Footer::RowGroup>& groups = spec.file.footer().row_groups();
  if (spec.rows.selected_count() == 0) return groups.size();
  for (; index < groups.size(); ++index) {
    const std::uint64_t first = groups[index].first_row;
    if (spec.rows.slice({first, first + groups[index].row_count}).selected_count() > 0) break;
  }
  return index;
}

}  // namespace lamella::internal::scan
