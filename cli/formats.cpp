#include "formats.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>
#include <utility>

namespace lamella::cli {
namespace {

constexpr std::array<std::pair<std::string_view, TextFormat>, 6> kExtensions = {{
    {".csv", TextFormat::Csv},
    {".tsv", TextFormat::Tsv},
    {".jsonl", TextFormat::JsonLines},
    {".ndjson", TextFormat::JsonLines},
    {".json", TextFormat::Json},
    {".txt", TextFormat::Table},
}};

/// Names that promise something other than text, whatever -f says.
constexpr std::array<std::string_view, 4> kBinaryExtensions = {".parquet", ".arrow", ".gz", ".zst"};

}  // namespace

std::string extension_of(const std::string& path) {
  std::string extension = path.substr(std::min(path.size(), path.find_last_of("./")));
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::optional<TextFormat> chosen_format(const Request& request) {
  const std::string& path = request.output_path;
  if (path.empty()) return request.format;
  const std::string extension = extension_of(path);
  if (std::ranges::count(kBinaryExtensions, extension) != 0) {
    throw Misuse("cannot write " + extension + " files");
  }
  for (const auto& [name, format] : kExtensions) {
    if (name != extension) continue;
    // Any text may be called .txt, and JSON Lines are often called .json.
    const bool is_loose = format == TextFormat::Table ||
                          (format == TextFormat::Json && request.format == TextFormat::JsonLines);
    if (request.format && request.format != format && !is_loose) {
      throw Misuse("--format disagrees with the extension of " + path);
    }
    return request.format.value_or(format);
  }
  if (!request.format) {
    throw Misuse("cannot tell the format of " + path +
                 "; end its name in .csv, .tsv, .jsonl, .json or .txt, or give --format");
  }
  return request.format;
}

}  // namespace lamella::cli
