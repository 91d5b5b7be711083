#include "file/file_id.h"

#include <cstddef>

#include "base/fail.h"
#include "crypto/aes_key.h"
#include "crypto/errors.h"

namespace lamella::internal::file {
namespace {

constexpr std::size_t kRandomIdBytes = 16;

std::string_view mark_of(EncryptionAlgorithm algorithm) {
  return algorithm == EncryptionAlgorithm::AesGcm ? "LMLA_GCM" : "LMLA_CTR";
}

}  // namespace

std::string new_file_id(EncryptionAlgorithm algorithm) {
  return crypto::random_bytes(kRandomIdBytes).append(mark_of(algorithm));
}

void check_file_id(const format::FileCrypto& stated, std::string_view file_aad) {
  for (const auto algorithm : {EncryptionAlgorithm::AesGcm, EncryptionAlgorithm::AesGcmCtr}) {
    const std::string_view mark = mark_of(algorithm);
    if (!file_aad.ends_with(mark)) continue;
    if (algorithm != stated.algorithm) {
      fail<crypto::NotAuthentic>("the file has been changed: it was encrypted by {}, but says {}",
                                 to_string(algorithm), to_string(stated.algorithm));
    }
    if (stated.file_id.size() != kRandomIdBytes + mark.size()) {
      fail<crypto::NotAuthentic>("the file has been changed: it had another AAD prefix");
    }
  }
}

}  // namespace lamella::internal::file
