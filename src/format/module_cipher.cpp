#include "format/module_cipher.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "crypto/errors.h"

namespace lamella::internal::format {
namespace {

constexpr std::size_t kModuleLengthBytes = 4;

/// By Module.
constexpr auto kModuleNames =
    std::to_array({"footer", "column's metadata", "page", "page", "page header", "page header",
                   "column index", "offset index", "Bloom filter's header", "Bloom filter"});

void append_ordinal(std::size_t ordinal, const char* counted, std::string& aad) {
  if (ordinal > INT16_MAX) {
    fail<LimitExceeded>("an encrypted file can have at most {} {}", INT16_MAX + 1, counted);
  }
  aad += {static_cast<char>(ordinal & 0xff), static_cast<char>(ordinal >> 8)};
}

}  // namespace

ModuleCipher::ModuleCipher(crypto::KeyPointer key, EncryptionAlgorithm algorithm,
                           std::string file_aad, std::size_t row_group, std::size_t leaf)
    : key_(std::move(key)),
      algorithm_(algorithm),
      file_aad_(std::move(file_aad)),
      row_group_(row_group),
      leaf_(leaf) {}

std::optional<std::uint64_t> ModuleCipher::stated_size(Bytes bytes) {
  if (bytes.size() < kModuleLengthBytes) return std::nullopt;
  return std::uint64_t{load<std::uint32_t>(bytes.data())} + kModuleLengthBytes;
}

Bytes ModuleCipher::first_module(Bytes bytes) {
  const std::optional<std::uint64_t> size = stated_size(bytes);
  if (!size || *size > bytes.size()) fail<CorruptData>("an encrypted header overruns its place");
  return bytes.first(*size);
}

bool ModuleCipher::uses_ctr(Module kind) const {
  return !authenticates_pages() && (kind == Module::DataPage || kind == Module::DictionaryPage);
}

std::string ModuleCipher::aad_of(Module kind, std::size_t page) const {
  std::string aad = file_aad_ + static_cast<char>(kind);
  if (kind == Module::Footer) return aad;
  append_ordinal(row_group_, "row groups", aad);
  append_ordinal(leaf_, "columns", aad);
  if (kind == Module::DataPage || kind == Module::DataPageHeader)
    append_ordinal(page, "pages in a column chunk", aad);
  return aad;
}

void ModuleCipher::encrypt(Module kind, Bytes contents, MutableBuffer& out,
                           std::size_t page) const {
  if (contents.size() > INT32_MAX - kOverheadBytes) {
    fail<LimitExceeded>("the encrypted {} would take over 2 GiB",
                        kModuleNames[static_cast<std::size_t>(kind)]);
  }
  out.reserve(out.size() + contents.size() + kOverheadBytes);
  out.extend(kModuleLengthBytes);
  const std::size_t start = out.size();
  uses_ctr(kind) ? key_->encrypt_ctr(contents, out)
                 : key_->encrypt_gcm(contents, bytes_of(aad_of(kind, page)), out);
  store(out.data() + start - kModuleLengthBytes, static_cast<std::uint32_t>(out.size() - start));
}

std::optional<Buffer> ModuleCipher::try_decrypt(Module kind, Bytes stored, std::size_t page) const {
  if (stated_size(stored) != stored.size()) return std::nullopt;
  const Bytes message = stored.subspan(kModuleLengthBytes);
  return uses_ctr(kind) ? key_->decrypt_ctr(message)
                        : key_->decrypt_gcm(message, bytes_of(aad_of(kind, page)));
}

Buffer ModuleCipher::decrypt(Module kind, Bytes stored, std::size_t page) const {
  if (std::optional<Buffer> contents = try_decrypt(kind, stored, page)) return std::move(*contents);
  // The first module that a key decrypts is one of these two, and proves it right for the others.
  const char* cause = kind == Module::Footer           ? "the key or aad_prefix is wrong, or "
                      : kind == Module::ColumnMetadata ? "the key is wrong, or "
                                                       : "";
  fail<crypto::NotAuthentic>("the {} cannot be decrypted: {}the file has been changed",
                             kModuleNames[static_cast<std::size_t>(kind)], cause);
}

void ModuleCipher::sign(MutableBuffer& footer) const {
  key_->sign(footer, bytes_of(aad_of(Module::Footer)));
}

void ModuleCipher::check_signature(Bytes footer) const {
  if (key_->has_signed(footer, bytes_of(aad_of(Module::Footer)))) return;
  fail<crypto::NotAuthentic>(
      "the footer does not match its signature: the key or aad_prefix is wrong, or the file has "
      "been changed");
}

}  // namespace lamella::internal::format
