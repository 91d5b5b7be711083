// What the parts of one run of a scan share.
#pragma once

#include <cstdint>
#include <memory>

#include "scan/filter/step_order.h"
#include "scan/scan_metrics.h"
#include "scan/scan_spec.h"

namespace lamella {

/// It outlives every row group, page and task of the run.
struct ScanRun {
  /// Without `returns_values`, rows are only counted.
  ScanRun(std::shared_ptr<const ScanSpec> spec, bool returns_values);
  ScanRun(const ScanRun&) = delete;
  ScanRun& operator=(const ScanRun&) = delete;

  bool returns(std::size_t leaf) const { return returns_values && spec->leaves[leaf].is_returned; }
  /// Whether more than one predicate, or one and the output, read this leaf.
  bool rereads(std::size_t leaf) const {
    return spec->leaves[leaf].test_count > 1 || returns(leaf);
  }

  const std::shared_ptr<const ScanSpec> spec;
  const bool returns_values;
  const unsigned threads;

  // Shares of `memory_limit`: a quarter each for pages and dictionaries, for the cache, and for the
  // output that is read ahead, which leaves one for the tasks that are running.
  MemoryBudget page_memory;
  MemoryBudget cache_memory;
  const std::uint64_t read_ahead_bytes;
  /// What one task should decode at most.
  const std::uint64_t task_bytes;

  RangeReader bytes;
  const ReadEnvironment environment;
  ScanMetrics metrics;
  StepOrder step_order;
};

}  // namespace lamella
