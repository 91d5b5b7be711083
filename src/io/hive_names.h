// What the names in a dataset's directory mean, as Hive has it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

inline constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

/// A directory named "key=value" on the way to a file. Both parts are percent-decoded.
struct PartitionSegment {
  std::string key{};
  std::string value{};
};

/// Nothing unless the name has a key and "=".
std::optional<PartitionSegment> parse_partition(std::string_view name);
/// Of the directories on a relative path, from the outermost on.
std::vector<PartitionSegment> parse_partitions(std::string_view path);
/// The name that parses as this key and value. It is never hidden and has no slash.
std::string partition_name(std::string_view key, std::string_view value);

/// Whether a name belongs to some writer's bookkeeping, and so is not data.
bool is_hidden_file(std::string_view name);
bool is_hidden_directory(std::string_view name);

}  // namespace lamella
