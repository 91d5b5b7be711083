#include "file/file_decryptor.h"

#include <fmt/format.h>

#include "base/ascii.h"
#include "base/fail.h"
#include "base/secrets.h"
#include "crypto/errors.h"
#include "file/file_id.h"
#include "io/held_file.h"
#include "io/paths.h"

namespace lamella::internal::file {
namespace {

constexpr std::string_view kMaterialPrefix = "_KEY_MATERIAL_FOR_";
/// The AAD of every module holds a copy of these, so a file must not make them large.
constexpr std::size_t kMostStatedAadBytes = 64 << 10;

/// Returns where parquet-java and Arrow put a file's external key material. A URL keeps its query.
std::string material_location(std::string_view location) {
  std::size_t end = location.size();
  if (io::is_url(location)) {
    const std::size_t scheme = location.find("://");
    end =
        scheme + 3 + query_start(to_lower(location.substr(0, scheme)), location.substr(scheme + 3));
  }
  const std::string_view path = location.substr(0, end);
  return fmt::format("{}{}{}.json{}", io::directory_of(path), kMaterialPrefix, io::name_of(path),
                     location.substr(end));
}

/// Returns the metadata of a column's own key. Where the file has none, the path stands in for it.
std::string key_metadata_of(const format::Footer& footer, std::size_t leaf,
                            const format::ChunkCrypto& chunk) {
  if (!chunk.key_metadata.empty()) return std::string(as_text(chunk.key_metadata));
  return fmt::to_string(fmt::join(footer.leaf_paths().at(leaf), "."));
}

}  // namespace

FileDecryptor::FileDecryptor(format::FileCrypto stated, bool has_plaintext_footer,
                             const Decryption& given, const std::string& location)
    : stated_(std::move(stated)), has_plaintext_footer_(has_plaintext_footer), keys_(given.keys) {
  if (stated_.aad_prefix.size() + stated_.file_id.size() > kMostStatedAadBytes) {
    fail<LimitExceeded>("the file's AAD prefix and id take over {} bytes", kMostStatedAadBytes);
  }
  if (!keys_ && has_plaintext_footer && !given.demands_proof()) {
    aad_prefix_ = stated_.aad_prefix;
    return;
  }
  if (!keys_) fail_without_key("file", stated_.key_metadata);
  choose_aad_prefix(given.aad_prefix);
  check_file_id(stated_, aad_prefix_ + stated_.file_id);
  read_external_material(given.storage, location);
  footer_key_ = stated_.key_metadata.empty() ? keys_.store()->find_for_footer("")
                                             : find_key(stated_.key_metadata);
  if (!footer_key_) fail_without_key("file", stated_.key_metadata);
  footer_cipher_.emplace(footer_key_, stated_.algorithm, aad_prefix_ + stated_.file_id);
}

void FileDecryptor::choose_aad_prefix(const std::string& given) {
  if (stated_.needs_aad_prefix && given.empty()) {
    fail<crypto::MissingKey>(
        "the file is encrypted with an AAD prefix that it does not store; give it as aad_prefix");
  }
  if (!stated_.needs_aad_prefix && !given.empty() && given != stated_.aad_prefix) {
    fail<crypto::NotAuthentic>(
        "the file has {} AAD prefix, so it is not the one that aad_prefix asks for",
        stated_.aad_prefix.empty() ? "no" : "another");
  }
  aad_prefix_ = stated_.needs_aad_prefix ? given : stated_.aad_prefix;
}

void FileDecryptor::read_external_material(const io::Storage* storage,
                                           const std::string& location) {
  const std::optional<crypto::KeyMaterial> material = material_of(stated_.key_metadata);
  if (!material || !material->is_reference() || location.empty()) return;
  if (storage == nullptr && io::is_url(location)) return;
  const std::optional<std::string> text = io::read_held_file(
      storage != nullptr ? *storage : *io::local_storage(), material_location(location));
  if (!text) return;
  external_ = JsonValue::parse_object(*text);
  if (!external_) fail<crypto::NotAuthentic>("the file of key material is not a JSON object");
}

std::optional<crypto::KeyMaterial> FileDecryptor::material_of(
    const std::string& key_metadata) const {
  std::optional<crypto::KeyMaterial> material = crypto::KeyMaterial::parse(key_metadata);
  if (material && material->is_reference() && external_) material->resolve(*external_);
  return material;
}

std::string FileDecryptor::id_of(const std::string& key_metadata) const {
  const std::optional<crypto::KeyMaterial> material = material_of(key_metadata);
  return material ? material->key_id() : key_metadata;
}

crypto::KeyPointer FileDecryptor::find_key(const std::string& key_metadata) const {
  const crypto::KeyStore& store = *keys_.store();
  const std::optional<crypto::KeyMaterial> material = material_of(key_metadata);
  // A reference is the same in every file, so the caller's function gets what it refers to as well.
  crypto::KeyPointer key = store.find(material && external_ ? material->text() : key_metadata);
  return key || !material || material->is_reference() ? key : material->unwrap(store);
}

crypto::KeyPointer FileDecryptor::column_key(const std::string& key_metadata) const {
  if (!keys_) return nullptr;
  const auto known = column_keys_.with_lock([&](const ColumnKeys& keys) {
    const auto found = keys.find(key_metadata);
    return found != keys.end() ? std::optional(found->second) : std::nullopt;
  });
  if (known) return *known;
  crypto::KeyPointer key = find_key(key_metadata);
  column_keys_.with_lock([&](ColumnKeys& keys) { keys.emplace(key_metadata, key); });
  return key;
}

void FileDecryptor::fail_without_key(const char* part, const std::string& key_metadata) const {
  const std::optional<crypto::KeyMaterial> material = material_of(key_metadata);
  const bool is_reference = material && material->is_reference();
  if (keys_ && is_reference) {
    fail<crypto::MissingKey>(
        "the {} is encrypted, and its key material is in a file {}NAME.json that is not beside it",
        part, kMaterialPrefix);
  }
  if (keys_ && key_metadata.empty()) {
    fail<crypto::MissingKey>(
        "the {} is encrypted with a key that it does not name; give only that key, or give it the "
        "id \"footer\"",
        part);
  }
  const std::string key = key_metadata.empty() || is_reference
                              ? "a key that it does not name"
                              : "the key " + crypto::quoted_id(id_of(key_metadata));
  fail<crypto::MissingKey>("the {} is encrypted with {}, {}", part, key,
                           keys_ ? "which is not among the given keys" : "and no keys are given");
}

FileDecryptor::Unlocked FileDecryptor::unlock(const format::Footer& footer, std::size_t row_group,
                                              std::size_t leaf,
                                              const format::ChunkCrypto& chunk) const {
  const Chunk* unlocked = chunks_.with_lock([&](const Chunks& chunks) {
    const auto found = chunks.find({row_group, leaf});
    return found != chunks.end() ? &found->second : nullptr;
  });
  if (unlocked != nullptr) return {&unlocked->cipher, unlocked->metadata.bytes()};

  const std::string key_metadata =
      chunk.uses_footer_key ? stated_.key_metadata : key_metadata_of(footer, leaf, chunk);
  crypto::KeyPointer key = chunk.uses_footer_key ? footer_key_ : column_key(key_metadata);
  if (!key) fail_without_key("column", key_metadata);
  format::ModuleCipher cipher(std::move(key), stated_.algorithm, aad_prefix_ + stated_.file_id,
                              row_group, leaf);
  Buffer metadata;
  if (!chunk.encrypted_metadata.empty())
    metadata = cipher.decrypt(format::Module::ColumnMetadata, chunk.encrypted_metadata);
  unlocked = chunks_.with_lock([&](Chunks& chunks) {
    Chunk made{std::move(cipher), std::move(metadata)};
    return &chunks.emplace(std::pair(row_group, leaf), std::move(made)).first->second;
  });
  return {&unlocked->cipher, unlocked->metadata.bytes()};
}

Encryption FileDecryptor::encryption() const {
  const std::optional<crypto::KeyMaterial> material = material_of(stated_.key_metadata);
  return {.footer = id_of(stated_.key_metadata),
          .algorithm = stated_.algorithm,
          .plaintext_footer = has_plaintext_footer_,
          .aad_prefix = aad_prefix_,
          .store_aad_prefix = !stated_.needs_aad_prefix,
          .wrapping = material ? material->wrapping() : KeyWrapping::None};
}

std::string FileDecryptor::key_id(const format::Footer& footer, std::size_t leaf,
                                  const format::ChunkCrypto& chunk) const {
  return id_of(chunk.uses_footer_key ? stated_.key_metadata : key_metadata_of(footer, leaf, chunk));
}

OpenedFooter open_footer(const Buffer& stored, bool is_encrypted, const Decryption& given,
                         const std::string& location, const Limits& limits) {
  if (is_encrypted) {
    Bytes module = stored.bytes();
    auto decryptor = std::make_shared<const FileDecryptor>(format::take_file_crypto(module), false,
                                                           given, location);
    format::Footer footer(decryptor->footer_cipher()->decrypt(format::Module::Footer, module),
                          limits);
    footer.set_unlocker(decryptor);
    return {std::move(footer), stored.size(), std::move(decryptor)};
  }

  format::Footer footer(stored, limits);
  if (!footer.signing()) {
    if (given.demands_proof()) {
      fail<crypto::NotAuthentic>("the file is not encrypted, but {} says that it must be",
                                 given.is_required ? "require_encryption" : "aad_prefix");
    }
    // One changed byte can hide the fields that tell of the signature.
    if (given.keys && footer.trailing_bytes() != 0) {
      fail<crypto::NotAuthentic>(
          "the footer is followed by {} bytes, but says that it is not signed",
          footer.trailing_bytes());
    }
    return {std::move(footer), stored.size()};
  }
  auto decryptor = std::make_shared<const FileDecryptor>(*footer.signing(), true, given, location);
  if (const auto& cipher = decryptor->footer_cipher()) cipher->check_signature(stored.bytes());
  footer.set_unlocker(decryptor);
  return {std::move(footer), stored.size(), std::move(decryptor)};
}

}  // namespace lamella::internal::file
