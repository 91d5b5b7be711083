#include "write/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <ranges>
#include <tuple>

#include "base/fail.h"

namespace lamella::writing {
namespace {

constexpr std::size_t kShardDigits = 5;
constexpr int kMaxLinks = 40;

/// The directory with its final slash, and the name in it.
std::pair<std::string, std::string> split_path(const std::string& path) {
  const std::size_t name_start = path.rfind('/') + 1;
  return {path.substr(0, name_start), path.substr(name_start)};
}

std::string resolve(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr),
                                                        std::free);
  if (!resolved) fail_with_errno("resolve the path");
  return resolved.get();
}

/// Where a chain of symbolic links ends, whether or not a file is there.
std::string follow_links(std::string path) {
  std::string target(PATH_MAX, '\0');
  for (int links = 0; links <= kMaxLinks; ++links) {
    const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
    if (size < 0 && (errno == EINVAL || errno == ENOENT)) return path;
    if (size < 0) fail_with_errno("resolve the path");
    path = (target[0] == '/' ? "" : split_path(path).first) + target.substr(0, size);
  }
  errno = ELOOP;
  fail_with_errno("resolve the path");
}

bool is_url(const std::string& path) {
  const std::size_t scheme_end = path.find("://");
  return scheme_end != std::string::npos && path.find('/') == scheme_end + 1;
}

}  // namespace

Destination::NewDirectories::~NewDirectories() {
  for (const std::string& path : paths_ | std::views::reverse) ::rmdir(path.c_str());
}

void Destination::NewDirectories::make(const std::string& path) {
  for (std::size_t end = path.find('/', 1); end != std::string::npos;
       end = path.find('/', end + 1)) {
    const std::string prefix = path.substr(0, end);
    if (::access(prefix.c_str(), F_OK) == 0) continue;
    if (::mkdir(prefix.c_str(), 0777) == 0) {
      paths_.push_back(resolve(prefix));
    } else if (errno != EEXIST) {
      fail_with_errno("create the directory");
    }
  }
}

void Destination::NewDirectories::keep() {
  for (const std::string& path : paths_) Directory(split_path(path).first).sync();
  paths_.clear();
}

Destination::Destination(const std::string& path, bool is_sharded)
    : path_(path), is_sharded_(is_sharded) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    fail<InvalidArgument>("the destination is not a path");
  }
  if (is_url(path)) fail<Unsupported>("only local files can be written");
  is_sharded ? open_shards() : open_single_file();
}

void Destination::open_single_file() {
  struct stat existing{};
  const bool exists = ::stat(path_.c_str(), &existing) == 0;
  if (!exists && errno != ENOENT) fail_with_errno("write there");
  if (path_.ends_with('/') || (exists && S_ISDIR(existing.st_mode))) {
    fail<InvalidArgument>("a directory can be the destination only with max_rows_per_file");
  }
  // Renaming would put a file in the place of a device or pipe, and pass over a file's protection.
  if (exists && !S_ISREG(existing.st_mode)) {
    fail<InvalidArgument>("the destination is not a regular file");
  }
  if (exists && ::access(path_.c_str(), W_OK) != 0) fail_with_errno("replace the file");
  // A symbolic link stays, and its target is replaced or created.
  std::tie(folder_, name_) = split_path(follow_links(path_));
  directory_.emplace(folder_ + ".");
}

void Destination::open_shards() {
  const auto [folder, name] = split_path(path_);
  const std::size_t star = name.find('*');
  is_pattern_ = star != std::string::npos;
  if (std::ranges::count(path_, '*') != (is_pattern_ ? 1 : 0)) {
    fail<InvalidArgument>("a pattern for shards has one *, in its last part");
  }
  folder_ = is_pattern_ || name.empty() ? folder : path_ + "/";
  name_ = is_pattern_ ? name.substr(0, star) : "part-";
  suffix_ = is_pattern_ ? name.substr(star + 1) : ".parquet";
  new_directories_.make(folder_);
  directory_.emplace(folder_ + ".");
  refuse_other_data();
}

/// Shards left from another write would be read as part of this one's table.
void Destination::refuse_other_data() const {
  for (const std::string& name : directory_->list()) {
    const bool matches = name.size() >= name_.size() + suffix_.size() && name.starts_with(name_) &&
                         name.ends_with(suffix_) && (name[0] != '.' || name_.starts_with('.'));
    if (is_pattern_ ? matches : name[0] != '.' && name[0] != '_') {
      fail<InvalidArgument>("the destination already holds data: {}", folder_ + name);
    }
  }
}

FileSink& Destination::add_file() {
  return files_.emplace_back(*directory_, is_sharded_ ? "" : name_);
}

std::vector<std::string> Destination::publish() {
  if (is_sharded_) return publish_shards();
  files_.front().publish(name_);
  directory_->sync();
  return {path_};
}

std::vector<std::string> Destination::publish_shards() {
  refuse_other_data();
  // All numbers have as many digits, so that the names sort in row order.
  const std::size_t digits = std::max(kShardDigits, std::to_string(files_.size() - 1).size());
  std::vector<std::string> names;
  try {
    for (FileSink& file : files_) {
      std::string name = fmt::format("{}{:0{}}{}", name_, names.size(), digits, suffix_);
      file.publish_new(name);
      names.push_back(std::move(name));
    }
    directory_->sync();
    new_directories_.keep();
  } catch (...) {
    for (const std::string& name : names) ::unlinkat(directory_->descriptor(), name.c_str(), 0);
    throw;
  }
  for (std::string& name : names) name.insert(0, folder_);
  return names;
}

std::uint64_t Destination::bytes() const {
  std::uint64_t total = 0;
  for (const FileSink& file : files_) total += file.size();
  return total;
}

}  // namespace lamella::writing
