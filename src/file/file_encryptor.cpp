#include "file/file_encryptor.h"

#include <utility>

#include "file/file_id.h"
#include "format/bloom_filter.h"

namespace lamella::internal::file {

FileEncryptor::FileEncryptor(const EncryptionPlan& plan) : plan_(plan) {
  for (const crypto::KeyIssuer& issuer : plan.issuers) keys_.push_back(issuer.issue());
  const Encryption& options = plan.options;
  stated_ = {.algorithm = options.algorithm,
             .aad_prefix = options.store_aad_prefix ? options.aad_prefix : "",
             .needs_aad_prefix = !options.store_aad_prefix,
             .file_id = new_file_id(options.algorithm),
             .key_metadata = keys_[EncryptionPlan::kFooterKey].metadata};
}

const format::FileCrypto* FileEncryptor::signing() const {
  return plan_.options.plaintext_footer ? &stated_ : nullptr;
}

format::ModuleCipher FileEncryptor::cipher_of(std::size_t key, std::size_t row_group,
                                              std::size_t leaf) const {
  return {keys_[key].key, stated_.algorithm, plan_.options.aad_prefix + stated_.file_id, row_group,
          leaf};
}

std::optional<format::ModuleCipher> FileEncryptor::cipher(std::size_t row_group,
                                                          std::size_t leaf) const {
  const std::optional<std::size_t> key = plan_.leaf_keys[leaf];
  return key ? std::optional(cipher_of(*key, row_group, leaf)) : std::nullopt;
}

void FileEncryptor::add_metadata(std::size_t row_group, std::size_t leaf,
                                 std::span<const std::string> path, Bytes metadata,
                                 format::RowGroupRecord::ChunkSizes& sizes,
                                 MutableBuffer& out) const {
  const std::size_t key = *plan_.leaf_keys[leaf];
  const bool uses_footer_key = key == EncryptionPlan::kFooterKey;
  const std::size_t start = out.size();
  MutableBuffer encrypted;
  if (uses_footer_key && !plan_.options.plaintext_footer) {
    out.append(metadata);
  } else {
    cipher_of(key, row_group, leaf).encrypt(format::Module::ColumnMetadata, metadata, encrypted);
    if (plan_.options.plaintext_footer) format::serialize_redacted_metadata(metadata, out);
  }
  sizes.metadata = out.size() - start;
  format::serialize_chunk_crypto(
      {uses_footer_key, bytes_of(keys_[key].metadata), encrypted.bytes()}, path, out);
  sizes.encryption = out.size() - start - sizes.metadata;
}

void FileEncryptor::protect_footer(MutableBuffer& footer) const {
  const format::ModuleCipher cipher = cipher_of(EncryptionPlan::kFooterKey, 0, 0);
  if (plan_.options.plaintext_footer) return cipher.sign(footer);
  MutableBuffer stored;
  format::serialize_file_crypto(stated_, stored);
  cipher.encrypt(format::Module::Footer, footer.bytes(), stored);
  footer = std::move(stored);
}

MutableBuffer encrypt_bloom_filter(const format::ModuleCipher& cipher, Bytes filter) {
  const std::size_t header_bytes = format::bloom::parse_header(filter)->header_bytes;
  MutableBuffer stored;
  cipher.encrypt(format::Module::BloomFilterHeader, filter.first(header_bytes), stored);
  cipher.encrypt(format::Module::BloomFilterBitset, filter.subspan(header_bytes), stored);
  return stored;
}

}  // namespace lamella::internal::file
