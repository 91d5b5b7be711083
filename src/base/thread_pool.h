// The process-wide worker threads. They start on first use and start afresh after a fork.
#pragma once

#include <cstddef>
#include <functional>

namespace lamella {

/// The cores that this process may run on.
unsigned usable_cores();

/// Runs `work` on another thread without waiting for earlier work: an idle thread if there is one,
/// else a new one. Callers bound their own concurrency. `work` must not throw. Returns false, and
/// drops the work, if the system has no thread to give.
bool run_in_background(std::function<void()> work);

/// Calls `body(i)` for every i below `count`, in rising order of start, on up to `threads` threads
/// with the caller's among them. After a failure no more calls start, and the exception of the
/// lowest i is rethrown.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& body);

}  // namespace lamella
