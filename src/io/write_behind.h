// Sending a file's bytes to the disk while more are being made, so that its sync has little to do.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace lamella {

/// Gives only hints, on Linux: whatever goes wrong shows again when the file is synced.
class WriteBehind {
 public:
  /// Says that the file, open as `descriptor` and named `path`, has grown to `size` bytes.
  void note(int descriptor, const std::string& path, std::uint64_t size);
  /// Whether `note` would act on that size.
  bool is_due(std::uint64_t size) const { return size - started_ >= kStepBytes; }

 private:
  static constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20;

  void flush_in_background(const std::string& path);

  std::uint64_t started_ = 0;
  /// Asks the flushing thread, if that is still at this file, for another round.
  std::shared_ptr<std::atomic<bool>> has_more_;
};

}  // namespace lamella
