#include "base/percent_encoding.h"

#include <fmt/core.h>

#include "base/ascii.h"

namespace lamella {

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (consists_of({&c, 1}, "-._~") || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const bool may_be_escape = text.size() >= 3 && text[0] == '%';
    const auto byte = may_be_escape ? parse_unsigned(text.substr(1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace lamella
