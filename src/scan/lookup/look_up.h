// Reading a few rows by number, without the stages of a scan.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "scan/lookup/lookup_cache.h"

namespace lamella::internal::scan {

/// Returns the spec's columns of these rows, as batches in the table's order. The rows ascend and
/// exist. The spec's table is counted, and its rows and filter are ignored.
///
/// All of the rows are held at once, and for a remote table all of their pages. Returns
/// std::nullopt if that would take too much memory, so that the rows have to be scanned.
std::optional<std::vector<Batch>> look_up(const std::shared_ptr<const ScanSpec>& spec,
                                          std::span<const std::uint64_t> rows, LookupCache& cache);

}  // namespace lamella::internal::scan
