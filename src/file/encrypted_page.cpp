#include "file/encrypted_page.h"

#include <utility>

namespace lamella::internal::file {
namespace {

/// Returns how many bytes of the body lie before its module. Arrow encrypts the levels of a V2 page
/// with its values, but parquet-java leaves them in the clear.
std::size_t clear_level_bytes(const format::PageHeader& header, Bytes body) {
  const auto is_module = [](Bytes bytes) {
    return format::ModuleCipher::stated_size(bytes) == bytes.size();
  };
  const std::size_t levels = header.repetition_bytes + header.definition_bytes;
  return !is_module(body) && levels <= body.size() && is_module(body.subspan(levels)) ? levels : 0;
}

}  // namespace

DecryptedHeader decrypt_page_header(const format::ModuleCipher& cipher, Bytes stored,
                                    std::size_t ordinal, bool may_be_dictionary) {
  const Bytes module = format::ModuleCipher::first_module(stored);
  std::optional<Buffer> bytes;
  if (may_be_dictionary) bytes = cipher.try_decrypt(format::Module::DictionaryPageHeader, module);
  if (!bytes) bytes = cipher.decrypt(format::Module::DataPageHeader, module, ordinal);
  format::PageHeader header = format::parse_page_header(bytes->bytes());
  header.header_bytes = module.size();
  return {header, std::move(*bytes)};
}

bool is_authenticated(const format::ModuleCipher& cipher, const format::PageHeader& header,
                      Bytes body) {
  return cipher.authenticates_pages() && clear_level_bytes(header, body) == 0;
}

Buffer decrypt_page_body(const format::ModuleCipher& cipher, const format::PageHeader& header,
                         Bytes body, std::size_t ordinal) {
  const std::size_t levels = clear_level_bytes(header, body);
  Buffer contents =
      cipher.decrypt(header.is_data() ? format::Module::DataPage : format::Module::DictionaryPage,
                     body.subspan(levels), ordinal);
  if (levels == 0) return contents;
  MutableBuffer whole;
  whole.reserve(levels + contents.size());
  whole.append(body.first(levels));
  whole.append(contents.bytes());
  return std::move(whole).freeze();
}

}  // namespace lamella::internal::file
