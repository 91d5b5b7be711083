// The search goes level by level, so that remote directories are listed together.
#include "io/listing/find_files.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <set>
#include <utility>

#include "base/thread_pool.h"
#include "io/listing/hive_names.h"
#include "io/local/local_storage.h"
#include "io/local/posix.h"
#include "io/paths.h"
#include "lamella/error.h"

namespace lamella::internal::io {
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

class Finder {
 public:
  Finder(const Storage& storage, const std::string& root, const Glob& glob, bool stops_at_log)
      : storage_(storage),
        local_(dynamic_cast<const LocalStorage*>(&storage)),
        stops_at_log_(stops_at_log),
        glob_(glob),
        root_(root),
        real_root_(real_directory(storage, root)) {
    waiting_.push_back({root, real_root_, glob.start()});
  }

  Matches run() {
    while (!waiting_.empty() || !links_.empty()) {
      // Links wait, so that a directory is found by its own name if that is in the tree.
      if (waiting_.empty()) waiting_.swap(links_);
      visit(take_round());
    }
    std::erase_if(found_.files, [&](const Match& match) {
      return std::ranges::any_of(found_.marks.tables, [&](const LoggedTable& table) {
        return belongs_to_log(match.file.location, table);
      });
    });
    return std::move(found_);
  }

 private:
  /// Iceberg's metadata and Delta's deletion vectors do not have hidden names.
  static bool belongs_to_log(std::string_view location, const LoggedTable& table) {
    return location.starts_with(table.root) &&
           (location.substr(table.root.size()).starts_with("metadata/") ||
            name_of(location).starts_with("deletion_vector_"));
  }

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
      if (glob_.only_directory(round[i].state)) {
        found_.unexplored.push_back(round[i].location);
      } else if (local_ != nullptr) {
        found_.listed.push_back(round[i].real);
      }
      for (const std::string& folder : listing.folder_objects) descend(round[i], folder);
      for (StoredFile& file : listing.files) add_file(round[i], file, is_link(file.location));
      for (const std::string& child : listing.directories) {
        add_directory(round[i], child, is_link(child));
      }
    }
  }

  /// A first page that has passed Delta's log without meeting it or Iceberg's usual folders is that
  /// of a plain directory. Were that guess wrong, the whole listing would still show the log.
  bool may_have_log(const Listing& first_page) const {
    const auto has_folder = [&](const char* name) {
      return std::ranges::any_of(first_page.files, [folder = root_ + name](const StoredFile& file) {
        return file.location.starts_with(folder);
      });
    };
    return first_page.files.empty() || first_page.files.back().location < root_ + "_delta_log/" ||
           std::ranges::any_of(std::array{"_delta_log/", "data/", "metadata/"}, has_folder);
  }

  /// A log's name may sort after those of millions of files, so it is asked for by itself.
  Listing list_unless_logged() {
    return storage_.list(root_, true, [this](const Listing& first_page) {
      if (!may_have_log(first_page)) return true;
      found_.marks.tables = probe(storage_, {&root_, 1}).tables;
      return found_.marks.tables.empty();
    });
  }

  Listing list(const Directory& directory) {
    const std::optional<std::string_view> only = glob_.only_directory(directory.state);
    if (!only) {
      // A request gives a thousand names, however deep they lie. Local trees are walked instead,
      // which passes over hidden directories.
      const bool is_recursive = local_ == nullptr && glob_.is_wide(directory.state);
      return is_recursive && stops_at_log_ && directory.location == root_
                 ? list_unless_logged()
                 : storage_.list(directory.location, is_recursive);
    }
    const std::string name = as_directory(std::string(*only));
    Listing listing{.directories = {directory.location + name}};
    if (local_ != nullptr &&
        real_directory(storage_, listing.directories[0]) != directory.real + name) {
      listing.links = listing.directories;
    }
    return listing;
  }

  /// Returns the glob's state in an entry's own directory, and notes the marks on the way there. In
  /// a recursive listing, further directories lie between `parent` and the entry.
  Glob::State descend(const Directory& parent, std::string_view location) {
    Glob::State state = parent.state;
    bool is_hidden = false;
    for (auto rest = directory_of(location.substr(parent.location.size())); !rest.empty();) {
      const std::string_view name = take_segment(rest);
      if (!is_hidden) {
        found_.marks.note(location.substr(0, name.data() + name.size() + 1 - location.data()));
      }
      is_hidden |= is_hidden_directory(name);
      if (!state.empty()) state = glob_.enter(state, name);
    }
    if (!is_hidden) found_.marks.note(location);
    if (!is_hidden && !is_hidden_file(name_of(location))) {
      found_.checksum += checksum_term(location.substr(root_.size()));
    }
    return state;
  }

  void add_file(const Directory& parent, StoredFile& file, bool is_link) {
    const std::string_view location = file.location;
    const std::string_view below = location.substr(parent.location.size());
    if (!glob_.takes(descend(parent, location), name_of(location))) return;
    std::string identity = parent.real + std::string(below);
    std::string target = is_link ? real_path(local_->absolute(location)).value_or("") : "";
    found_.files.push_back(
        {std::move(file), std::move(identity), std::move(target), parent.is_behind_link});
  }

  void add_directory(const Directory& parent, const std::string& location, bool is_link) {
    if (!glob_.only_directory(parent.state)) found_.marks.note(location);
    const std::string_view name = name_of(as_entry(location));
    Glob::State state = glob_.enter(parent.state, name);
    if (state.empty() && name == "metadata") found_.unexplored.push_back(parent.location);
    if (state.empty()) return;
    std::string real =
        is_link ? real_directory(storage_, location) : parent.real + std::string(name) + '/';
    // Following a link upwards would take in the dataset's neighbours.
    const bool leads_up = parent.real.starts_with(real) || real_root_.starts_with(real);
    if (is_link && leads_up && !glob_.only_directory(parent.state)) return;
    if (is_link) {
      std::ranges::move(directories_above(storage_, real), std::back_inserter(found_.unexplored));
    }
    (is_link ? links_ : waiting_)
        .push_back({location, std::move(real), std::move(state), parent.is_behind_link || is_link});
  }

  const Storage& storage_;
  const LocalStorage* local_;
  bool stops_at_log_;
  const Glob& glob_;
  std::string root_;
  std::string real_root_;
  std::deque<Directory> waiting_;
  std::deque<Directory> links_;
  std::set<std::pair<std::string, Glob::State>> visited_;
  Matches found_;
};

}  // namespace

Matches find_files(const Storage& storage, const std::string& root, const Glob& glob) {
  return Finder(storage, root, glob, false).run();
}

Matches find_files_or_log(const Storage& storage, const std::string& root, const Glob& glob) {
  return Finder(storage, root, glob, true).run();
}

Match match_file(const Storage& storage, const std::string& location) {
  const auto* local = dynamic_cast<const LocalStorage*>(&storage);
  if (local == nullptr) return {.file = StoredFile{.location = location}, .identity = location};
  Match match{.file = StoredFile{.location = location},
              .identity = real_directory(storage, std::string(directory_of(location))) +
                          std::string(name_of(location)),
              .target = real_path(local->absolute(location)).value_or("")};
  if (match.target == match.identity) match.target.clear();
  return match;
}

}  // namespace lamella::internal::io
