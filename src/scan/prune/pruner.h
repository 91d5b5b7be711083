// Ruling rows out, or in, by metadata.
#pragma once

#include "scan/row_group_scan.h"

namespace lamella {

/// Narrows the group's candidates and fills in what is proven, consulting the cheapest evidence
/// first and stopping when no row is in doubt. If rows are left, it then opens every chunk that
/// will be read, after which threads may share the group.
void prune_row_group(RowGroupScan& group);

}  // namespace lamella
