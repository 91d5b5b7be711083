// This program's `operator new`, which counts and can be made to fail. The buffer pool calls it
// too, for small blocks and to split its extents.
#pragma once

#include <cstdint>
#include <functional>

namespace lamella::faults {

/// While it lives, the allocations of all threads are numbered from zero, and those in
/// [first, end) throw `std::bad_alloc`.
class FailingAllocations {
 public:
  FailingAllocations(std::int64_t first, std::int64_t end);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  static std::int64_t count();
};

/// The allocations that have not been freed.
std::int64_t live_allocations();

/// Runs `work` on a thread whose allocations neither count nor fail. The same goes for the threads
/// that it starts, such as a server's.
void run_spared(const std::function<void()>& work);

}  // namespace lamella::faults
