// Places that hold files: the local disk, web servers and the clouds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "io/held_file.h"
#include "lamella/source.h"

namespace lamella::internal::io {

/// A file, and what a listing has told of it.
struct StoredFile {
  /// A path or a whole URL.
  std::string location{};
  std::optional<std::uint64_t> size{};
  /// An ETag, or a local file's time and size. If it is known, opening any other version of the
  /// file is an error.
  std::string version{};
  /// When the file was last written, in milliseconds since 1970, if a remote listing has told that.
  std::optional<std::int64_t> modified_ms{};
};

struct OpenedFile {
  /// The file's bytes. Any number of sources may exist, for only a bounded few keep a descriptor. A
  /// source reads one version of the file or fails.
  std::shared_ptr<const ByteSource> bytes{};
  /// The file's last bytes, if opening it fetched any, and the requests that this took.
  Buffer tail{};
  std::uint64_t requests = 0;
  /// Opens this version again, from any working directory. Only a storage fills it in.
  StoredFile origin{};
};

struct Listing {
  /// Files and directories are in byte order, and each starts with the directory that was listed.
  std::vector<StoredFile> files{};
  /// The subdirectories, with their final slashes. A recursive listing has none.
  std::vector<std::string> directories{};
  /// The files and directories that are symbolic links, in byte order.
  std::vector<std::string> links{};
  /// The empty objects that stand for directories, with their final slashes.
  std::vector<std::string> folder_objects{};
};

/// A file that is being written, and that nobody sees before `publish`. Destroying it unpublished
/// removes every trace. Use it from one thread at a time.
class ByteSink {
 public:
  virtual ~ByteSink() = default;

  virtual std::uint64_t size() const = 0;
  virtual void append(std::span<const Bytes> parts) = 0;
  /// Stores every byte. From then on the sink holds no descriptor and little memory.
  virtual void close() = 0;
  /// Gives the closed file its name, atomically replacing any other of that name.
  virtual void publish() = 0;
  /// Publishes one of many files in a directory, and fails with EEXIST if the name is taken. A
  /// local directory is left for the caller to sync.
  virtual void publish_new() { publish(); }
};

/// A place that holds files. Thread-safe. Every call waits for its answer, and throws IoError,
/// which names the location but no secret; its code is ENOENT for what is missing and EACCES for
/// what is denied. Sources and sinks may outlive the storage that made them.
class Storage {
 public:
  /// Takes the first page of a listing that has more, and returns whether to fetch the rest.
  using GoesOn = std::function<bool(const Listing& first_page)>;

  virtual ~Storage() = default;

  /// Opens a file. Remote storage fetches about `tail_bytes` of its end, by the request that tells
  /// its size.
  virtual OpenedFile open(const StoredFile& file, std::uint64_t tail_bytes) const = 0;

  /// Returns whether locations here may be directories and globs.
  virtual bool can_list() const = 0;
  /// Lists `directory`, which is empty or ends with a slash. A missing one gives an empty listing.
  /// A storage that lists page by page asks `goes_on`, if it is given, before the second page.
  virtual Listing list(const std::string& directory, bool is_recursive,
                       const GoesOn& goes_on = {}) const = 0;
  /// Lists a directory as `list` does without recursion, but may leave out the entries whose names
  /// do not sort after `start`.
  virtual Listing list_after(const std::string& directory, std::string_view /*start*/) const {
    return list(directory, false);
  }
  /// Returns, by one request, the first entries of a remote directory that start with `prefix`.
  virtual Listing peek(const std::string& prefix) const { return list(prefix, false); }

  virtual std::unique_ptr<ByteSink> create(const std::string& location) const = 0;
  /// Returns a closed sink for `location` with the bytes of `staged`, which it may use up. That
  /// file is in this storage, and as a listing has told of it.
  virtual std::unique_ptr<ByteSink> adopt(const StoredFile& staged,
                                          const std::string& location) const = 0;
  /// Removes the files. One that is already gone is no error.
  virtual void remove(std::span<const std::string> locations) const = 0;
  /// Waits until no other process holds the file. Throws Conflict if that takes minutes.
  virtual std::unique_ptr<HeldFile> hold(const std::string& location) const = 0;

  /// Returns the `origins` of the options that a remote storage was made with.
  virtual std::vector<std::string> option_origins() const { return {}; }
};

/// Returns whether the location starts with a scheme and "://".
bool is_url(std::string_view location);
/// Returns the scheme and host of a URL with the slash after them, or "" for a path.
inline std::string_view origin_of(std::string_view location) {
  if (!is_url(location)) return {};
  const std::size_t slash = location.find('/', location.find("://") + 3);
  return slash == std::string_view::npos ? location : location.substr(0, slash + 1);
}
/// Returns the location as it may be shown: a URL loses its user, password and query.
std::string display_name(std::string_view location);

/// Returns the local disk, with relative paths starting from what is now the working directory.
std::shared_ptr<const Storage> local_storage();

}  // namespace lamella::internal::io
