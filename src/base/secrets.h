// The parts of a URL that no message may show: its user, password, query and fragment.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lamella {

/// Returns the length of the "user:password@" that follows a URL's "://", or 0 if it has none.
/// `scheme` is in lower case.
std::size_t user_info_length(std::string_view scheme, std::string_view after_scheme);
/// Returns the position of the mark that begins a URL's query or fragment in `after_scheme`, which
/// is what follows its "://", or else the length of that. `scheme` is in lower case.
std::size_t query_start(std::string_view scheme, std::string_view after_scheme);

/// Returns the text with an asterisk for each character of a secret in any URL that it holds. The
/// URL may be quoted or not, and its quote need not be closed. Other characters keep their columns.
std::string with_secrets_hidden(std::string_view text);
/// Works as `with_secrets_hidden`, and moves `offset` so that it stays at the same character.
std::string with_secrets_hidden(std::string_view text, std::size_t& offset);

/// Returns text for a message. It ends in "..." in place of what goes beyond about `bytes`. Secrets
/// are hidden first, since a URL that is cut may no longer show where they are.
std::string clipped(std::string_view text, std::size_t bytes = 60);

}  // namespace lamella
