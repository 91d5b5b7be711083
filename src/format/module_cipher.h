// The parts of a file that are encrypted one by one, which the spec calls modules. Each is stored
// as its length in 4 bytes and then an AES message. Its additional authenticated data (AAD) ties it
// to its place, so that it cannot be moved to another:
//
//     the AAD prefix, the file's id, the kind of module
//     but for the footer: its row group and column, in 2 bytes each
//     for a data page or its header: the page's ordinal, in 2 bytes
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "crypto/aes_key.h"
#include "lamella/encryption.h"

namespace lamella::internal::format {

/// The values are those that the AAD holds.
enum class Module : std::uint8_t {
  Footer,
  ColumnMetadata,
  DataPage,
  DictionaryPage,
  DataPageHeader,
  DictionaryPageHeader,
  ColumnIndex,
  OffsetIndex,
  BloomFilterHeader,
  BloomFilterBitset,
};

/// Encrypts and decrypts a footer, or the modules of one column chunk. It is immutable. Every
/// function throws LimitExceeded for a row group, column or page whose number the AAD cannot hold.
class ModuleCipher {
 public:
  /// What a module adds to its contents, unless it is a page under AES_GCM_CTR_V1.
  static constexpr std::size_t kOverheadBytes = 32;

  /// `file_aad` is the AAD prefix followed by the file's id.
  ModuleCipher(crypto::KeyPointer key, EncryptionAlgorithm algorithm, std::string file_aad,
               std::size_t row_group = 0, std::size_t leaf = 0);

  /// Returns the module at the start of `bytes`. Throws CorruptData if they end within it.
  static Bytes first_module(Bytes bytes);
  /// Returns the size of the module at the start of `bytes`, if they hold its length.
  static std::optional<std::uint64_t> stated_size(Bytes bytes);

  bool authenticates_pages() const { return algorithm_ == EncryptionAlgorithm::AesGcm; }

  /// Appends a module. `page` is the ordinal of a data page, here and below.
  void encrypt(Module kind, Bytes contents, MutableBuffer& out, std::size_t page = 0) const;
  /// Returns the contents of the module that is all of `stored`. Throws NotAuthentic.
  Buffer decrypt(Module kind, Bytes stored, std::size_t page = 0) const;
  /// Works as `decrypt`, but returns `std::nullopt` in place of throwing NotAuthentic.
  std::optional<Buffer> try_decrypt(Module kind, Bytes stored, std::size_t page = 0) const;

  /// Appends its signature to a plaintext footer.
  void sign(MutableBuffer& footer) const;
  /// Throws NotAuthentic unless the footer ends with its signature.
  void check_signature(Bytes footer) const;

 private:
  bool uses_ctr(Module kind) const;
  std::string aad_of(Module kind, std::size_t page = 0) const;

  crypto::KeyPointer key_;
  EncryptionAlgorithm algorithm_;
  std::string file_aad_;
  std::size_t row_group_;
  std::size_t leaf_;
};

}  // namespace lamella::internal::format
