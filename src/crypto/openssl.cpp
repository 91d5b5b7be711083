#include "crypto/openssl.h"

#include "base/fail.h"

#ifdef LAMELLA_OPENSSL

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/opensslv.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>

#include "base/shared_library.h"

namespace lamella::internal::crypto {
namespace {

struct Ciphers : SharedLibrary {
  Ciphers() : SharedLibrary("encryption", "libcrypto", OPENSSL_SHLIB_VERSION) {
    // Other threads may still be scanning while the process exits.
    const decltype(&OPENSSL_init_crypto) initialize = find("OPENSSL_init_crypto");
    initialize(OPENSSL_INIT_NO_ATEXIT, nullptr);
  }

  /// The ciphers for keys of 16, 24 and 32 bytes.
  using BySize = std::array<decltype(&EVP_aes_128_gcm), 3>;
  BySize gcm{find("EVP_aes_128_gcm"), find("EVP_aes_192_gcm"), find("EVP_aes_256_gcm")};
  BySize ctr{find("EVP_aes_128_ctr"), find("EVP_aes_192_ctr"), find("EVP_aes_256_ctr")};
  decltype(&EVP_CIPHER_CTX_new) new_context = find("EVP_CIPHER_CTX_new");
  decltype(&EVP_CIPHER_CTX_free) free_context = find("EVP_CIPHER_CTX_free");
  decltype(&EVP_CIPHER_CTX_ctrl) control = find("EVP_CIPHER_CTX_ctrl");
  decltype(&EVP_CipherInit_ex) start = find("EVP_CipherInit_ex");
  decltype(&EVP_CipherUpdate) update = find("EVP_CipherUpdate");
  decltype(&EVP_CipherFinal_ex) finish = find("EVP_CipherFinal_ex");
  decltype(&RAND_bytes) random = find("RAND_bytes");
};

const Ciphers& ciphers() {
  static const Ciphers api;
  return api;
}

void require(bool has_succeeded) {
  if (!has_succeeded) throw IoError("OpenSSL has failed to encrypt or decrypt");
}

enum class Direction : std::uint8_t { Decrypt, Encrypt };

/// One message on its way through a cipher.
class Pass {
 public:
  Pass(const Ciphers::BySize& kinds, Direction direction, Bytes key, const std::uint8_t* iv)
      : context_(ciphers().new_context(), ciphers().free_context) {
    require(context_ && ciphers().start(context_.get(), kinds.at((key.size() / 8) - 2)(), nullptr,
                                        key.data(), iv, static_cast<int>(direction)) == 1);
  }

  /// If `out` is null, the bytes are only authenticated.
  void add(Bytes in, std::uint8_t* out) {
    constexpr std::size_t kMostBytes = std::size_t{1} << 30;  // OpenSSL counts in an int
    for (std::size_t done = 0; done < in.size(); done += kMostBytes) {
      auto count = static_cast<int>(std::min(kMostBytes, in.size() - done));
      require(ciphers().update(context_.get(), out != nullptr ? out + done : nullptr, &count,
                               in.data() + done, count) == 1);
    }
  }

  void exchange_tag(int request, Tag& tag) {
    require(ciphers().control(context_.get(), request, kTagBytes, tag.data()) == 1);
  }

  bool finish() {
    Counter unused;  // GCM has no padding to write
    int count = 0;
    return ciphers().finish(context_.get(), unused.data(), &count) == 1;
  }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, decltype(Ciphers::free_context)> context_;
};

}  // namespace

void fill_randomly(std::span<std::uint8_t> out) {
  require(ciphers().random(out.data(), static_cast<int>(out.size())) == 1);
}

Tag encrypt_gcm(Bytes key, Nonce nonce, Bytes aad, Bytes plaintext, std::uint8_t* out) {
  Pass pass(ciphers().gcm, Direction::Encrypt, key, nonce.data());
  pass.add(aad, nullptr);
  pass.add(plaintext, out);
  require(pass.finish());
  Tag tag;
  pass.exchange_tag(EVP_CTRL_GCM_GET_TAG, tag);
  return tag;
}

bool decrypt_gcm(Bytes key, Nonce nonce, Bytes aad, Bytes ciphertext, Tag tag, std::uint8_t* out) {
  Pass pass(ciphers().gcm, Direction::Decrypt, key, nonce.data());
  pass.add(aad, nullptr);
  pass.add(ciphertext, out);
  pass.exchange_tag(EVP_CTRL_GCM_SET_TAG, tag);
  return pass.finish();
}

void apply_ctr(Bytes key, const Counter& counter, std::size_t skipped, Bytes in,
               std::uint8_t* out) {
  Pass pass(ciphers().ctr, Direction::Encrypt, key, counter.data());
  Counter unused{};
  pass.add(Bytes(unused).first(skipped), unused.data());
  pass.add(in, out);
}

}  // namespace lamella::internal::crypto

#else

namespace lamella::internal::crypto {
namespace {

[[noreturn]] void refuse() {
  fail<Unsupported>("encryption needs OpenSSL, and lamella was built without LAMELLA_REMOTE");
}

}  // namespace

void fill_randomly(std::span<std::uint8_t>) { refuse(); }
Tag encrypt_gcm(Bytes, Nonce, Bytes, Bytes, std::uint8_t*) { refuse(); }
bool decrypt_gcm(Bytes, Nonce, Bytes, Bytes, Tag, std::uint8_t*) { refuse(); }
void apply_ctr(Bytes, const Counter&, std::size_t, Bytes, std::uint8_t*) { refuse(); }

}  // namespace lamella::internal::crypto

#endif
