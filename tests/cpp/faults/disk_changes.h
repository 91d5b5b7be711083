// A hook on the system calls by which the library changes files. The linker sends them here.
#pragma once

#include <atomic>
#include <functional>

namespace lamella::faults {

/// While it lives, `hook` runs before each call that creates, fills, syncs, names or removes a file
/// or directory. It returns 0 to let the call go on, or an `errno` value for it to fail with.
///
/// Long writes are cut short meanwhile. Syncing does nothing in this program, to save time.
class DiskHook {
 public:
  explicit DiskHook(std::function<int()> hook);
  DiskHook(const DiskHook&) = delete;
  DiskHook& operator=(const DiskHook&) = delete;
  ~DiskHook();
};

/// The next flush that another thread makes of a file while it is being written fails with this
/// `errno` value, and sets it back to 0.
extern std::atomic<int> flush_failure;

}  // namespace lamella::faults
