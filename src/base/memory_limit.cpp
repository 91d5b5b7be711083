#include "base/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace lamella {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t physical_memory() {
  const long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<std::uint64_t>(pages) * sysconf(_SC_PAGESIZE) : kUnlimited;
}

/// A group is also bound by its ancestors' limits. Inside a container its path may not exist, and
/// the root of the hierarchy is then the container's own group.
std::uint64_t least_limit(const std::string& root, std::string group, const std::string& file) {
  std::uint64_t least = kUnlimited;
  while (true) {
    std::uint64_t limit = 0;
    if (std::ifstream(root + group + "/" + file) >> limit) least = std::min(least, limit);
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return least;
    group.resize(slash);
  }
}

/// Each line of the list reads "number:controllers:path"; version 2 names no controllers.
std::uint64_t control_group_limit() {
  std::uint64_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) {
      least = std::min(least, least_limit("/sys/fs/cgroup", group, "memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      least = std::min(least, least_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

}  // namespace

std::uint64_t default_memory_limit() {
  static const std::uint64_t limit = std::min(physical_memory(), control_group_limit()) / 2;
  return limit;
}

}  // namespace lamella
