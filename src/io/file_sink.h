// Writing local files so that each appears whole or not at all. Failures are IoErrors.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace lamella {

/// An open directory. It stays the same one if the process changes its working directory.
class Directory {
 public:
  explicit Directory(const std::string& path);
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory();

  int descriptor() const { return descriptor_; }
  std::vector<std::string> list() const;
  /// Makes the names in it durable.
  void sync() const;

 private:
  int descriptor_;
};

/// A new file under a hidden temporary name. Destroying it unpublished removes it.
class FileSink {
 public:
  /// `directory` outlives the sink. If the file is to replace the one named `replaced`, it takes
  /// that one's permissions before any byte is written.
  explicit FileSink(const Directory& directory, const std::string& replaced = {});
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  ~FileSink();

  std::uint64_t size() const { return size_; }

  /// Also starts the bytes on their way to the disk, so that `close` has little to wait for.
  void append(std::span<const Bytes> parts);
  void append(Bytes bytes) { append({&bytes, 1}); }

  /// Makes the bytes durable.
  void close();
  /// Renames the closed file, atomically replacing any other of that name.
  void publish(const std::string& name);
  /// Likewise, but fails with EEXIST if the name is taken.
  void publish_new(const std::string& name);

 private:
  void start_write_back();

  const Directory& directory_;
  /// Empty once published.
  std::string temporary_name_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
  std::uint64_t written_back_ = 0;
};

/// Throws the IoError for `errno`, as "cannot <action>: <reason>".
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace lamella
