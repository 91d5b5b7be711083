// Where the files of one write go, and under which names.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/file_sink.h"

namespace lamella::writing {

/// No file has its name before `publish`. Destroying the destination sooner removes the files, and
/// the directories that were made for them.
class Destination {
 public:
  /// Throws InvalidArgument or IoError if the path cannot take the files.
  Destination(const std::string& path, bool is_sharded);

  FileSink& add_file();
  /// Names the files, which are all closed, and returns their paths.
  std::vector<std::string> publish();
  std::uint64_t bytes() const;

 private:
  /// Removes the directories that it made, unless it is told to keep them.
  class NewDirectories {
   public:
    NewDirectories() = default;
    NewDirectories(const NewDirectories&) = delete;
    NewDirectories& operator=(const NewDirectories&) = delete;
    ~NewDirectories();

    void make(const std::string& path);
    void keep();

   private:
    /// Absolute, and from the outermost on.
    std::vector<std::string> paths_;
  };

  void open_single_file();
  void open_shards();
  void refuse_other_data() const;
  std::vector<std::string> publish_shards();

  std::string path_;
  bool is_sharded_;
  /// With its final slash, or empty for the working directory.
  std::string folder_;
  /// The file's name, or what comes before and after a shard's number.
  std::string name_;
  std::string suffix_;
  bool is_pattern_ = false;

  NewDirectories new_directories_;
  std::optional<Directory> directory_;
  std::deque<FileSink> files_;
};

}  // namespace lamella::writing
