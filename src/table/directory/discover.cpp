#include "table/directory/discover.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "arrow/batch_source.h"
#include "base/fail.h"
#include "base/thread_pool.h"
#include "io/listing/find_files.h"
#include "io/local/local_storage.h"
#include "io/local/posix.h"
#include "io/open/storage_for.h"
#include "io/paths.h"

namespace lamella::internal::table {

/// One of a source's parts, and what it has turned out to be.
struct Discovery::Part {
  std::string path{};
  std::shared_ptr<const io::Storage> storage{};
  io::OpenedFile opened{};
  bool is_file = true;
  /// A file's directory, the directory that was named, or the fixed part of a glob.
  std::string root{};
  /// By location.
  std::vector<io::Match> files{};

  std::string pattern() const { return path.substr(std::min(root.size(), path.size())); }
};

namespace {

using Part = Discovery::Part;

/// A table of more local files than this reopens them for each read.
constexpr std::size_t kMostKeptOpen = 128;

struct Candidate {
  const Part* part;
  const io::Match* match;
};

[[noreturn]] void fail_missing(const std::string& path, const char* reason) {
  fail_in_file(io::display_name(path), IoError(reason, ENOENT));
}

bool has_wildcard(std::string_view path) {
  return path.find_first_of(io::kWildcards) != std::string_view::npos;
}

std::vector<Part> parts_of(const Source& source, const ReadOptions& options) {
  if (source.parts().empty()) fail<InvalidArgument>("the list of sources is empty");
  std::map<std::string_view, std::shared_ptr<const io::Storage>> storages;
  const StorageOptions storage_options = io::given_for_source(options.storage_options, source);
  std::vector<Part> parts;
  for (const auto& [path, bytes, batches] : source.parts()) {
    if (batches) {
      fail_in_file(batches->name,
                   InvalidArgument("these rows are Arrow, not Parquet; scan or query "
                                   "them, or write them to a Parquet file first"));
    }
    if (bytes) {
      parts.push_back({.opened = io::OpenedFile{.bytes = bytes}});
      continue;
    }
    if (path.find('\0') != std::string::npos) fail<InvalidArgument>("a path holds a null byte");
    std::shared_ptr<const io::Storage>& storage = storages[io::origin_of(path)];
    if (!storage) storage = io::storage_for(path, storage_options);
    parts.push_back({.path = path, .storage = storage});
  }
  return parts;
}

/// Only asking for an object tells it from a prefix.
bool try_to_open(Part& part, std::uint64_t tail_bytes) {
  if (part.path.ends_with('/') || part.path == io::origin_of(part.path)) return false;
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
  if (io::path_exists(path)) return !io::is_directory(path);
  if (has_wildcard(path)) return false;
  io::local_storage()->open({.location = path}, 0);  // says why there is none
  return true;
}

/// Such a name is taken for a file's without asking, so that its partition can rule it out
/// unopened.
bool is_partition_file(std::string_view path) {
  return path.ends_with(".parquet") && !has_wildcard(path) &&
         io::parse_partition(io::name_of(io::as_entry(io::directory_of(path))));
}

void tell_files_apart(std::vector<Part>& parts, const ReadOptions& options,
                      std::uint64_t tail_bytes) {
  std::vector<Part*> remote;
  for (Part& part : parts) {
    if (!part.storage || !part.storage->can_list()) continue;
    if (!io::is_url(part.path)) {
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

[[noreturn]] void fail_empty(const Part& part) {
  if (!part.pattern().empty()) fail_missing(part.path, "no file matches the pattern");
  fail_missing(part.path, io::is_url(part.path)
                              ? "no such object, and no data file under that prefix"
                              : "the directory holds no data file");
}

/// A table counts if the part lies in it, has found one of its files, or is a directory that holds
/// nothing else.
void refuse_logged_tables(const Part& part, const io::Marks& marks) {
  if (marks.tables.empty()) return;
  std::vector<std::string> around = io::directories_above(*part.storage, part.root);
  around.push_back(part.root);
  for (const auto& [root, format] : marks.tables) {
    const auto lies_in_it = [&](const io::Match& match) {
      return match.file.location.starts_with(root) ||
             (!root.empty() && match.identity.starts_with(root));
    };
    const bool is_all_it_holds =
        part.files.empty() && part.pattern().empty() && root.starts_with(part.root);
    if (std::ranges::count(around, root) == 0 && !is_all_it_holds &&
        std::ranges::none_of(part.files, lies_in_it)) {
      continue;
    }
    const char* problem =
        format == io::kDeltaTable || format == io::kIcebergTable
            ? "whose log says which of its files and rows count, so give its root "
              "(or an Iceberg metadata file) as the only source, and choose partitions by a filter"
            : "and lamella does not read the log that says which of its files "
              "and rows count";
    fail_in_file(
        io::display_name(part.path),
        Unsupported(fmt::format("{} is {}, {}; table_format \"none\" (--table-format none) reads "
                                "them all, deleted ones too",
                                root.empty() ? "." : io::display_name(root), format, problem)));
  }
}

/// A shell turns a glob into names, which may as well have been chosen with the log at hand.
void warn_of_logged_files(const std::vector<Part>& parts, const ReadOptions& options) {
  const Part& first = parts.front();
  if (parts.size() == 1 || !first.is_file || !first.storage || io::is_url(first.path)) return;
  std::vector<std::string> around = io::directories_above(*first.storage, first.root);
  around.push_back(first.root);
  const io::Marks marks = io::probe(*first.storage, around);
  if (marks.tables.empty()) return;
  const auto& [root, format] = *marks.tables.begin();
  options.warn(fmt::format(
      "{} lies in {} at {}, but files that are named are read without its log, deleted rows too",
      first.path, format, root.empty() ? "." : root));
}

void take_as_file(Part& part) {
  if (!part.storage) {
    part.files.push_back({.file = io::StoredFile{.location = part.opened.bytes->name()}});
    return;
  }
  // Only a web address has a query, in which a slash means nothing.
  const std::size_t end = part.storage->can_list() ? std::string::npos : part.path.find('?');
  part.root = io::directory_of(std::string_view(part.path).substr(0, end));
  part.files.push_back(io::match_file(*part.storage, part.path));
}

/// A file keeps the first place that it has. Of two ways to it, a search wins over a name, since it
/// has seen the partitions. Links to one file outside the table all count: stores that keep files
/// by their content make such.
std::vector<Candidate> distinct_files(const std::vector<Part>& parts) {
  std::vector<Candidate> files;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Part& part : parts) {
    for (const io::Match& match : part.files) {
      const std::size_t place =
          part.storage ? places.emplace(match.identity, files.size()).first->second : files.size();
      if (place == files.size()) {
        files.push_back({&part, &match});
      } else if (files[place].part->is_file && !part.is_file) {
        files[place] = {&part, &match};
      }
    }
  }
  std::erase_if(files, [&](const Candidate& file) { return places.contains(file.match->target); });
  return files;
}

std::string_view common_directory(const std::vector<Part>& parts) {
  std::optional<std::string_view> common;
  for (const Part& part : parts) {
    if (!part.storage) continue;
    if (!common) common = part.root;
    while (!part.root.starts_with(*common)) common = io::directory_of(io::as_entry(*common));
  }
  return common.value_or("");
}

/// Where the directories that count as partitions begin in the part's locations: at its root, or at
/// the "key=value" directories that end it, as far as those tell it from the other parts.
std::size_t start_of_partitions(const Part& part, std::string_view common) {
  std::string_view above = part.root;
  // A URL's password may hold "=" too.
  const std::size_t least =
      std::max(common.size(), io::origin_of(part.root).size() + (io::is_url(part.root) ? 1 : 0));
  while (above.size() > least && io::parse_partition(io::name_of(io::as_entry(above)))) {
    above = io::directory_of(io::as_entry(above));
  }
  return above.size();
}

/// Records the directories that a part searches: its root, and those that links lead to.
void add_searches(const Part& part, Origin& origin) {
  origin.add_search(part.path, io::real_directory(*part.storage, part.root), part.pattern());
  std::unordered_set<std::string_view> linked;
  for (const io::Match& match : part.files) {
    if (!match.is_behind_link) continue;
    // Every directory on the way from the root may be the link.
    std::string_view way = io::directory_of(match.file.location);
    for (; way.size() > part.root.size() && linked.insert(way).second;
         way = io::directory_of(io::as_entry(way))) {
      origin.add_search(part.path, io::real_directory(*part.storage, std::string(way)),
                        part.pattern(), std::string(way.substr(part.root.size())));
    }
  }
}

FoundFile to_found_file(const Candidate& file, std::string_view common) {
  const Part& part = *file.part;
  std::string path = file.match->file.location;
  if (part.is_file) {
    // Only a web address has a query, and the name that is shown lacks it.
    path = part.root + std::string(io::name_of(io::display_name(path)));
  }
  return {part.storage, file.match->file, file.match->identity, part.opened,
          io::parse_partitions(std::string_view(path).substr(start_of_partitions(part, common)))};
}

}  // namespace

std::string fixed_part(const std::string& path) {
  std::size_t wildcard = path.find_first_of(io::kWildcards, io::origin_of(path).size());
  while (wildcard != std::string::npos) {
    const std::size_t end = path.find('/', wildcard);
    if (io::is_url(path) || !io::is_directory(path.substr(0, end))) {
      return std::string(io::directory_of(std::string_view(path).substr(0, wildcard)));
    }
    wildcard = path.find_first_of(io::kWildcards, end);
  }
  return io::as_directory(path);
}

Discovery::Discovery(const Source& source, const ReadOptions& options, std::uint64_t tail_bytes)
    : format_(options.table_format), parts_(parts_of(source, options)) {
  tell_files_apart(parts_, options, tail_bytes);
  std::vector<Search> searches;
  for (Part& part : parts_) {
    if (part.is_file) {
      take_as_file(part);
      continue;
    }
    part.opened = {};
    part.root = fixed_part(part.path);
    searches.push_back({part.storage, part.root, part.pattern()});
  }
  if (format_ == TableFormat::Auto && options.warn) warn_of_logged_files(parts_, options);
  if (searches.empty()) return;
  const bool is_local = std::ranges::none_of(searches, io::is_url, &Search::root);
  snapshot_.emplace(std::move(searches), format_ == TableFormat::Auto);
  // Only a round trip is worth overlapping with others, and finding nothing may be a writer's
  // doing.
  bool lacks_files = false;
  for (std::size_t i = 0; i < snapshot_->searches().size(); ++i)
    lacks_files |= snapshot_->files(i).empty();
  if (!snapshot_->is_settled() && (is_local || lacks_files)) snapshot_->refresh();
  take_snapshot_files();
}

Discovery::~Discovery() = default;

void Discovery::take_snapshot_files() {
  std::size_t search = 0;
  for (Part& part : parts_) {
    if (part.is_file) continue;
    part.files = snapshot_->files(search++);
    if (format_ == TableFormat::Auto) refuse_logged_tables(part, snapshot_->marks());
    if (part.files.empty()) fail_empty(part);
    // Of two ways to a file, the one without a link comes first.
    std::unordered_set<std::string> seen;
    if (part.files.back().is_behind_link) {
      std::erase_if(part.files,
                    [&](const io::Match& match) { return !seen.insert(match.identity).second; });
    }
    std::ranges::sort(part.files, {},
                      [](const io::Match& match) -> const auto& { return match.file.location; });
  }
}

bool Discovery::refresh() {
  if (!snapshot_ || !snapshot_->refresh()) return false;
  take_snapshot_files();
  return true;
}

std::vector<FoundFile> Discovery::files() const {
  const std::vector<Candidate> files = distinct_files(parts_);
  const auto reopening = files.size() > kMostKeptOpen
                             ? std::make_shared<io::LocalStorage>(io::Descriptors::Reopened)
                             : nullptr;
  const std::string_view common = common_directory(parts_);
  std::vector<FoundFile> found;
  found.reserve(files.size());
  for (const Candidate& file : files) {
    FoundFile& added = found.emplace_back(to_found_file(file, common));
    if (reopening && added.storage && !io::is_url(added.stored.location)) added.storage = reopening;
  }
  return found;
}

Origin Discovery::origin() const {
  Origin origin;
  for (const Part& part : parts_) {
    if (!part.storage || !part.storage->can_list()) continue;
    if (!part.is_file) add_searches(part, origin);
    for (const io::Match& match : part.files) {
      Origin::File& file = origin.add_file(match.identity);
      file.version = match.file.version;
      file.is_named |= part.is_file;
    }
  }
  return origin;
}

std::vector<FoundFile> discover(const Source& source, const ReadOptions& options,
                                std::uint64_t tail_bytes, Origin* origin) {
  Discovery discovery(source, options, tail_bytes);
  if (!discovery.is_settled()) discovery.refresh();
  if (origin != nullptr) origin->add(discovery.origin());
  return discovery.files();
}

}  // namespace lamella::internal::table
