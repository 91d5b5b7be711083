#include "write/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <set>
#include <string_view>
#include <utility>

#include "base/calendar.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/thread_pool.h"
#include "io/discard.h"
#include "io/file_sink.h"
#include "io/paths.h"
#include "io/posix.h"

namespace lamella::writing {
namespace {

constexpr std::size_t kNumberDigits = 5;
constexpr unsigned kConcurrentUploads = 16;

/// A letter for each further digit keeps the names in order.
std::string file_number(std::uint64_t number) {
  std::string digits = fmt::format("{:0{}}", number, kNumberDigits);
  if (digits.size() == kNumberDigits) return digits;
  return static_cast<char>('a' + digits.size() - kNumberDigits - 1) + digits;
}

/// In a destination only * is a wildcard.
std::string as_glob(std::string_view pattern) {
  std::string glob;
  for (const char c : pattern)
    glob += c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  return glob;
}

}  // namespace

std::string unique_stem() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::int64_t micros = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  const std::int64_t seconds = micros / 1'000'000;
  const CivilDate date = civil_from_days(seconds / kSecondsPerDay);
  return fmt::format("{}{:02}{:02}T{:02}{:02}{:02}.{:06}-{:08x}", date.year, date.month, date.day,
                     seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, micros % 1'000'000,
                     std::random_device()());
}

Destination::Destination(const std::string& path, const WriteOptions& options)
    : path_(path), mode_(options.mode) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    fail<InvalidArgument>("the destination is not a path");
  }
  storage_ = storage_for(path, options.storage_options);
  if (!storage_->can_list()) fail<Unsupported>("only paths and s3:// URLs can be written");
  local_ = dynamic_cast<const LocalStorage*>(storage_.get());
  is_directory_ = names_directory(options);
  if (is_directory_) {
    choose_names(options);
    refuse_other_data();
  } else if (mode_ != WriteMode::Create && mode_ != WriteMode::Overwrite) {
    fail<InvalidArgument>("a single file cannot be added to; name a directory");
  }
}

Destination::~Destination() {
  DiscardedFiles discarded;
  for (const auto& file : files_) {
    const auto* sink = dynamic_cast<const FileSink*>(file.second.get());
    if (sink != nullptr && is_directory_) discarded.hold(sink->temporary_path());
  }
  for (const std::string& directory : new_directories_) discarded.hold(directory);
  files_.clear();
  for (; !new_directories_.empty(); new_directories_.pop_back()) {
    if (::rmdir(new_directories_.back().c_str()) == 0 || errno != ENOTEMPTY) continue;
    discarded.close_now();
    ::rmdir(new_directories_.back().c_str());
  }
}

bool Destination::names_directory(const WriteOptions& options) const {
  if (options.max_rows_per_file || !options.partition_by.empty() || path_.ends_with('/')) {
    return true;
  }
  if (local_ != nullptr && path_exists(path_)) {
    return mode_ != WriteMode::Create && lamella::is_directory(path_);
  }
  const bool is_pattern = name_of(path_).find('*') != std::string::npos;
  return mode_ != WriteMode::Create && (is_pattern || !path_.ends_with(".parquet"));
}

void Destination::choose_names(const WriteOptions& options) {
  const std::string name(name_of(path_));
  const std::size_t star = name.find('*');
  const bool is_pattern = star != std::string::npos;
  if (std::ranges::count(path_, '*') != (is_pattern ? 1 : 0)) {
    fail<InvalidArgument>("a pattern for shards has one *, in its last part");
  }
  if (is_pattern && !options.partition_by.empty()) {
    fail<InvalidArgument>("partition_by needs a directory, not a pattern");
  }
  folder_ = is_pattern ? std::string(directory_of(path_)) : as_directory(path_);
  pattern_ = is_pattern ? name : "";
  prefix_ = is_pattern ? name.substr(0, star) : "part-";
  // Other readers' globs go into hidden directories too.
  const bool is_staged =
      name_of(as_entry(directory_of(as_entry(folder_)))).starts_with(kStagingPrefix);
  suffix_ = is_pattern ? name.substr(star + 1) : is_staged ? ".staged" : ".parquet";
  if (mode_ != WriteMode::Create) prefix_ += unique_stem() + '-';
  if (local_ != nullptr && path_exists(std::string(as_entry(folder_))) &&
      !lamella::is_directory(folder_)) {
    throw IoError("a file is in the place of the directory", ENOTDIR);
  }
}

