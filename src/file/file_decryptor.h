// Opening the footer of an encrypted file, and finding the keys of its column chunks.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/per_process.h"
#include "crypto/key_material.h"
#include "file/parquet_file.h"
#include "format/module_cipher.h"

namespace lamella::internal::file {

/// Thread-safe. It asks for a column's key only when one of that column's chunks is first needed.
class FileDecryptor final : public format::ChunkUnlocker {
 public:
  /// Finds the footer's key, unless the footer is plaintext and there are no keys at all.
  /// `location` is the file's, and is empty if it has none. Throws MissingKey or NotAuthentic.
  FileDecryptor(format::FileCrypto stated, bool has_plaintext_footer, const Decryption& given,
                const std::string& location);

  /// Returns the cipher of the footer, if there are keys.
  const std::optional<format::ModuleCipher>& footer_cipher() const { return footer_cipher_; }
  Unlocked unlock(const format::Footer& footer, std::size_t row_group, std::size_t leaf,
                  const format::ChunkCrypto& chunk) const override;

  /// Returns the options that would encrypt a file like this one, but for its columns.
  Encryption encryption() const;
  /// Returns the id by which a write would name the key of one of the footer's chunks.
  std::string key_id(const format::Footer& footer, std::size_t leaf,
                     const format::ChunkCrypto& chunk) const;

 private:
  struct Chunk {
    format::ModuleCipher cipher;
    Buffer metadata;
  };
  /// A key is null if the caller lacks it.
  using ColumnKeys = std::map<std::string, crypto::KeyPointer>;
  /// The chunks are by row group and leaf, and stay until the decryptor goes.
  using Chunks = std::map<std::pair<std::size_t, std::size_t>, Chunk>;

  void choose_aad_prefix(const std::string& given);
  void read_external_material(const io::Storage* storage, const std::string& location);
  std::optional<crypto::KeyMaterial> material_of(const std::string& key_metadata) const;
  std::string id_of(const std::string& key_metadata) const;
  crypto::KeyPointer find_key(const std::string& key_metadata) const;
  crypto::KeyPointer column_key(const std::string& key_metadata) const;
  [[noreturn]] void fail_without_key(const char* part, const std::string& key_metadata) const;

  format::FileCrypto stated_;
  bool has_plaintext_footer_;
  Keys keys_;
  std::string aad_prefix_;
  /// The key material by name, if the file keeps it in another and that was found.
  std::optional<JsonValue> external_;
  crypto::KeyPointer footer_key_;
  std::optional<format::ModuleCipher> footer_cipher_;
  SharedCache<ColumnKeys> column_keys_;
  SharedCache<Chunks> chunks_;
};

struct OpenedFooter {
  format::Footer footer;
  /// The size of the footer as the file stores it.
  std::uint64_t stored_bytes = 0;
  /// Null unless the file is encrypted.
  std::shared_ptr<const FileDecryptor> decryptor{};
};

/// Parses what a file stores before its footer's length, which `is_encrypted` if the file ends with
/// "PARE". With keys, the footer of an encrypted file is authentic if this returns.
OpenedFooter open_footer(const Buffer& stored, bool is_encrypted, const Decryption& given,
                         const std::string& location, const Limits& limits);

}  // namespace lamella::internal::file
