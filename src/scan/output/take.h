// Rows by number, in any order.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "scan/scan_spec.h"

namespace lamella {

/// Scans the distinct rows in file order, when the first batch is asked for, and then arranges
/// them. `request` has no rows of its own.
BatchReader take_rows(const std::shared_ptr<const ParquetFile>& file,
                      std::shared_ptr<const Schema> table, ScanRequest request,
                      const ReadOptions& options, std::span<const std::uint64_t> rows);

}  // namespace lamella
