#include "format/pandas_metadata.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace lamella {
namespace {

/// Past the brace that closes the JSON object at `start`, or npos.
std::size_t end_of_object(std::string_view json, std::size_t start) {
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t i = start; i < json.size(); ++i) {
    if (json[i] == '\\') {
      ++i;
    } else if (json[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && json[i] == '{') {
      ++depth;
    } else if (!is_quoted && json[i] == '}' && --depth == 0) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

}  // namespace

// The levels of an index are names of columns, or objects such as {"kind": "range", "start": 0}.
bool drop_range_index(Metadata& metadata) {
  const auto notes = std::ranges::find(metadata, "pandas", &Metadata::value_type::first);
  if (notes == metadata.end()) return false;
  std::string& json = notes->second;
  constexpr std::string_view kKey = R"("index_columns":)";
  const std::size_t key = json.find(kKey);
  if (key == std::string::npos) return false;
  const std::size_t level = json.find_first_not_of(" [", key + kKey.size());
  if (level == std::string::npos || json[level] != '{') return false;
  const std::size_t end = end_of_object(json, level);
  if (end >= json.size() || json[end] != ']') return false;
  json.erase(level, end - level);
  return true;
}

}  // namespace lamella
