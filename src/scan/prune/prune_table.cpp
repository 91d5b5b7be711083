#include "scan/prune/prune_table.h"

#include <deque>

#include "scan/prune/pruner.h"
#include "scan/remote_stretch.h"

namespace lamella {

void prune_table(ScanRun& run, const std::function<void(RowGroupScan&)>& visit) {
  const ReadOptions& options = run.spec->options;
  LateFetchRecord unused;
  // Their indexes are on their way while later files are surveyed.
  std::deque<std::unique_ptr<RemoteStretch>> pending;
  const auto visit_pending = [&](std::size_t keep) {
    for (; pending.size() > keep; pending.pop_front()) {
      for (const auto& group : pending.front()->prune_only()) visit(*group);
    }
  };

  for (std::size_t index = 0; index < run.spec->table.files->size(); ++index) {
    const auto file = std::make_shared<FileRun>(run, index);
    for (std::size_t next = file->first_wanted_group(0); next < file->group_count();) {
      if (options.interrupted && options.interrupted()) throw Cancelled("interrupted");
      if (file->prefetcher) {
        for (auto& stretch : RemoteStretch::survey(file, next, unused))
          pending.push_back(std::move(stretch));
        visit_pending(options.concurrent_requests);
        continue;
      }
      visit_pending(0);
      RowGroupScan group(file, next);
      prune_row_group(group);
      if (group.candidates.selected_count() > 0) visit(group);
      next = file->first_wanted_group(next + 1);
    }
  }
  visit_pending(0);
}

}  // namespace lamella
