// The search goes level by level, so that remote directories are listed together.
#include "io/find_files.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <utility>

#include "base/thread_pool.h"
#include "io/local_storage.h"
#include "io/paths.h"
#include "io/posix.h"
#include "lamella/error.h"

namespace lamella {
namespace {

constexpr unsigned kConcurrentListings = 32;
/// Directories that are listed between two polls.
constexpr std::size_t kRound = 256;

struct Directory {
  std::string location;
  /// The same without symbolic links.
  std::string real;
  Glob::State state;
  bool is_behind_link = false;
};

/// `storage` is null for a remote one, which has no links.
std::string real_directory(const LocalStorage* storage, const std::string& location) {
  if (storage == nullptr) return location;
  return as_directory(real_path(storage->absolute(location) + ".").value_or(location));
}

class Search {
 public:
  Search(const Storage& storage, const std::string& root, const Glob& glob)
      : storage_(storage),
        local_(dynamic_cast<const LocalStorage*>(&storage)),
        glob_(glob),
        real_root_(real_directory(local_, root)) {
    waiting_.push_back({root, real_root_, glob.start()});
  }

  Matches run() {
    while (!waiting_.empty() || !links_.empty()) {
      // Links wait, so that a directory is found by its own name if that is in the tree.
      if (waiting_.empty()) waiting_.swap(links_);
      visit(take_round());
    }
    std::erase_if(found_.files, [&](const Match& match) {
      return std::ranges::any_of(found_.logs, [&](const TableLog& log) {
        return log.format == kIceberg && match.file.location.starts_with(log.directory);
      });
    });
    return std::move(found_);
  }

 private:
  static constexpr std::string_view kIceberg = "Iceberg";

  std::vector<Directory> take_round() {
    std::vector<Directory> round;
    const std::size_t count = std::min(kRound, waiting_.size());
    for (; round.size() < count && !waiting_.empty(); waiting_.pop_front()) {
      Directory& directory = waiting_.front();
      if (!visited_.emplace(directory.real, directory.state).second) continue;
      round.push_back(std::move(directory));
    }
    return round;
  }

  void visit(const std::vector<Directory>& round) {
    std::vector<Listing> listings(round.size());
    parallel_for(round.size(), local_ == nullptr ? kConcurrentListings : 1,
                 [&](std::size_t i) { listings[i] = list(round[i]); });
    for (std::size_t i = 0; i < round.size(); ++i) {
      Listing& listing = listings[i];
      const auto is_link = [&](const std::string& location) {
        return std::ranges::binary_search(listing.links, location);
      };
      for (StoredFile& file : listing.files) add_file(round[i], file, is_link(file.location));
      for (const std::string& child : listing.directories) {
        add_directory(round[i], child, is_link(child));
      }
    }
  }

  Listing list(const Directory& directory) const {
    const std::optional<std::string_view> only = glob_.only_directory(directory.state);
    if (!only) {
      // A request gives a thousand names, however deep they lie. Local trees are walked instead,
      // which passes over hidden directories.
      return storage_.list(directory.location, local_ == nullptr && glob_.is_wide(directory.state));
    }
    const std::string name = as_directory(std::string(*only));
    Listing listing{.directories = {directory.location + name}};
    if (local_ != nullptr &&
        real_directory(local_, listing.directories[0]) != directory.real + name) {
      listing.links = listing.directories;
    }
    return listing;
  }

  /// In a recursive listing, further directories lie between `parent` and the file.
  void add_file(const Directory& parent, StoredFile& file, bool is_link) {
    const std::string_view location = file.location;
    const std::string_view below = location.substr(parent.location.size());
    Glob::State state = parent.state;
    for (std::string_view rest = directory_of(below); !rest.empty() && !state.empty();) {
      const std::string_view name = take_segment(rest);
      note_log(location.substr(0, name.data() + name.size() + 1 - location.data()));
      state = glob_.enter(state, name);
    }
    const std::string_view directory = directory_of(location);
    if (location.ends_with(".metadata.json") && name_of(as_entry(directory)) == "metadata") {
      add_log(kIceberg, directory);
    }
    if (!glob_.takes(state, name_of(location))) return;
    std::string identity = parent.real + std::string(below);
    std::string target = is_link ? real_path(local_->absolute(location)).value_or("") : "";
    found_.files.push_back(
        {std::move(file), std::move(identity), std::move(target), parent.is_behind_link});
  }

  void add_directory(const Directory& parent, const std::string& location, bool is_link) {
    note_log(location);
    const std::string_view name = name_of(as_entry(location));
    Glob::State state = glob_.enter(parent.state, name);
    if (state.empty()) return;
    std::string real =
        is_link ? real_directory(local_, location) : parent.real + std::string(name) + '/';
    // Following a link upwards would take in the dataset's neighbours.
    const bool leads_up = parent.real.starts_with(real) || real_root_.starts_with(real);
    if (is_link && leads_up && !glob_.only_directory(parent.state)) return;
    (is_link ? links_ : waiting_)
        .push_back({location, std::move(real), std::move(state), parent.is_behind_link || is_link});
  }

  void note_log(std::string_view directory) {
    const std::string_view name = name_of(as_entry(directory));
    if (name == "_delta_log") add_log("Delta", directory);
    if (name == ".hoodie") add_log("Hudi", directory);
  }

  void add_log(std::string_view format, std::string_view directory) {
    if (std::ranges::find(found_.logs, directory, &TableLog::directory) == found_.logs.end()) {
      found_.logs.push_back({format, std::string(directory)});
    }
  }

  const Storage& storage_;
  const LocalStorage* local_;
  const Glob& glob_;
  std::string real_root_;
  std::deque<Directory> waiting_;
  std::deque<Directory> links_;
  std::set<std::pair<std::string, Glob::State>> visited_;
  Matches found_;
};

}  // namespace

Matches find_files(const Storage& storage, const std::string& root, const Glob& glob) {
  return Search(storage, root, glob).run();
}

Match match_file(const Storage& storage, const std::string& location) {
  const auto* local = dynamic_cast<const LocalStorage*>(&storage);
  if (local == nullptr) return {.file = StoredFile{.location = location}, .identity = location};
  Match match{.file = StoredFile{.location = location},
              .identity = real_directory(local, std::string(directory_of(location))) +
                          std::string(name_of(location)),
              .target = real_path(local->absolute(location)).value_or("")};
  if (match.target == match.identity) match.target.clear();
  return match;
}

}  // namespace lamella
