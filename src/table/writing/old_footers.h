// Looking into the files that a write finds at its destination.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "file/parquet_file.h"
#include "lamella/write.h"

namespace lamella::internal::table {

/// The storage of a destination, and the write's keys for the files there.
struct OldStorage {
  const io::Storage& storage;
  const file::Decryption& decryption;
};

/// Returns null for a file that is damaged, that the keys do not open, or that another writer has
/// replaced since it was listed.
std::shared_ptr<const file::ParquetFile> open_old_file(const OldStorage& old,
                                                       const io::StoredFile& file);

/// Calls `visit` on several threads for each of the files that `open_old_file` opens.
void for_each_footer(const OldStorage& old, std::span<const io::StoredFile> files,
                     const std::function<void(const file::ParquetFile&)>& visit);

std::uint64_t count_rows(const OldStorage& old, std::span<const io::StoredFile> files);

/// Adds to the result of writing a single file what it is about to replace, if that is Parquet.
void note_replaced_file(const OldStorage& old, WriteResult& result);

/// Data files may lack an extension, and a directory may hold notes.
bool is_parquet(const io::Storage& storage, const io::StoredFile& file);
/// Returns false for a file that has gone or may not be read.
bool has_encrypted_footer(const io::Storage& storage, const io::StoredFile& file);

}  // namespace lamella::internal::table
