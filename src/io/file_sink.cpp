#include "io/file_sink.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "lamella/error.h"

namespace lamella {
namespace {

constexpr std::size_t kWriteBackBytes = std::size_t{1} << 20;
constexpr std::size_t kPartsPerWrite = 512;

/// Readers of directories pass over names that start with a dot.
std::string new_temporary_name() {
  static std::atomic<std::uint64_t> count{0};
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return fmt::format(".lamella-{:x}-{:x}-{:x}.tmp", getpid(), now, count++);
}

void write_all(int descriptor, std::span<iovec> parts) {
  while (!parts.empty()) {
    const ssize_t result = ::writev(descriptor, parts.data(), static_cast<int>(parts.size()));
    if (result < 0 && errno != EINTR) fail_with_errno("write");
    std::size_t written = result < 0 ? 0 : result;
    for (; !parts.empty() && parts[0].iov_len <= written; parts = parts.subspan(1)) {
      written -= parts[0].iov_len;
    }
    if (parts.empty()) return;
    parts[0] = {static_cast<char*>(parts[0].iov_base) + written, parts[0].iov_len - written};
  }
}

/// Sets `errno` if it fails, to EEXIST if `to` is taken.
bool rename_without_replacing(int directory, const char* from, const char* to) {
#ifdef RENAME_NOREPLACE
  if (::renameat2(directory, from, directory, to, RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
#endif
  if (::linkat(directory, from, directory, to, 0) == 0) {
    ::unlinkat(directory, from, 0);
    return true;
  }
  // A file system without hard links either has no atomic way, and the caller's check must do.
  return (errno == EPERM || errno == ENOTSUP || errno == ENOSYS) &&
         ::renameat(directory, from, directory, to) == 0;
}

}  // namespace

void fail_with_errno(std::string_view action) {
  const int code = errno;
  throw IoError(fmt::format("cannot {}: {}", action, std::generic_category().message(code)), code);
}

Directory::Directory(const std::string& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno("open the directory");
}

Directory::~Directory() { ::close(descriptor_); }

std::vector<std::string> Directory::list() const {
  const int own = ::openat(descriptor_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(own < 0 ? nullptr : fdopendir(own), closedir);
  if (!entries) fail_with_errno("list the directory");
  std::vector<std::string> names;
  while (const dirent* entry = readdir(entries.get())) names.emplace_back(entry->d_name);
  return names;
}

void Directory::sync() const {
  // Some file systems cannot sync a directory, and say so with EINVAL.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno("sync the directory");
}

FileSink::FileSink(const Directory& directory, const std::string& replaced)
    : directory_(directory), temporary_name_(new_temporary_name()) {
  struct stat old{};
  const bool replaces =
      !replaced.empty() && ::fstatat(directory.descriptor(), replaced.c_str(), &old, 0) == 0;
  descriptor_ = ::openat(directory.descriptor(), temporary_name_.c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor_ < 0) fail_with_errno("create a file");
  if (!replaces) return;
  // Only some users and file systems allow these, and the data is written regardless.
  [[maybe_unused]] const int owned = ::fchown(descriptor_, old.st_uid, old.st_gid);
  ::fchmod(descriptor_, old.st_mode & 0777);
}

FileSink::~FileSink() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_name_.empty()) ::unlinkat(directory_.descriptor(), temporary_name_.c_str(), 0);
}

void FileSink::append(std::span<const Bytes> parts) {
  std::vector<iovec> pending;
  for (const Bytes& part : parts) {
    pending.push_back({const_cast<std::uint8_t*>(part.data()), part.size()});
    size_ += part.size();
    const bool is_due = size_ - written_back_ >= kWriteBackBytes;
    if (is_due || pending.size() == kPartsPerWrite || &part == &parts.back()) {
      write_all(descriptor_, pending);
      pending.clear();
    }
    if (is_due) start_write_back();
  }
}

void FileSink::start_write_back() {
  // The last, partly filled page stays behind, as the next write would have to wait for it.
  const std::uint64_t end = size_ / kWriteBackBytes * kWriteBackBytes;
#ifdef __linux__
  // Only a hint: whatever goes wrong shows again in `close`.
  ::sync_file_range(descriptor_, static_cast<off_t>(written_back_),
                    static_cast<off_t>(end - written_back_), SYNC_FILE_RANGE_WRITE);
#endif
  written_back_ = end;
}

void FileSink::close() {
  if (::fsync(descriptor_) != 0) fail_with_errno("sync");
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno("close");
}

void FileSink::publish(const std::string& name) {
  const int directory = directory_.descriptor();
  if (::renameat(directory, temporary_name_.c_str(), directory, name.c_str()) != 0) {
    fail_with_errno("give the file its name");
  }
  temporary_name_.clear();
}

void FileSink::publish_new(const std::string& name) {
  if (!rename_without_replacing(directory_.descriptor(), temporary_name_.c_str(), name.c_str())) {
    fail_with_errno("give the file its name");
  }
  temporary_name_.clear();
}

}  // namespace lamella
