#include "io/listing/leftovers.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/fail.h"
#include "format/enums.h"
#include "io/listing/commit_record.h"
#include "io/listing/find_files.h"
#include "io/listing/marks.h"
#include "io/local/local_storage.h"
#include "io/local/locked_file.h"
#include "io/local/posix.h"
#include "io/paths.h"
#include "io/write_id.h"

namespace lamella::internal::io {
namespace {

void remove_if_dead(const Storage& storage, const std::string& lock_location) {
  const std::string folder = real_directory(storage, std::string(directory_of(lock_location)));
  const std::string_view id = write_id_of(lock_location);
  const auto lock = LockedFile::try_to_hold(folder + std::string(name_of(lock_location)));
  if (!lock) return;
  if (lock->inherited() && !id.empty()) {
    std::filesystem::remove_all(folder + std::string(kStagingPrefix) + std::string(id));
    std::vector<std::string> files;
    for (const StoredFile& file : storage.list(folder, true).files) {
      if (name_of(file.location).starts_with(temporary_prefix(id) + '-')) {
        files.push_back(file.location.substr(folder.size()));
      }
    }
    Removal(storage, folder, files).run();
  }
  lock->release();
}

void remove_if_old(const Storage& storage, const std::string& staging) {
  constexpr std::chrono::days kLongestWrite{7};
  const std::string_view id = write_id_of(as_entry(staging));
  if (id.empty() || id > new_write_id(std::chrono::system_clock::now() - kLongestWrite)) return;
  std::vector<std::string> files;
  for (StoredFile& file : storage.list(staging, true).files)
    files.push_back(std::move(file.location));
  storage.remove(files);
}

/// A record may have come with a directory from anywhere, and a link may lead anywhere.
void require_own_files(const Storage& storage, const std::string& root,
                       std::span<const std::string> paths) {
  if (is_url(root)) return;
  for (const std::string& path : paths) {
    if (!write_id_of(path).empty() || !path_exists(root + path)) continue;
    if (match_file(storage, root + path).identity == root + path) continue;
    fail<CorruptData>("the commit record would remove {}, which lies behind a symbolic link", path);
  }
}

bool starts_as_parquet(const Storage& storage, const std::string& location) {
  std::array<char, 4> start{};
  const auto bytes = storage.open({location}, start.size()).bytes;
  if (bytes->size() >= start.size()) bytes->read(0, std::as_writable_bytes(std::span(start)));
  return format::is_magic({start.data(), start.size()});
}

}  // namespace

Removal::Removal(const Storage& storage, const std::string& root,
                 std::span<const std::string> paths)
    : storage_(storage) {
  for (const std::string& path : paths) files_.push_back(root + path);
  if (is_url(root) || files_.empty()) return;
  std::set<std::string_view, std::greater<>> directories = {root};
  for (const std::string& file : files_) {
    std::string_view directory = directory_of(file);
    while (directories.insert(directory).second) directory = directory_of(as_entry(directory));
  }
  directories_.assign(directories.begin(), directories.end());
}

void Removal::run() const {
  storage_.remove(files_);
  for (const std::string& directory : directories_) {
    const bool is_root = &directory == &directories_.back();
    // The others are synced, or a power cut could bring the files back.
    if (is_root || (::rmdir(directory.c_str()) != 0 && errno != ENOENT)) sync_directory(directory);
  }
}

std::unique_ptr<HeldFile> hold_record(const Storage& storage, const std::string& root) {
  const std::string location = root + std::string(kCommitRecordName);
  while (true) {
    std::unique_ptr<HeldFile> held = storage.hold(location);
    if (!held->inherited()) return held;
    naming_file(display_name(location), [&] {
      const CommitRecord record = parse_commit_record(*held->inherited());
      require_own_files(storage, root, record.void_files());
      Removal(storage, root, record.void_files()).run();
    });
    held->release();
  }
}

void remove_summaries(const Storage& storage, const std::set<std::string>& summaries) {
  for (const std::string& summary : summaries) {
    try {
      if (!starts_as_parquet(storage, summary)) continue;
      storage.remove(std::array{summary, hadoop_checksum_of(summary)});
    } catch (const IoError& error) {
      if (error.code() != EACCES && error.code() != ENOENT && error.code() != EISDIR) throw;
    }
  }
}

void remove_dead_writes(const Storage& storage, const std::set<std::string>& writes) {
  for (const std::string& location : writes) {
    const bool is_staging = location.ends_with('/');
    if (is_url(location) && is_staging) remove_if_old(storage, location);
    if (!is_url(location) && !is_staging) remove_if_dead(storage, location);
  }
}

}  // namespace lamella::internal::io
