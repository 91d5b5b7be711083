#include "io/storage.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"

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
  if (length == std::string_view::npos) return false;
  const auto is_scheme_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
  };
  return std::isalpha(static_cast<unsigned char>(location[0])) != 0 &&
         std::all_of(location.begin(), location.begin() + length, is_scheme_character);
}

std::string display_name(std::string_view location) {
  if (!is_url(location)) return std::string(location);
  const std::string_view scheme = location.substr(0, location.find(kSchemeEnd) + kSchemeEnd.size());
  std::string_view rest = without_user(location.substr(scheme.size()));
  // An s3:// URL has no query: a question mark there is part of a key or a glob.
  if (scheme != "s3://") rest = rest.substr(0, rest.find_first_of("?#"));
  return std::string(scheme).append(rest);
}

std::shared_ptr<const Storage> storage_for(std::string_view location, const StorageOptions&,
                                           const std::function<bool()>&) {
  if (!is_url(location)) return local_storage();
  fail<Unsupported>("cannot reach {}: this build has no remote storage", display_name(location));
}

}  // namespace lamella
