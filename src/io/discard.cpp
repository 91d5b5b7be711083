#include "io/discard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/thread_pool.h"
#include "io/posix.h"

namespace lamella {

void discard(int descriptor) noexcept {
  constexpr off_t kSlowBytes = off_t{8} << 20;
  const auto close = [descriptor] { ::close(descriptor); };
  struct stat status{};
  const bool is_slow = ::fstat(descriptor, &status) == 0 && status.st_size >= kSlowBytes;
  if (!is_slow || !run_in_background(close)) close();
}

DiscardedFiles::~DiscardedFiles() {
  const bool is_quick = descriptors_.size() < 64;
  const auto close_all = [all = std::move(descriptors_)] { std::ranges::for_each(all, ::close); };
  if (is_quick || !run_in_background(close_all)) close_all();
}

void DiscardedFiles::hold(const std::string& path) noexcept {
  if (descriptors_.size() >= descriptor_limit() / 4) return;
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return;
  try {
    descriptors_.push_back(file.number());
    file.release();
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace lamella
