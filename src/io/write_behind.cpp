#include "io/write_behind.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/thread_pool.h"

namespace lamella {

#ifdef __linux__

void WriteBehind::note(int descriptor, const std::string& path, std::uint64_t size) {
  if (!is_due(size)) return;
  // The last, partly filled page stays behind, as the next write would have to wait for it.
  const std::uint64_t end = size / kStepBytes * kStepBytes;
  ::sync_file_range(descriptor, static_cast<off_t>(started_), static_cast<off_t>(end - started_),
                    SYNC_FILE_RANGE_WRITE);
  started_ = end;
  if (end > kStepBytes) flush_in_background(path);
}

/// A disk, and above all a virtual one, may keep all of a file in its own cache until it is
/// flushed. A flush empties that cache for every file, so one thread of the process is enough.
void WriteBehind::flush_in_background(const std::string& path) {
  static std::atomic<bool> is_flushing{false};
  if (!has_more_) has_more_ = std::make_shared<std::atomic<bool>>();
  *has_more_ = true;
  if (is_flushing.exchange(true)) return;
  // Linux reports a failed write once for each opening, and the writer's must still get it.
  const int own = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const auto flush = [own, has_more = has_more_] {
    while (has_more->exchange(false)) ::fdatasync(own);
    ::close(own);
    is_flushing = false;
  };
  if (own >= 0 && run_in_background(flush)) return;
  if (own >= 0) ::close(own);
  is_flushing = false;
}

#else

void WriteBehind::note(int /*descriptor*/, const std::string& /*path*/, std::uint64_t size) {
  if (is_due(size)) started_ = size;
}

#endif

}  // namespace lamella
