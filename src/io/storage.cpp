#include "io/storage.h"

#include "base/ascii.h"
#include "base/fail.h"
#include "io/remote/remote_storage.h"

namespace lamella {
namespace {

constexpr std::string_view kSchemeEnd = "://";

/// Without the user and password, which people also paste in with slashes unescaped.
std::string_view without_user(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    return rest.substr(at + 1);
  }
  const std::size_t colon = authority.find(':');
  const bool is_host = colon == std::string_view::npos || authority.starts_with('[') ||
                       authority.find_first_not_of("0123456789", colon + 1) == std::string::npos;
  const std::size_t at = rest.find('@');
  return is_host || at == std::string_view::npos ? rest : rest.substr(at + 1);
}

}  // namespace

bool is_url(std::string_view location) {
  const std::size_t length = location.find(kSchemeEnd);
  return length != std::string_view::npos && is_alphanumeric(location[0]) &&
         consists_of(location.substr(0, length), "+-.");
}

std::string display_name(std::string_view location) {
  if (!is_url(location)) return std::string(location);
  const std::string_view scheme = location.substr(0, location.find(kSchemeEnd) + kSchemeEnd.size());
  std::string_view rest = without_user(location.substr(scheme.size()));
  // An s3:// URL has no query: a question mark there is part of a key or a glob.
  if (to_lower(scheme) != "s3://") rest = rest.substr(0, rest.find_first_of("?#"));
  return std::string(scheme).append(rest);
}

std::shared_ptr<const Storage> storage_for(std::string_view location,
                                           [[maybe_unused]] const StorageOptions& options) {
  if (!is_url(location)) return local_storage();
#ifdef LAMELLA_REMOTE
  const std::string scheme = to_lower(location.substr(0, location.find(kSchemeEnd)));
  if (scheme == "http" || scheme == "https") return remote::web_storage(options);
  if (scheme == "s3") return remote::s3_storage(options);
  fail<Unsupported>("cannot reach {}: a URL must start with http://, https:// or s3://",
                    display_name(location));
#else
  fail<Unsupported>("cannot reach {}: lamella was built without LAMELLA_REMOTE",
                    display_name(location));
#endif
}

}  // namespace lamella
