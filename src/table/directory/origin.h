// Where a scan's rows come from. A write of those rows needs to know which files it may replace.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/listing/glob.h"
#include "write/destination.h"

namespace lamella::internal::table {

/// Records a scan's files by identity: a location whose directory is absolute and has no symbolic
/// links.
class Origin {
 public:
  struct File {
    /// The version is known for a file that was opened, and for every remote one.
    std::string version{};
    /// Whether the source names it outright.
    bool is_named = false;
    /// Whether `skip_damaged` left its rows out.
    bool is_skipped = false;
  };

  /// Records that the directory or glob `name` searches the directory whose identity is `root`. If
  /// a link leads there, `prefix` is the path by which the pattern reaches it.
  void add_search(std::string name, std::string root, std::string_view pattern,
                  std::string prefix = {});
  File& add_file(const std::string& identity) {
    return files_.try_emplace(files_.end(), identity)->second;
  }
  void add(const Origin& other);

  /// Returns the keys that the rows are read with. A write must not drop their protection unasked.
  const Keys& keys() const { return keys_; }
  void set_keys(Keys keys) { keys_ = std::move(keys); }

  /// Returns the files by identity, including those that a filter ruled out.
  const std::map<std::string, File>& files() const { return files_; }
  /// Whether any of the files lies below a directory, which is given by its identity.
  bool has_files_in(const std::string& directory) const;
  /// Returns the file at a location, or null if the rows do not come from it.
  const File* find(const io::Storage& storage, const std::string& location) const;
  /// Returns the name of a directory or glob that would take in a file of this identity.
  std::optional<std::string> search_that_finds(std::string_view identity) const;
  /// Throws InvalidArgument if a file of another format at this location would be taken for one of
  /// the source's Parquet files.
  void refuse_spoiling(const io::Storage& storage, const std::string& location) const;
  /// Throws InvalidArgument if a write would put a copy of the rows among the files that they come
  /// from, unless `mode` asks for just that. `partition` is any that the write might make.
  void refuse_doubling(const write::Destination& destination, std::string_view partition,
                       WriteMode mode) const;

 private:
  struct Searched {
    std::string name;
    std::string root;
    io::Glob glob;
    std::string prefix;
  };

  std::vector<Searched> searches_;
  std::map<std::string, File> files_;
  Keys keys_;
};

/// Returns the origin, which may be null, with these keys unless it has some.
std::shared_ptr<const Origin> with_keys(std::shared_ptr<const Origin> origin, const Keys& keys);
/// Returns the options with the keys of the origin, which may be null, unless they have some.
WriteOptions with_keys_of(const Origin* origin, WriteOptions options);

}  // namespace lamella::internal::table
