// Encrypting rewritten rows as the files were that they come from.
#pragma once

#include <optional>
#include <span>

#include "file/parquet_file.h"
#include "lamella/write.h"

namespace lamella::internal::tools {

/// Returns the options that would encrypt a file like this one, or `std::nullopt` if it is not
/// encrypted. It needs no column's key. A Variant gets one key for all its leaves.
std::optional<Encryption> encryption_of(const file::ParquetFile& file);

/// Lets `read` and `write` each use the other's keys if it has none.
void share_keys(ReadOptions& read, WriteOptions& write);

/// Sets `encrypt` to what the files have, unless it is given. Throws InvalidArgument if they
/// differ.
void keep_encryption(std::span<const file::ParquetFile* const> files, WriteOptions& options);

/// Returns `how` with what it takes to read the files that are written with these options.
ReadOptions with_keys_for(const WriteOptions& written, ReadOptions how);

}  // namespace lamella::internal::tools
