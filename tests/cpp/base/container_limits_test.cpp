#include "base/container_limits.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

namespace lamella {
namespace {

using Found = std::pair<std::uint64_t, std::uint64_t>;
constexpr std::uint64_t kNoLimit = UINT64_MAX;

constexpr const char* kVersion2 =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

/// The cores and the bytes of a process with these groups and mounts. `files` lie below
/// /sys/fs/cgroup.
Found limits_of(const char* groups, const std::string& mounts,
                const std::map<std::string, std::string>& files) {
  std::string root = testing::TempDir() + "lamella-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  const auto put = [&](const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  put("/proc/self/cgroup", groups);
  put("/proc/self/mountinfo", mounts);
  for (const auto& [path, text] : files) put("/sys/fs/cgroup/" + path, text + "\n");
  const ContainerLimits limits = read_container_limits(root);
  std::filesystem::remove_all(root);
  return {limits.cores, limits.memory_bytes};
}

TEST(ContainerLimits, round_a_quota_up_to_whole_cores) {
  const std::map<std::string, std::uint64_t> cores = {
      {"1000 100000", 1},       {"200000 100000", 2}, {"200001 100000", 3}, {"40000 10000", 4},
      {"max 100000", kNoLimit}, {"1000 0", kNoLimit}, {"0 1000", kNoLimit}, {"nonsense", kNoLimit}};
  for (const auto& [text, expected] : cores) {
    EXPECT_EQ(limits_of("0::/\n", kVersion2, {{"cpu.max", text}}), Found(expected, kNoLimit))
        << text;
  }
}

TEST(ContainerLimits, are_the_least_of_a_group_and_its_ancestors) {
  EXPECT_EQ(limits_of("0::/pods/a:b/task\n", kVersion2,
                      {{"pods/cpu.max", "800000 100000"},
                       {"pods/memory.max", "1000"},
                       {"pods/a:b/cpu.max", "300000 100000"},
                       {"pods/a:b/memory.max", "2000"},
                       {"pods/a:b/task/cpu.max", "max 100000"},
                       {"pods/a:b/task/memory.max", "max"},
                       {"pods/other/cpu.max", "100000 100000"}}),
            Found(3, 1000));
}

TEST(ContainerLimits, are_found_in_version_1_where_a_mount_shows_only_part_of_a_hierarchy) {
  const char* mounts =
      "31 22 0:27 /box /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 /box /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
      "33 22 0:29 /box /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
  const std::map<std::string, std::string> files = {
      {"cpu,cpuacct/cpu.cfs_quota_us", "600000"},
      {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
      {"cpu,cpuacct/job/cpu.cfs_quota_us", "100000"},
      {"cpu,cpuacct/job/cpu.cfs_period_us", "50000"},
      {"cpu,cpuacct/free/cpu.cfs_quota_us", "-1"},
      {"cpu,cpuacct/free/cpu.cfs_period_us", "100000"},
      {"memory/memory.limit_in_bytes", "5000"},
      {"memory/job/memory.limit_in_bytes", "4000"}};
  EXPECT_EQ(
      limits_of("3:cpuset:/box\n2:cpu,cpuacct:/box/job\n1:memory:/box/job\n0::/\n", mounts, files),
      Found(2, 4000));
  EXPECT_EQ(limits_of("3:cpuset:/box/job\n2:cpu,cpuacct:/box/free\n1:memory:/box\n", mounts, files),
            Found(6, 5000));
  EXPECT_EQ(limits_of("2:cpu,cpuacct:/boxjob\n1:memory:/job\n", mounts, files), Found(6, 5000));
}

TEST(ContainerLimits, are_none_where_nothing_can_be_read) {
  EXPECT_EQ(limits_of("", kVersion2, {{"cpu.max", "1 1"}}), Found(kNoLimit, kNoLimit));
  EXPECT_EQ(limits_of("0::/\n", " - cgroup2 \n", {{"cpu.max", "1 1"}}), Found(kNoLimit, kNoLimit));
  EXPECT_EQ(read_container_limits("/nonexistent").cores, kNoLimit);
}

}  // namespace
}  // namespace lamella
