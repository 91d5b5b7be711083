// Searching a directory tree for data files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/glob.h"
#include "io/storage.h"

namespace lamella {

struct Match {
  StoredFile file{};
  /// Equal for two ways to one name in one directory.
  std::string identity{};
  /// If that name is a symbolic link, the identity of where it leads.
  std::string target{};
  /// Whether one of the directories below the root is a symbolic link.
  bool is_behind_link = false;
};

/// The log by which a table format says which of the files count.
struct TableLog {
  std::string_view format;
  std::string directory;
};

struct Matches {
  /// In no set order, but that those behind links come last. None belongs to a log.
  std::vector<Match> files{};
  std::vector<TableLog> logs{};
};

/// `root` is empty or ends with a slash. No directory is searched twice, and a link to a directory
/// above it is not followed.
Matches find_files(const Storage& storage, const std::string& root, const Glob& glob);

/// The match for a file that is named outright, whether or not it exists.
Match match_file(const Storage& storage, const std::string& location);

}  // namespace lamella
