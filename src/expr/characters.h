// Classes of characters, whatever the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/ascii.h"

namespace lamella {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

/// Whether a name without quotes may hold this byte.
constexpr bool is_name_byte(char c) { return is_alphanumeric(c) || c == '_' || (c & 0x80) != 0; }

inline std::string to_upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = to_upper(c);
  return upper;
}

inline bool equal_without_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_upper(x) == to_upper(y); });
}

/// Of UTF-8: a byte that is not the first of its character.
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

/// Ends in "..." in place of what goes beyond about `bytes`.
inline std::string clipped(std::string_view text, std::size_t bytes = 60) {
  if (text.size() <= bytes) return std::string(text);
  return std::string(text.substr(0, previous_character(text, bytes + 1))) + "...";
}

}  // namespace lamella
