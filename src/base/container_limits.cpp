#include "base/container_limits.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/ascii.h"

namespace lamella {
namespace {

using Words = std::vector<std::string_view>;

/// Empty if the file cannot be read.
std::string contents_of(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  std::string text;
  std::array<char, 4096> chunk{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  return text;
}

Words words_between(char separator, std::string_view text) {
  Words words;
  for (std::size_t start = 0; start <= text.size(); start += words.back().size() + 1) {
    words.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return words;
}

/// Version 2 has one hierarchy, which names no controller.
bool lists_controller(std::string_view list, std::string_view controller) {
  return std::ranges::count(words_between(',', list), controller) != 0;
}

/// Each line of /proc/self/cgroup reads "number:controllers:path".
std::optional<std::string_view> own_group(std::string_view groups, std::string_view controller) {
  for (const std::string_view line : words_between('\n', groups)) {
    const Words fields = words_between(':', line);
    if (fields.size() < 3 || !lists_controller(fields[1], controller)) continue;
    return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return std::nullopt;
}

/// What follows `top` in the path of a group. One that lies elsewhere is out of sight, as in a
/// container that sees its own group alone, and then the top stands in for it.
std::string_view path_below(std::string_view top, std::string_view group) {
  if (top == "/") top = "";
  const bool is_below = group.starts_with(top) && group.substr(top.size()).starts_with('/');
  return is_below && !group.starts_with("/..") ? group.substr(top.size()) : "";
}

class ControlGroups {
 public:
  explicit ControlGroups(const std::string& root)
      : root_(root),
        groups_(contents_of(root + "/proc/self/cgroup")),
        mounts_(contents_of(root + "/proc/self/mountinfo")) {}

  /// The directories of the process's group and of its ancestors, each with its final slash. An
  /// empty controller stands for version 2.
  std::vector<std::string> directories(std::string_view controller) const {
    std::vector<std::string> found;
    const std::optional<std::string_view> group = own_group(groups_, controller);
    for (const std::string_view line : words_between('\n', group ? mounts_ : std::string_view())) {
      // id parent device top mount-point options... - type source super-options
      if (line.find(controller.empty() ? " - cgroup2 " : " - cgroup ") == line.npos) continue;
      const Words fields = words_between(' ', line);
      if (fields.size() < 5) continue;
      if (!controller.empty() && !lists_controller(fields.back(), controller)) continue;
      std::string directory = root_ + std::string(fields[4]);
      for (const std::string_view name : words_between('/', path_below(fields[3], *group))) {
        found.push_back(directory.append(name).append("/"));
      }
    }
    return found;
  }

 private:
  std::string root_;
  std::string groups_;
  std::string mounts_;
};

/// "max" and "-1" mean no limit.
std::uint64_t limit_in(std::string_view text) {
  return parse_unsigned(trimmed(text)).value_or(UINT64_MAX);
}

std::uint64_t cores_for(std::string_view quota_text, std::string_view period_text) {
  const std::uint64_t quota = limit_in(quota_text);
  const std::uint64_t period = limit_in(period_text);
  if (quota == UINT64_MAX || period == UINT64_MAX || quota == 0 || period == 0) return UINT64_MAX;
  return ((quota - 1) / period) + 1;
}

}  // namespace

ContainerLimits read_container_limits(const std::string& root) {
  const ControlGroups groups(root);
  ContainerLimits limits;
  const auto lower = [](std::uint64_t& limit, std::uint64_t to) { limit = std::min(limit, to); };
  for (const std::string& group : groups.directories("")) {
    lower(limits.memory_bytes, limit_in(contents_of(group + "memory.max")));
    const std::string cpu = contents_of(group + "cpu.max");
    const Words words = words_between(' ', cpu);
    if (words.size() == 2) lower(limits.cores, cores_for(words[0], words[1]));
  }
  for (const std::string& group : groups.directories("memory")) {
    lower(limits.memory_bytes, limit_in(contents_of(group + "memory.limit_in_bytes")));
  }
  for (const std::string& group : groups.directories("cpu")) {
    lower(limits.cores, cores_for(contents_of(group + "cpu.cfs_quota_us"),
                                  contents_of(group + "cpu.cfs_period_us")));
  }
  return limits;
}

const ContainerLimits& own_container_limits() {
  static const ContainerLimits limits = read_container_limits("");
  return limits;
}

}  // namespace lamella
