// UTF-8, a character at a time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lamella {

/// A byte that is not the first of its character.
constexpr bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

/// The start of the character after the one at `at`, which is inside the text.
inline std::size_t next_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && is_continuation(text[at])) ++at;
  return at;
}

/// The start of the character before `at`, which is above zero.
inline std::size_t previous_character(std::string_view text, std::size_t at) {
  --at;
  while (at > 0 && is_continuation(text[at])) --at;
  return at;
}

struct Character {
  char32_t code = 0;
  /// The bytes of its encoding, or 0 if the text does not start with UTF-8.
  std::size_t size = 0;
};

/// `text` is not empty.
inline Character first_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t size = std::countl_one(lead);
  if (size < 2 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto byte = static_cast<std::uint8_t>(text[i]);
    if (!is_continuation(text[i])) return {};
    code = (code << 6) | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 3> kLowest = {0x80, 0x800, 0x10000};
  if (code < kLowest[size - 2] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, size};
}

/// Whether a terminal may act on the character rather than show it.
constexpr bool is_control(char32_t code) {
  const bool breaks_or_turns_line =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || breaks_or_turns_line;
}

}  // namespace lamella
