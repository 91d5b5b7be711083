// The %XX escapes of URLs.
#pragma once

#include <string>
#include <string_view>

namespace lamella {

/// Escapes every byte but letters, digits, "-._~" and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = {});
/// A plus stays a plus, and a percent sign without two hexadecimal digits stays too.
std::string percent_decode(std::string_view text);

}  // namespace lamella
