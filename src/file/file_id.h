// The id of an encrypted file, which follows the AAD prefix in the AAD of every module.
//
// What precedes an encrypted footer is not authenticated. Anyone could change the algorithm there
// to the one that does not authenticate pages, or move the end of the AAD prefix into the id, so
// that "part-10" passes for "part-1". Our ids have a fixed length and end with the algorithm's
// mark. The AAD proves that mark, so either change to one of our files is noticed.
#pragma once

#include <string>
#include <string_view>

#include "format/crypto_metadata.h"

namespace lamella::internal::file {

std::string new_file_id(EncryptionAlgorithm algorithm);

/// Throws NotAuthentic if `file_aad`, the prefix and the id together, ends as our ids do, but the
/// file states another algorithm or an id of another length.
void check_file_id(const format::FileCrypto& stated, std::string_view file_aad);

}  // namespace lamella::internal::file
