// Stopping waits that cannot be told of the caller's `interrupted` callback, such as a
// ByteSource's.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace lamella {

/// While it lives, `check_interruption` heeds the callback on this thread and in the bodies of this
/// thread's `parallel_for`s. The callback itself is only ever called on this thread.
class InterruptionScope {
 public:
  /// `interrupted` may be empty, and outlives the scope.
  explicit InterruptionScope(const std::function<bool()>& interrupted);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

  /// The scope that this thread works in, or null.
  static InterruptionScope*& current();
  bool is_interrupted();

 private:
  const std::function<bool()>& interrupted_;
  InterruptionScope* outer_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> has_fired_{false};
};

bool is_interrupted();
/// Throws Cancelled if so.
void check_interruption();

}  // namespace lamella
