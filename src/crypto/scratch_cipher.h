// Encryption of temporary files, under keys that never leave the process's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "crypto/aes_key.h"

namespace lamella::internal::crypto {

/// Encrypts one temporary file with AES-CTR, so that its bytes keep their offsets. No byte of the
/// file may be written twice. Threads may share the cipher.
class ScratchCipher {
 public:
  /// Returns a cipher with a new key, if this process has ever been given keys. Decrypted rows may
  /// reach a later job by any road, such as through another library, so no job is exempt.
  static std::optional<ScratchCipher> if_needed();
  /// Makes `if_needed` return a cipher from now on.
  static void require();

  /// Encrypts the bytes that are to lie at `offset` of the file, and hands them to `store` in
  /// pieces, each with its own offset.
  void encrypt(std::uint64_t offset, Bytes bytes,
               const std::function<void(std::uint64_t offset, Bytes piece)>& store) const;
  /// Decrypts, in place, the bytes that were read from `offset`.
  void decrypt(std::uint64_t offset, std::span<std::uint8_t> bytes) const {
    apply(offset, bytes, bytes.data());
  }

 private:
  ScratchCipher() = default;

  void apply(std::uint64_t offset, Bytes in, std::uint8_t* out) const;

  KeyPointer key_ = random_key();
};

}  // namespace lamella::internal::crypto
