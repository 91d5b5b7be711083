#include "tools/overlap.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/fail.h"
#include "dataset/discover.h"
#include "io/glob.h"
#include "io/paths.h"
#include "io/posix.h"

namespace lamella::tools {
namespace {

/// Without links, dots or a final slash, whether or not it exists yet.
std::string resolved(std::string_view location) {
  if (is_url(location)) return std::string(as_entry(location));
  std::string path(location.empty() ? "." : location);
  if (const std::optional<std::string> real = real_path(path)) return *real;
  if (location.empty()) return path;
  const std::string_view entry = as_entry(path);
  return as_directory(resolved(directory_of(entry))).append(name_of(entry));
}

bool would_find(const Glob& glob, std::string_view path) {
  Glob::State state = glob.start();
  while (path.find('/') != std::string_view::npos) state = glob.enter(state, take_segment(path));
  return glob.takes(state, path);
}

bool is_unnamed_input(const Source& source, const std::string& file, ReadOptions options) {
  const auto names_it = [&](const Source::Part& part) { return resolved(part.path) == file; };
  if (std::ranges::any_of(source.parts(), names_it)) return false;
  options.warn = nullptr;
  return std::ranges::any_of(discover(source, options, 0), [&](const FoundFile& found) {
    return found.storage && resolved(found.stored.location) == file;
  });
}

}  // namespace

void check_overlap(const Source& source, const std::string& destination, const ReadOptions& read,
                   const WriteOptions& write) {
  const std::string target = resolved(destination);
  const bool is_folder = destination.ends_with('/') || is_directory(destination) ||
                         (!destination.ends_with(".parquet") &&
                          (!write.partition_by.empty() || write.mode != WriteMode::Create));
  const bool replaces =
      write.mode == WriteMode::Overwrite || write.mode == WriteMode::ReplacePartitions;
  const std::string file = is_folder ? as_directory(target) + "part-00000.parquet" : target;
  for (const auto& [path, bytes] : source.parts()) {
    if (bytes || (!is_url(path) && path_exists(path) && !is_directory(path))) continue;
    const std::string fixed = fixed_part(path);
    const std::string root = as_directory(resolved(fixed));
    if (!file.starts_with(root) || (replaces && root == as_directory(target))) continue;
    const Glob glob(std::string_view(path).substr(std::min(fixed.size(), path.size())));
    if (!would_find(glob, std::string_view(file).substr(root.size()))) continue;
    if (is_unnamed_input(source, file, read)) {
      fail<InvalidArgument>(
          "the destination {} is itself an input, found in {}; write elsewhere, or name it as an "
          "input too",
          display_name(destination), display_name(path));
    }
    if (read.warn) {
      read.warn(fmt::format("{} lies in the source {}, which will then give its rows twice",
                            display_name(destination), display_name(path)));
    }
    return;
  }
}

}  // namespace lamella::tools
