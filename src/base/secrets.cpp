#include "base/secrets.h"

#include <cstdint>

#include "base/ascii.h"
#include "base/utf8.h"

namespace lamella {
namespace {

constexpr std::string_view kClosingMarks = "'\")]},;:.";

/// Within quotes, a URL may hold spaces. A quote that more of it follows does not end it, and in a
/// query, all is more of it but closing marks before a space. Before any query, the start of
/// another URL ends it, as in a list with commas.
std::size_t end_of_url(std::string_view text, std::size_t at, char opening) {
  const bool is_quoted = opening == '\'' || opening == '"';
  for (bool is_in_query = false; at < text.size(); ++at) {
    const char c = text[at];
    is_in_query = is_in_query || c == '?' || c == '#';
    if (!is_in_query && text.substr(at).starts_with("://")) break;
    if (c == '\n' || (is_space(c) && !is_quoted)) break;
    if (is_quoted ? c != opening : c != '\'' && c != '"') continue;
    const char next = at + 1 < text.size() ? text[at + 1] : ' ';
    if (next == c) {
      ++at;
    } else if (is_in_query) {
      const std::size_t after = text.find_first_not_of(kClosingMarks, at);
      if (after == std::string_view::npos || is_space(text[after])) break;
      at = after - 1;
    } else if (!is_alphanumeric(next) && next != '@') {
      break;
    }
  }
  return at;
}

bool is_azure(std::string_view scheme) {
  return scheme == "az" || scheme == "azure" || scheme == "abfs" || scheme == "abfss" ||
         scheme == "wasb" || scheme == "wasbs";
}

bool is_cloud(std::string_view scheme) {
  return scheme == "s3" || scheme == "s3a" || scheme == "gs" || scheme == "gcs" || scheme == "hf" ||
         is_azure(scheme);
}

/// Calls `hide(begin, end)` for each range of bytes that is a secret, in order.
template <class Hide>
void find_secrets(std::string_view text, Hide hide) {
  for (std::size_t at = 0; (at = text.find(":/", at)) != std::string_view::npos;) {
    std::size_t begin = at;
    while (begin > 0 && is_alphanumeric(text[begin - 1])) --begin;
    const std::string scheme = to_lower(text.substr(begin, at - begin));
    const bool has_both_slashes = text.substr(at).starts_with("://");
    at += has_both_slashes ? 3 : 2;
    // A URL that went through a library for paths has lost a slash.
    if (!has_both_slashes && scheme != "http" && scheme != "https" && !is_cloud(scheme)) continue;
    const std::size_t end = end_of_url(text, at, begin > 0 ? text[begin - 1] : ' ');
    const std::size_t host = at + user_info_length(scheme, text.substr(at, end - at));
    const std::string_view rest = text.substr(host, end - host);
    if (host > at) hide(at, host - 1);
    hide(std::min(host + query_start(scheme, rest) + 1, end), end);
    at = end;
  }
}

}  // namespace

// People also paste in passwords with slashes unescaped, which leaves no host and port in front.
std::size_t user_info_length(std::string_view scheme, std::string_view after_scheme) {
  const std::string_view authority = after_scheme.substr(0, after_scheme.find_first_of("/?#"));
  // Azure's URLs have the container in that place, and an ARN's colons make no password.
  if (is_azure(scheme) && authority.find(':') == std::string_view::npos) return 0;
  if (is_cloud(scheme) && authority.starts_with("arn:")) return 0;
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) return at + 1;
  const std::size_t colon = authority.find(':');
  if (colon == std::string_view::npos || authority.starts_with('[')) return 0;
  const bool has_port =
      parse_unsigned(authority.substr(colon + 1)).value_or(UINT64_MAX) <= UINT16_MAX;
  const std::size_t at = after_scheme.find('@');
  return has_port || at == std::string_view::npos ? 0 : at + 1;
}

// In a cloud's URL a question mark belongs to a key or a glob, unless "name=" follows it.
std::size_t query_start(std::string_view scheme, std::string_view after_scheme) {
  const std::size_t mark = after_scheme.find_first_of(is_cloud(scheme) ? "?" : "?#");
  if (mark == std::string_view::npos) return after_scheme.size();
  const std::size_t equals = after_scheme.find('=', mark);
  const bool is_query =
      !is_cloud(scheme) || (equals != std::string_view::npos &&
                            consists_of(after_scheme.substr(mark + 1, equals - mark - 1), "_-."));
  return is_query ? mark : after_scheme.size();
}

std::string with_secrets_hidden(std::string_view text, std::size_t& offset) {
  std::string shown;
  std::size_t copied = 0;
  const std::size_t place = offset;
  find_secrets(text, [&](std::size_t begin, std::size_t end) {
    shown += text.substr(copied, begin - copied);
    for (std::size_t i = begin; i < end; ++i) {
      const bool continues_character = is_continuation(text[i]);
      if (!continues_character) shown += '*';
      if (continues_character && i < place) --offset;
    }
    copied = end;
  });
  return shown.append(text.substr(copied));
}

std::string with_secrets_hidden(std::string_view text) {
  std::size_t offset = 0;
  return with_secrets_hidden(text, offset);
}

std::string clipped(std::string_view text, std::size_t bytes) {
  std::string shown = with_secrets_hidden(text);
  if (shown.size() <= bytes) return shown;
  return shown.substr(0, previous_character(shown, bytes + 1)) + "...";
}

}  // namespace lamella
