// Encrypting what a file stores beside its pages, and handing out the ciphers for those.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "crypto/key_material.h"
#include "format/crypto_metadata.h"
#include "format/module_cipher.h"
#include "format/records.h"

namespace lamella::internal::file {

/// How all files of one write are encrypted.
struct EncryptionPlan {
  static constexpr std::size_t kFooterKey = 0;

  Encryption options{};
  /// The sources of each file's keys. The first is the footer's.
  std::vector<crypto::KeyIssuer> issuers{};
  /// For each leaf, the position of its key's issuer, unless it is not encrypted.
  std::vector<std::optional<std::size_t>> leaf_keys{};
};

/// Serves one file.
class FileEncryptor {
 public:
  /// Draws the file's id and its keys. Borrows the plan.
  explicit FileEncryptor(const EncryptionPlan& plan);

  /// Returns what the footer must say of its signature, or null if it is to be encrypted.
  const format::FileCrypto* signing() const;
  bool encrypts(std::size_t leaf) const { return plan_.leaf_keys[leaf].has_value(); }
  /// Returns `std::nullopt` if the leaf is not encrypted.
  std::optional<format::ModuleCipher> cipher(std::size_t row_group, std::size_t leaf) const;

  /// Takes the ColumnMetaData of an encrypted chunk. Appends what the footer shows in its place, if
  /// anything, and then the chunk's fields of encryption. Notes the size of each in `sizes`.
  void add_metadata(std::size_t row_group, std::size_t leaf, std::span<const std::string> path,
                    Bytes metadata, format::RowGroupRecord::ChunkSizes& sizes,
                    MutableBuffer& out) const;
  /// Signs a FileMetaData, or replaces it by a FileCryptoMetaData and its module.
  void protect_footer(MutableBuffer& footer) const;

 private:
  format::ModuleCipher cipher_of(std::size_t key, std::size_t row_group, std::size_t leaf) const;

  const EncryptionPlan& plan_;
  /// The key from each of the plan's issuers.
  std::vector<crypto::DataKey> keys_;
  format::FileCrypto stated_;
};

/// Returns the two modules of a Bloom filter, given its header and bitset.
MutableBuffer encrypt_bloom_filter(const format::ModuleCipher& cipher, Bytes filter);

}  // namespace lamella::internal::file
