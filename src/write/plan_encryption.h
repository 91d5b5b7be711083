// The write options `keys` and `encrypt`.
#pragma once

#include <memory>
#include <span>

#include "file/file_encryptor.h"
#include "file/parquet_file.h"
#include "lamella/write.h"
#include "write/leaf.h"

namespace lamella::internal::write {

/// Throws InvalidArgument if a job that has these keys has not said whether to encrypt.
void refuse_unasked_plaintext(const Keys& keys, const Encrypt& encrypt);

/// Finds the keys of a write, and returns null if it is not encrypted. Throws InvalidArgument for
/// options that do not fit the columns or the keys, and as `refuse_unasked_plaintext` does.
std::shared_ptr<const file::EncryptionPlan> plan_encryption(const WriteOptions& options,
                                                            const Schema& stored,
                                                            std::span<Leaf> leaves);

/// Returns what opens the files that are written with these options.
file::Decryption decryption_for(const WriteOptions& options);

}  // namespace lamella::internal::write
