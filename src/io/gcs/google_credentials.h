// Google's application default credentials, in the order of google-auth's
// `google/auth/_default.py`.
#pragma once

#include <string>

#include "io/auth/keyring.h"

namespace lamella::internal::io::gcs {

struct Identity {
  auth::Provider provider{};
  /// The project that a user's requests count against, if their credentials name one.
  std::string quota_project{};
};

/// Asks nothing of the network. Throws InvalidArgument for a file of credentials that is missing or
/// malformed, and Unsupported for one of another kind than a service account's or a user's.
Identity find_identity(const StorageOptions& options);

}  // namespace lamella::internal::io::gcs
