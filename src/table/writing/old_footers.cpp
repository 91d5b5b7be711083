#include "table/writing/old_footers.h"

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/thread_pool.h"

namespace lamella::internal::table {
namespace {

constexpr std::uint64_t kFooterGuessBytes = 64 << 10;
constexpr unsigned kConcurrentFooters = 32;

bool has_gone(const IoError& error) { return error.code() == ENOENT || error.code() == ESTALE; }

/// Returns the bytes where a Parquet file has its last magic number.
std::string final_magic(const io::Storage& storage, const io::StoredFile& file) {
  std::string end(format::kParquetMagic.size(), '\0');
  const auto bytes = storage.open(file, end.size()).bytes;
  if (bytes->size() >= 2 * end.size())
    bytes->read(bytes->size() - end.size(), std::as_writable_bytes(std::span(end)));
  return end;
}

}  // namespace

std::shared_ptr<const file::ParquetFile> open_old_file(const OldStorage& old,
                                                       const io::StoredFile& file) {
  file::Decryption decryption = old.decryption;
  decryption.storage = &old.storage;
  try {
    return file::ParquetFile::open(old.storage.open(file, kFooterGuessBytes), kFooterGuessBytes,
                                   false, {}, decryption);
  } catch (const IoError& error) {
    // A loader may have no right to read what others wrote.
    if (!has_gone(error) && error.code() != EACCES) throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): such a file can still be replaced
  }
  return nullptr;
}

void for_each_footer(const OldStorage& old, std::span<const io::StoredFile> files,
                     const std::function<void(const file::ParquetFile&)>& visit) {
  if (files.empty()) return;
  const unsigned threads = io::is_url(files.front().location) ? kConcurrentFooters : 1;
  parallel_for(files.size(), threads, [&](std::size_t i) {
    if (const auto file = open_old_file(old, files[i])) visit(*file);
  });
}

std::uint64_t count_rows(const OldStorage& old, std::span<const io::StoredFile> files) {
  std::atomic<std::uint64_t> rows = 0;
  for_each_footer(old, files,
                  [&](const file::ParquetFile& file) { rows += file.footer().row_count(); });
  return rows;
}

void note_replaced_file(const OldStorage& old, WriteResult& result) {
  const auto file = open_old_file(old, {result.files.front()});
  if (!file) return;
  result.removed_files = result.files;
  result.removed_rows = file->footer().row_count();
}

bool is_parquet(const io::Storage& storage, const io::StoredFile& file) {
  if (file.location.ends_with(".parquet")) return true;
  try {
    return format::is_magic(final_magic(storage, file));
  } catch (const IoError& error) {
    if (!has_gone(error)) throw;
    return true;  // Other writers remove nothing else.
  }
}

bool has_encrypted_footer(const io::Storage& storage, const io::StoredFile& file) {
  try {
    return final_magic(storage, file) == format::kEncryptedMagic;
  } catch (const IoError& error) {
    if (!has_gone(error) && error.code() != EACCES) throw;
    return false;
  }
}

}  // namespace lamella::internal::table
