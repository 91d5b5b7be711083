#include "base/json_string.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/utf8.h"

namespace lamella {
namespace {

constexpr std::array<bool, 256> kIsPlain = [] {
  std::array<bool, 256> plain{};
  for (std::size_t byte = ' '; byte <= '~'; ++byte) plain[byte] = byte != '"' && byte != '\\';
  return plain;
}();

/// Writes the first character of `text`, escaped if need be, and returns how many bytes it had.
std::size_t put_special(std::string_view text, TextBuffer& out) {
  const Character next = first_character(text);
  switch (next.code) {
    case '"': out.put("\\\""); break;
    case '\\': out.put("\\\\"); break;
    case '\n': out.put("\\n"); break;
    case '\r': out.put("\\r"); break;
    case '\t': out.put("\\t"); break;
    default:
      if (next.size == 0) {
        out.put("\\ufffd");
      } else if (is_control(next.code)) {
        out.put(fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.code)));
      } else {
        out.put(text.substr(0, next.size));
      }
  }
  return std::max<std::size_t>(next.size, 1);
}

}  // namespace

void put_json_string(std::string_view text, TextBuffer& out) {
  out.put('"');
  while (!text.empty()) {
    char* to = out.room(text.size());
    std::size_t at = 0;
    for (; at < text.size() && kIsPlain[static_cast<std::uint8_t>(text[at])]; ++at)
      to[at] = text[at];
    out.commit(to + at);
    if (at < text.size()) at += put_special(text.substr(at), out);
    text.remove_prefix(at);
  }
  out.put('"');
}

}  // namespace lamella
