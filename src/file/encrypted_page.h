// Decrypting a page, which is stored as two modules: its header, and then its body.
#pragma once

#include <cstddef>
#include <optional>

#include "base/buffer.h"
#include "format/module_cipher.h"
#include "format/page_header.h"

namespace lamella::internal::file {

struct DecryptedHeader {
  /// Its `header_bytes` and `stored_bytes` are the sizes of the modules.
  format::PageHeader header;
  /// The header's Thrift, from which its statistics borrow.
  Buffer bytes;
};

/// Decrypts the header at the start of `stored`. That is the header of the data page with this
/// ordinal, or if `may_be_dictionary` that of the dictionary page. Throws CorruptData.
DecryptedHeader decrypt_page_header(const format::ModuleCipher& cipher, Bytes stored,
                                    std::size_t ordinal, bool may_be_dictionary);

/// Returns whether the cipher authenticates all of a page's body, which then needs no checksum.
bool is_authenticated(const format::ModuleCipher& cipher, const format::PageHeader& header,
                      Bytes body);

/// Returns the body as an unencrypted file would store it. Throws CorruptData.
Buffer decrypt_page_body(const format::ModuleCipher& cipher, const format::PageHeader& header,
                         Bytes body, std::size_t ordinal);

}  // namespace lamella::internal::file
