#include "dataset/discover.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "io/find_files.h"
#include "io/local_storage.h"
#include "io/paths.h"
#include "io/posix.h"

namespace lamella {
namespace {

/// A table of more local files than this reopens them for each read.
constexpr std::size_t kMostKeptOpen = 16;

/// One of a source's parts, and what it has turned out to be.
struct Part {
  std::string path{};
  std::shared_ptr<const Storage> storage{};
  /// Paths between the same two byte sources share one, and are sorted together.
  std::size_t run = 0;
  OpenedFile opened{};
  bool is_file = true;
  /// A file's directory, the directory that was named, or the fixed part of a glob.
  std::string root{};
  Matches matches{};
};

struct Candidate {
  const Part* part;
  Match* match;
};

[[noreturn]] void fail_missing(const std::string& path, const char* reason) {
  fail_in_file(display_name(path), IoError(reason, ENOENT));
}

bool has_wildcard(std::string_view path) {
  return path.find_first_of(kWildcards) != std::string_view::npos;
}

/// The scheme and host of a URL, with the slash after them; nothing of a path.
std::string_view origin_of(std::string_view location) {
  if (!is_url(location)) return {};
  const std::size_t slash = location.find('/', location.find("://") + 3);
  return slash == std::string_view::npos ? location : location.substr(0, slash + 1);
}

std::vector<Part> parts_of(const Source& source, const ReadOptions& options) {
  if (source.parts().empty()) fail<InvalidArgument>("the list of sources is empty");
  std::map<std::string_view, std::shared_ptr<const Storage>> storages;
  std::vector<Part> parts;
  std::size_t run = 0;
  for (const auto& [path, bytes] : source.parts()) {
    if (bytes) {
      parts.push_back({.run = run + 1, .opened = OpenedFile{.bytes = bytes}});
      run += 2;
      continue;
    }
    if (path.find('\0') != std::string::npos) fail<InvalidArgument>("a path holds a null byte");
    std::shared_ptr<const Storage>& storage = storages[origin_of(path)];
    if (!storage) storage = storage_for(path, options.storage_options);
    parts.push_back({.path = path, .storage = storage, .run = run});
  }
  return parts;
}

/// Only asking for an object tells it from a prefix.
bool try_to_open(Part& part, std::uint64_t tail_bytes) {
  if (part.path.ends_with('/') || part.path == origin_of(part.path)) return false;
  try {
    part.opened = part.storage->open({.location = part.path}, tail_bytes);
  } catch (const IoError& error) {
    if (error.code() == ENOENT || (error.code() == EACCES && has_wildcard(part.path))) return false;
    throw;
  }
  // Some tools mark a directory with an empty object of its name.
  return part.opened.bytes->size() != 0 || part.storage->list(part.path + '/', true).files.empty();
}

bool is_local_file(const std::string& path) {
  if (path_exists(path)) return !is_directory(path);
  if (has_wildcard(path)) return false;
  local_storage()->open({.location = path}, 0);  // says why there is none
  return true;
}

/// Such a name is taken for a file's without asking, so that its partition can rule it out
/// unopened.
bool is_partition_file(std::string_view path) {
  return path.ends_with(".parquet") && !has_wildcard(path) &&
         parse_partition(name_of(as_entry(directory_of(path))));
}

void tell_files_apart(std::vector<Part>& parts, const ReadOptions& options,
                      std::uint64_t tail_bytes) {
  std::vector<Part*> remote;
  for (Part& part : parts) {
    if (!part.storage || !part.storage->can_list()) continue;
    if (!is_url(part.path)) {
      part.is_file = is_local_file(part.path);
    } else if (parts.size() > 1 && is_partition_file(part.path)) {
      part.is_file = true;
    } else {
      remote.push_back(&part);
    }
  }
  // All these tails are held until the footers are parsed.
  constexpr std::uint64_t kMostTailBytes = 32 << 20;
  tail_bytes = std::min(tail_bytes, kMostTailBytes / (remote.size() + 1) + 8);
  parallel_for(remote.size(), std::max(options.concurrent_requests, 1U),
               [&](std::size_t i) { remote[i]->is_file = try_to_open(*remote[i], tail_bytes); });
}

void search(Part& part, const ReadOptions& options) {
  part.opened = {};
  part.root = fixed_part(part.path);
  const std::string pattern = part.path.substr(std::min(part.root.size(), part.path.size()));
  part.matches = find_files(*part.storage, part.root, Glob(pattern));
  if (part.matches.files.empty()) {
    if (!pattern.empty()) fail_missing(part.path, "no file matches the pattern");
    fail_missing(part.path, is_url(part.path) ? "no such object, and no data file under that prefix"
                                              : "the directory holds no data file");
  }
  for (const TableLog& log : part.matches.logs) {
    if (!options.warn) break;
    options.warn(
        fmt::format("{}: this {} log is ignored, so rows that it has deleted or replaced "
                    "are read too",
                    display_name(log.directory), log.format));
  }
}

void take_as_file(Part& part) {
  if (!part.storage) {
    part.matches.files.push_back({.file = StoredFile{.location = part.opened.bytes->name()}});
    return;
  }
  // Only a web address has a query, in which a slash means nothing.
  const std::size_t end = part.storage->can_list() ? std::string::npos : part.path.find('?');
  part.root = directory_of(std::string_view(part.path).substr(0, end));
  part.matches.files.push_back(match_file(*part.storage, part.path));
}

/// Of two ways to a file, a search wins over a name, since it has seen the partitions. Links to one
/// file outside the table all count: stores that keep files by their content make such.
std::vector<Candidate> distinct_files(std::vector<Part>& parts) {
  std::vector<Candidate> files;
  std::unordered_set<std::string_view> seen;
  for (const bool is_file : {false, true}) {
    for (Part& part : parts) {
      if (part.is_file != is_file) continue;
      for (Match& match : part.matches.files) {
        if (!part.storage || seen.insert(match.identity).second) files.push_back({&part, &match});
      }
    }
  }
  std::erase_if(files, [&](const Candidate& file) { return seen.contains(file.match->target); });
  return files;
}

std::string_view common_directory(const std::vector<Part>& parts) {
  std::optional<std::string_view> common;
  for (const Part& part : parts) {
    if (!part.storage) continue;
    if (!common) common = part.root;
    while (!part.root.starts_with(*common)) common = directory_of(as_entry(*common));
  }
  return common.value_or("");
}

/// Where the directories that count as partitions begin in the part's locations: at its root, or at
/// the "key=value" directories that end it, as far as those tell it from the other parts.
std::size_t start_of_partitions(const Part& part, std::string_view common) {
  std::string_view above = part.root;
  // A URL's password may hold "=" too.
  const std::size_t least =
      std::max(common.size(), origin_of(part.root).size() + (is_url(part.root) ? 1 : 0));
  while (above.size() > least && parse_partition(name_of(as_entry(above)))) {
    above = directory_of(as_entry(above));
  }
  return above.size();
}

FoundFile to_found_file(const Candidate& file, std::string_view common) {
  const Part& part = *file.part;
  const std::string_view path = part.is_file ? part.root : file.match->file.location;
  auto partitions = parse_partitions(path.substr(start_of_partitions(part, common)));
  return {part.storage, std::move(file.match->file), part.opened, std::move(partitions)};
}

}  // namespace

std::string fixed_part(const std::string& path) {
  std::size_t wildcard = path.find_first_of(kWildcards, origin_of(path).size());
  while (wildcard != std::string::npos) {
    const std::size_t end = path.find('/', wildcard);
    if (is_url(path) || !is_directory(path.substr(0, end))) {
      return std::string(directory_of(std::string_view(path).substr(0, wildcard)));
    }
    wildcard = path.find_first_of(kWildcards, end);
  }
  return as_directory(path);
}

std::vector<FoundFile> discover(const Source& source, const ReadOptions& options,
                                std::uint64_t tail_bytes) {
  std::vector<Part> parts = parts_of(source, options);
  tell_files_apart(parts, options, tail_bytes);
  for (Part& part : parts) part.is_file ? take_as_file(part) : search(part, options);

  std::vector<Candidate> files = distinct_files(parts);
  std::ranges::sort(files, {}, [](const Candidate& file) {
    return std::tie(file.part->run, file.match->file.location);
  });
  if (files.size() > kMostKeptOpen) {
    const auto reopening = std::make_shared<LocalStorage>(Descriptors::Reopened);
    for (Part& part : parts) {
      if (part.storage && !is_url(part.path)) part.storage = reopening;
    }
  }
  const std::string_view common = common_directory(parts);
  std::vector<FoundFile> found;
  found.reserve(files.size());
  for (const Candidate& file : files) found.push_back(to_found_file(file, common));
  return found;
}

}  // namespace lamella
