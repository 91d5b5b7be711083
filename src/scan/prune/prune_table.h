// Pruning without reading rows.
#pragma once

#include <functional>

#include "scan/row_group_scan.h"

namespace lamella {

/// Calls `visit` on this thread, in order, for each row group that pruning leaves. Its page indexes
/// are at hand then. Remote files are pruned by their footers and indexes alone.
void prune_table(ScanRun& run, const std::function<void(RowGroupScan&)>& visit);

}  // namespace lamella
