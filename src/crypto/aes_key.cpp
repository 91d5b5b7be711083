#include "crypto/aes_key.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "crypto/openssl.h"

namespace lamella::internal::crypto {
namespace {

static_assert(AesKey::kSignatureBytes == kNonceBytes + kTagBytes);

Nonce nonce_at(const std::uint8_t* start) { return Nonce(start, kNonceBytes); }

Tag tag_at_end(Bytes message) { return load<Tag>(message.last(kTagBytes).data()); }

/// Parquet counts a message's blocks from 1, in the four bytes after the nonce.
Counter first_counter(const std::uint8_t* nonce) {
  Counter counter{};
  std::copy_n(nonce, kNonceBytes, counter.begin());
  counter.back() = 1;
  return counter;
}

}  // namespace

AesKey::AesKey(std::string bytes) : bytes_(std::move(bytes)) {
  if (is_valid_size(bytes_.size())) return;
  fail<InvalidArgument>("a key must have 16, 24 or 32 bytes, but one has {}", bytes_.size());
}

std::uint8_t* AesKey::start_message(std::size_t size, MutableBuffer& out) const {
  if (message_count_.fetch_add(1, std::memory_order_relaxed) > UINT32_MAX) {
    fail<LimitExceeded>("one key cannot safely encrypt more than 2^32 pages and headers");
  }
  std::uint8_t* nonce = out.extend(kNonceBytes + size);
  fill_randomly({nonce, kNonceBytes});
  return nonce;
}

void AesKey::encrypt_gcm(Bytes plaintext, Bytes aad, MutableBuffer& out) const {
  std::uint8_t* nonce = start_message(plaintext.size() + kTagBytes, out);
  std::uint8_t* ciphertext = nonce + kNonceBytes;
  store(ciphertext + plaintext.size(),
        crypto::encrypt_gcm(bytes(), nonce_at(nonce), aad, plaintext, ciphertext));
}

std::optional<Buffer> AesKey::decrypt_gcm(Bytes message, Bytes aad) const {
  if (message.size() < kSignatureBytes) return std::nullopt;
  MutableBuffer plaintext(message.size() - kSignatureBytes);
  if (!crypto::decrypt_gcm(bytes(), nonce_at(message.data()), aad,
                           message.subspan(kNonceBytes, plaintext.size()), tag_at_end(message),
                           plaintext.data())) {
    return std::nullopt;
  }
  return std::move(plaintext).freeze();
}

void AesKey::encrypt_ctr(Bytes plaintext, MutableBuffer& out) const {
  std::uint8_t* nonce = start_message(plaintext.size(), out);
  apply_ctr(bytes(), first_counter(nonce), 0, plaintext, nonce + kNonceBytes);
}

std::optional<Buffer> AesKey::decrypt_ctr(Bytes message) const {
  if (message.size() < kNonceBytes) return std::nullopt;
  MutableBuffer plaintext(message.size() - kNonceBytes);
  apply_ctr(bytes(), first_counter(message.data()), 0, message.subspan(kNonceBytes),
            plaintext.data());
  return std::move(plaintext).freeze();
}

void AesKey::sign(MutableBuffer& text, Bytes aad) const {
  MutableBuffer message;
  encrypt_gcm(text.bytes(), aad, message);
  text.append(message.bytes().first(kNonceBytes));
  text.append(message.bytes().last(kTagBytes));
}

bool AesKey::has_signed(Bytes signed_text, Bytes aad) const {
  if (signed_text.size() < kSignatureBytes) return false;
  const Bytes text = signed_text.first(signed_text.size() - kSignatureBytes);
  const Nonce nonce = nonce_at(signed_text.data() + text.size());
  MutableBuffer scratch(text.size());
  crypto::encrypt_gcm(bytes(), nonce, aad, text, scratch.data());
  // Decrypting has OpenSSL compare the tags, which it does in constant time.
  return crypto::decrypt_gcm(bytes(), nonce, aad, scratch.bytes(), tag_at_end(signed_text),
                             scratch.data());
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  fill_randomly({reinterpret_cast<std::uint8_t*>(bytes.data()), count});
  return bytes;
}

KeyPointer random_key() { return std::make_shared<const AesKey>(random_bytes(32)); }

}  // namespace lamella::internal::crypto