Matches Destination::find_data() const {
  return find_files(*storage_, folder_, Glob(as_glob(pattern_)));
}

/// Files left from another write would be read as part of this one's table.
void Destination::refuse_other_data() const {
  if (mode_ != WriteMode::Create) return;
  const Matches data = find_data();
  if (data.files.empty()) return;
  fail<InvalidArgument>(
      "the destination already holds data: {}; the modes append, replace_partitions and overwrite "
      "allow that",
      display_name(data.files[0].file.location));
}

void Destination::make_directory(const std::string& directory) {
  if (local_ == nullptr || directory.empty()) return;
  std::string path = local_->absolute(directory);
  if (path_exists(path)) return;
  make_directory(std::string(directory_of(as_entry(directory))));
  // Noted first, since that may fail too.
  if (::mkdir(new_directories_.emplace_back(std::move(path)).c_str(), 0777) == 0) return;
  const int code = errno;
  new_directories_.pop_back();
  errno = code;
  if (errno != EEXIST) fail_with_errno("create the directory");
}

std::string Destination::next_location(const std::string& partition) {
  if (!is_directory_) return path_;
  const std::scoped_lock lock(mutex_);
  make_directory(folder_ + partition);
  return folder_ + partition + prefix_ + file_number(file_counts_[partition]++) + suffix_;
}

ByteSink& Destination::keep(std::string location, std::unique_ptr<ByteSink> sink) {
  const std::scoped_lock lock(mutex_);
  return *files_.emplace(std::move(location), std::move(sink)).first->second;
}

ByteSink& Destination::add_file(const std::string& partition) {
  const std::string location = next_location(partition);
  return keep(location, storage_->create(location));
}

void Destination::adopt_file(const std::string& partition, const StoredFile& staged) {
  const std::string location = next_location(partition);
  keep(location, storage_->adopt(staged, location));
}

std::vector<std::string> Destination::publish() {
  std::vector<std::string> locations;
  locations.reserve(files_.size());
  for (const auto& file : files_) locations.push_back(file.first);
  if (is_directory_) {
    refuse_other_data();
    publish_all(locations);
  } else {
    files_.at(path_)->publish();
  }
  return locations;
}

/// Takes back what it has published if it cannot finish.
void Destination::publish_all(std::vector<std::string> locations) {
  std::vector<std::string> published;
  published.reserve(locations.size());
  try {
    parallel_for(locations.size(), local_ != nullptr ? 1 : kConcurrentUploads, [&](std::size_t i) {
      files_.at(locations[i])->publish_new();
      const std::scoped_lock lock(mutex_);
      published.push_back(std::move(locations[i]));
    });
    if (local_ != nullptr) sync_directories();
    new_directories_.clear();
  } catch (...) {
    try {
      const InterruptionScope uninterrupted;
      storage_->remove(published);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure says more
    }
    throw;
  }
}

void Destination::sync_directories() const {
  std::set<std::string> changed;
  for (const auto& file : files_) changed.insert(local_->absolute(directory_of(file.first)));
  for (const std::string& made : new_directories_) changed.emplace(directory_of(as_entry(made)));
  for (const std::string& directory : changed) {
    check_interruption();
    sync_directory(directory);
  }
}

std::uint64_t Destination::bytes() const {
  std::uint64_t total = 0;
  for (const auto& file : files_) total += file.second->size();
  return total;
}

}  // namespace lamella::writing
