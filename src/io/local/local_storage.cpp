#include "io/local/local_storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "io/local/file_sink.h"
#include "io/local/locked_file.h"
#include "io/local/posix.h"
#include "io/paths.h"

namespace lamella::internal::io {
namespace {

constexpr std::size_t kEntriesPerPoll = 1024;

struct Entry {
  std::string name;
  bool is_directory;
  bool is_link;
};

/// The `d_type` of what a name leads to. If that is hidden it passes for a file, which then fails
/// by name when it is opened.
unsigned char look_up_type(DIR* directory, const char* name, int flags) {
  struct stat status{};
  if (::fstatat(dirfd(directory), name, &status, flags) == 0) return IFTODT(status.st_mode);
  return errno == ELOOP ? DT_UNKNOWN : DT_REG;
}

std::vector<Entry> read_directory(const std::string& path, std::string_view shown) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir((path + ".").c_str()), ::closedir);
  if (!directory && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!directory) fail_with_errno("list the directory", shown);
  std::vector<Entry> entries;
  while (true) {
    if (entries.size() % kEntriesPerPoll == kEntriesPerPoll - 1) check_interruption();
    errno = 0;
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr && errno != 0) fail_with_errno("list the directory", shown);
    if (entry == nullptr) return entries;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    unsigned char type = entry->d_type;
    if (type == DT_UNKNOWN)
      type = look_up_type(directory.get(), entry->d_name, AT_SYMLINK_NOFOLLOW);
    const bool is_link = type == DT_LNK;
    if (is_link) type = look_up_type(directory.get(), entry->d_name, 0);
    if (type == DT_REG || type == DT_DIR) {
      entries.push_back({std::string(name), type == DT_DIR, is_link});
    }
  }
}

}  // namespace

// A working directory that cannot be reached from the root is left to the system.
LocalStorage::LocalStorage(Descriptors descriptors)
    : working_directory_(as_directory(real_path(".").value_or(""))), descriptors_(descriptors) {
  if (!path_exists(working_directory_)) working_directory_.clear();
}

std::string LocalStorage::absolute(std::string_view location) const {
  return (location.starts_with('/') ? "" : working_directory_) + std::string(location);
}

OpenedFile LocalStorage::open(const StoredFile& file, std::uint64_t /*tail_bytes*/) const {
  const std::string& name = file.location;
  return open_file(name, {name.empty() ? name : absolute(name), file.size, file.version},
                   descriptors_);
}

Listing LocalStorage::list(const std::string& directory, bool is_recursive,
                           const GoesOn& /*goes_on*/) const {
  Listing listing;
  add_entries(directory, is_recursive, listing);
  std::ranges::sort(listing.files, {}, &StoredFile::location);
  std::ranges::sort(listing.directories);
  std::ranges::sort(listing.links);
  return listing;
}

void LocalStorage::add_entries(const std::string& directory, bool is_recursive,
                               Listing& out) const {
  check_interruption();
  for (const Entry& entry : read_directory(absolute(directory), directory)) {
    std::string location = directory + entry.name + (entry.is_directory ? "/" : "");
    if (entry.is_directory && is_recursive) {
      if (!entry.is_link) add_entries(location, true, out);
      continue;
    }
    if (entry.is_link) out.links.push_back(location);
    if (entry.is_directory) {
      out.directories.push_back(std::move(location));
    } else {
      out.files.push_back({.location = std::move(location)});
    }
  }
}

std::unique_ptr<ByteSink> LocalStorage::create(const std::string& location) const {
  return std::make_unique<FileSink>(absolute(location));
}

std::unique_ptr<ByteSink> LocalStorage::adopt(const StoredFile& staged,
                                              const std::string& location) const {
  return std::make_unique<FileSink>(absolute(location), absolute(staged.location));
}

void LocalStorage::remove(std::span<const std::string> locations) const {
  for (const std::string& location : locations) {
    // An absolute path takes no memory, so that a write can be undone or finished without any.
    const int result =
        ::unlink(location.starts_with('/') ? location.c_str() : absolute(location).c_str());
    if (result != 0 && errno != ENOENT) {
      fail_with_errno("remove the file", location);
    }
  }
}

std::unique_ptr<HeldFile> LocalStorage::hold(const std::string& location) const {
  return LockedFile::hold(absolute(location));
}

std::string real_directory(const Storage& storage, const std::string& directory) {
  const auto* local = dynamic_cast<const LocalStorage*>(&storage);
  if (local == nullptr) return directory;
  std::string path = local->absolute(directory);
  if (const std::optional<std::string> real = real_path(path + ".")) return as_directory(*real);
  if (as_entry(path).empty()) return path;
  const std::string_view entry = as_entry(path);
  return real_directory(storage, std::string(directory_of(entry))) +
         as_directory(std::string(name_of(entry)));
}

std::shared_ptr<const Storage> local_storage() { return std::make_shared<LocalStorage>(); }

}  // namespace lamella::internal::io
