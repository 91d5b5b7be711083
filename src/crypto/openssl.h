// The only calls of OpenSSL's ciphers. The library is loaded by the first, and each throws
// Unsupported if it is not installed or lamella was built without it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace lamella::internal::crypto {

inline constexpr std::size_t kNonceBytes = 12;
inline constexpr std::size_t kTagBytes = 16;
inline constexpr std::size_t kAesBlockBytes = 16;

using Nonce = std::span<const std::uint8_t, kNonceBytes>;
using Tag = std::array<std::uint8_t, kTagBytes>;
/// The first value of CTR's big-endian counter.
using Counter = std::array<std::uint8_t, kAesBlockBytes>;

void fill_randomly(std::span<std::uint8_t> out);

// In the next functions the key has 16, 24 or 32 bytes. `out` has room for the input, and may be
// it.

Tag encrypt_gcm(Bytes key, Nonce nonce, Bytes aad, Bytes plaintext, std::uint8_t* out);
/// Returns whether the tag is right. If it is not, `out` must not be used.
[[nodiscard]] bool decrypt_gcm(Bytes key, Nonce nonce, Bytes aad, Bytes ciphertext, Tag tag,
                               std::uint8_t* out);
/// Encrypts or decrypts, which are the same, after passing over `skipped` bytes of the first block.
void apply_ctr(Bytes key, const Counter& counter, std::size_t skipped, Bytes in, std::uint8_t* out);

}  // namespace lamella::internal::crypto
