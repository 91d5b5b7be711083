// The two ways in which decryption fails.
#pragma once

#include "lamella/error.h"

namespace lamella::internal::crypto {

/// The caller has not given a key, or an AAD prefix, that the data needs.
class MissingKey : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

/// The bytes are not those that were encrypted or signed with this key. A wrong key cannot be told
/// from damage, so `skip_damaged` must not leave such a file out.
class NotAuthentic : public CorruptData {
 public:
  using CorruptData::CorruptData;
};

}  // namespace lamella::internal::crypto
