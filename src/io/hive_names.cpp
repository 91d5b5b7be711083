#include "io/hive_names.h"

#include <utility>

#include "base/percent_encoding.h"
#include "io/paths.h"

namespace lamella {

std::optional<PartitionSegment> parse_partition(std::string_view name) {
  const std::size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  return PartitionSegment{percent_decode(name.substr(0, equals)),
                          percent_decode(name.substr(equals + 1))};
}

std::vector<PartitionSegment> parse_partitions(std::string_view path) {
  std::vector<PartitionSegment> segments;
  for (std::string_view rest = directory_of(path); !rest.empty();) {
    if (auto segment = parse_partition(take_segment(rest))) segments.push_back(std::move(*segment));
  }
  return segments;
}

std::string partition_name(std::string_view key, std::string_view value) {
  std::string name = percent_encode(key) + "=" + percent_encode(value);
  if (name.starts_with('.')) name.replace(0, 1, "%2E");
  return name;
}

// Hadoop marks a directory in S3 with an empty object named "<directory>_$folder$".
bool is_hidden_file(std::string_view name) {
  return name.empty() || name[0] == '.' || name[0] == '_' || name.ends_with("_$folder$");
}

bool is_hidden_directory(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

}  // namespace lamella
