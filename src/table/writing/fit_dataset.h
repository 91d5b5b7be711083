// Whether new files would make one table with those that a directory holds.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lamella/type.h"
#include "table/writing/old_footers.h"

namespace lamella::internal::table {

/// The columns of a write: those that name its directories, and those that its files hold.
struct NewColumns {
  std::span<const Field> keys;
  const Schema& stored;
  /// Whether the write says how to encrypt its files, or that they are to be plaintext.
  bool has_chosen_encryption = false;
};

/// Throws InvalidArgument, naming an old file, unless the old files have the same partition keys
/// and store each column that both have in the same way. Either side may lack columns and struct
/// fields of the other's, but the new files none that must not be null. It also throws if
/// the last old file is encrypted, and the write has not chosen whether to encrypt.
///
/// `old` is in the order of its locations, which are below `folder`. Files that are damaged or have
/// gone are passed over.
void check_fit(const OldStorage& storage, std::string_view folder,
               std::span<const io::StoredFile> old, const NewColumns& columns);

/// Throws InvalidArgument if an old file is encrypted. It is for a write that has not chosen
/// whether to encrypt. `opened` is what `open_old_file` returns for the file.
void refuse_if_encrypted(const io::Storage& storage, const io::StoredFile& old,
                         const file::ParquetFile* opened);

}  // namespace lamella::internal::table
