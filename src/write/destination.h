// Where the files of one write go, and under which names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "io/find_files.h"
#include "io/local_storage.h"
#include "lamella/write.h"

namespace lamella::writing {

/// Starts the name of a directory whose files are not yet part of any table.
inline constexpr std::string_view kStagingPrefix = ".lamella-staging-";

/// Such as "20240131T120000.123456-9f3c01aa". Later ones sort after earlier ones.
std::string unique_stem();

/// One file, or numbered files in a directory. No file has its name before `publish`. Destroying
/// the destination sooner removes the files, and the directories that were made for them.
class Destination {
 public:
  /// Throws InvalidArgument or IoError if the path cannot take the files.
  Destination(const std::string& path, const WriteOptions& options);
  ~Destination();

  bool is_directory() const { return is_directory_; }
  const lamella::Storage& storage() const { return *storage_; }
  /// Null unless the storage is local.
  const LocalStorage* local() const { return local_; }
  /// With its final slash, or empty for the working directory.
  const std::string& folder() const { return folder_; }
  /// The data that a directory or pattern holds now.
  Matches find_data() const;

  /// `partition` is a path below the directory, with its final slash. Thread-safe.
  ByteSink& add_file(const std::string& partition = {});
  /// Adds a complete file that lies elsewhere in the storage.
  void adopt_file(const std::string& partition, const StoredFile& staged);
  /// Names the files, which are all closed, and returns their paths in order.
  std::vector<std::string> publish();
  std::uint64_t bytes() const;

 private:
  bool names_directory(const WriteOptions& options) const;
  void choose_names(const WriteOptions& options);
  void refuse_other_data() const;
  /// Makes a directory below `folder()` where the storage has such, with any above it.
  void make_directory(const std::string& directory);
  std::string next_location(const std::string& partition);
  ByteSink& keep(std::string location, std::unique_ptr<ByteSink> sink);
  void publish_all(std::vector<std::string> locations);
  void sync_directories() const;

  std::string path_;
  WriteMode mode_;
  std::shared_ptr<const lamella::Storage> storage_;
  const LocalStorage* local_ = nullptr;
  bool is_directory_ = false;
  std::string folder_;
  /// The last part of the path if it has a *, else empty.
  std::string pattern_;
  /// What comes before and after a file's number.
  std::string prefix_;
  std::string suffix_;

  std::mutex mutex_;
  /// By location.
  std::map<std::string, std::unique_ptr<ByteSink>> files_;
  /// By partition.
  std::map<std::string, std::uint64_t> file_counts_;
  /// Each after its parent.
  std::vector<std::string> new_directories_;
};

}  // namespace lamella::writing
