#include "io/discard.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/thread_pool.h"

namespace lamella {

void discard(int descriptor) noexcept {
  constexpr off_t kSlowBytes = off_t{8} << 20;
  const auto close = [descriptor] { ::close(descriptor); };
  struct stat status{};
  const bool is_slow = ::fstat(descriptor, &status) == 0 && status.st_size >= kSlowBytes;
  if (!is_slow || !run_in_background(close)) close();
}

}  // namespace lamella
