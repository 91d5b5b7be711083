// The local file system as a Storage.
#pragma once

#include <string>
#include <string_view>

#include "io/local/file_source.h"
#include "io/storage.h"

namespace lamella::internal::io {

/// Relative paths start from what was the working directory when it was made.
class LocalStorage final : public Storage {
 public:
  explicit LocalStorage(Descriptors descriptors = Descriptors::Kept);

  /// Returns the path to hand to the system.
  std::string absolute(std::string_view location) const;

  OpenedFile open(const StoredFile& file, std::uint64_t tail_bytes) const override;
  bool can_list() const override { return true; }
  /// Gives no sizes, and leaves out pipes, devices and links that only lead to themselves. A
  /// dangling link counts as a file. A recursive listing does not follow links to directories.
  Listing list(const std::string& directory, bool is_recursive,
               const GoesOn& goes_on) const override;
  /// Creates a file in a directory that must exist.
  std::unique_ptr<ByteSink> create(const std::string& location) const override;
  std::unique_ptr<ByteSink> adopt(const StoredFile& staged,
                                  const std::string& location) const override;
  void remove(std::span<const std::string> locations) const override;
  std::unique_ptr<HeldFile> hold(const std::string& location) const override;

 private:
  void add_entries(const std::string& directory, bool is_recursive, Listing& out) const;

  std::string working_directory_;
  Descriptors descriptors_;
};

/// Returns a directory's absolute location without symbolic links or dots, whether or not it exists
/// yet. A remote one stays as it is.
std::string real_directory(const Storage& storage, const std::string& directory);

}  // namespace lamella::internal::io
