#include "io/hive_names.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <utility>

#include "io/paths.h"

namespace lamella {
namespace {

/// A percent sign without two hexadecimal digits stands for itself, and so does a plus.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape =
        text[0] == '%' && text.size() >= 3 &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    plain += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return plain;
}

void append_escape(char character, std::string& out) {
  out += fmt::format("%{:02X}", static_cast<std::uint8_t>(character));
}

void append_escaped(std::string_view text, std::string& out) {
  constexpr std::string_view kUnreserved =
      "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.~";
  for (const char character : text) {
    if (kUnreserved.find(character) == std::string_view::npos) {
      append_escape(character, out);
    } else {
      out += character;
    }
  }
}

}  // namespace

std::optional<PartitionSegment> parse_partition(std::string_view name) {
  const std::size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  return PartitionSegment{unescape(name.substr(0, equals)), unescape(name.substr(equals + 1))};
}

std::vector<PartitionSegment> parse_partitions(std::string_view path) {
  std::vector<PartitionSegment> segments;
  for (std::string_view rest = directory_of(path); !rest.empty();) {
    if (auto segment = parse_partition(take_segment(rest))) segments.push_back(std::move(*segment));
  }
  return segments;
}

std::string partition_name(std::string_view key, std::string_view value) {
  std::string name;
  if (key.starts_with('.')) {
    append_escape('.', name);
    key.remove_prefix(1);
  }
  append_escaped(key, name);
  name += '=';
  append_escaped(value, name);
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
