// One AES key, and the messages that it encrypts:
//
//     GCM   a random nonce of 12 bytes, the ciphertext, a tag of 16 bytes
//     CTR   a random nonce of 12 bytes, the ciphertext
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"

namespace lamella::internal::crypto {

/// Threads may share a key. Encrypting throws LimitExceeded after 2^32 messages, beyond which two
/// might have the same nonce.
class AesKey {
 public:
  /// The nonce and the tag of a message that is stored in the clear.
  static constexpr std::size_t kSignatureBytes = 28;

  static bool is_valid_size(std::size_t size) { return size == 16 || size == 24 || size == 32; }

  /// Throws InvalidArgument unless the size is valid.
  explicit AesKey(std::string bytes);

  Bytes bytes() const { return bytes_of(bytes_); }

  /// The encrypting functions append to `out`. The others return `std::nullopt` for a message that
  /// is too short, or under GCM not authentic.
  void encrypt_gcm(Bytes plaintext, Bytes aad, MutableBuffer& out) const;
  std::optional<Buffer> decrypt_gcm(Bytes message, Bytes aad) const;
  void encrypt_ctr(Bytes plaintext, MutableBuffer& out) const;
  std::optional<Buffer> decrypt_ctr(Bytes message) const;

  /// Appends to the text the nonce and the tag of its GCM message.
  void sign(MutableBuffer& text, Bytes aad) const;
  /// Returns whether the bytes end with the signature of the rest.
  bool has_signed(Bytes signed_text, Bytes aad) const;

 private:
  /// Appends a new nonce and room for `size` more bytes, and returns the nonce.
  std::uint8_t* start_message(std::size_t size, MutableBuffer& out) const;

  std::string bytes_;
  mutable std::atomic<std::uint64_t> message_count_{0};
};

using KeyPointer = std::shared_ptr<const AesKey>;

std::string random_bytes(std::size_t count);
/// Returns a new key of 256 bits.
KeyPointer random_key();

}  // namespace lamella::internal::crypto
