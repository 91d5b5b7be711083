#include "base/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "base/container_limits.h"

namespace lamella {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t physical_memory() {
  const long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<std::uint64_t>(pages) * sysconf(_SC_PAGESIZE) : kUnlimited;
}

}  // namespace

std::uint64_t default_memory_limit() {
  static const std::uint64_t limit =
      std::min(physical_memory(), own_container_limits().memory_bytes) / 2;
  return limit;
}

}  // namespace lamella
