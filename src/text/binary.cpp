// Binary values and UUIDs as text.
#include "text/scalars.h"

namespace lamella {

void put_uuid(const std::uint8_t* slot, const Type& /*type*/, TextBuffer& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  char* to = out.room(36);
  for (int i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *to++ = '-';
    *to++ = kDigits[slot[i] / 16];
    *to++ = kDigits[slot[i] % 16];
  }
  out.commit(to);
}

void put_binary(std::string_view bytes, TextBuffer& out) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  char* to = out.room(4 * bytes.size());
  for (const std::uint8_t byte : bytes_of(bytes)) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      *to++ = static_cast<char>(byte);
    } else {
      *to++ = '\\';
      *to++ = 'x';
      *to++ = kDigits[byte / 16];
      *to++ = kDigits[byte % 16];
    }
  }
  out.commit(to);
}

}  // namespace lamella
