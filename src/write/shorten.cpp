#include "write/shorten.h"

#include "base/utf8.h"
#include "kernels/text.h"

namespace lamella::writing {
namespace {

/// The longest prefix of up to `size` bytes that splits no character.
std::string_view cut(std::string_view value, std::size_t size, bool is_text) {
  while (is_text && size > 0 && is_continuation(value[size])) --size;
  return value.substr(0, size);
}

}  // namespace

RecordedBound shorten_min(std::string_view value, bool is_text) {
  if (value.size() <= kBoundBytes) return {std::string(value)};
  return {std::string(cut(value, kBoundBytes, is_text)), false};
}

RecordedBound shorten_max(std::string_view value, bool is_text) {
  if (value.size() <= kBoundBytes) return {std::string(value)};
  // Raises the last byte of the longest prefix that stays valid for it.
  for (std::string_view prefix = cut(value, kBoundBytes, is_text); !prefix.empty();
       prefix = cut(value, prefix.size() - 1, is_text)) {
    if (prefix.back() == '\xFF') continue;
    std::string raised(prefix);
    raised.back() = static_cast<char>(raised.back() + 1);
    if (!is_text || kernels::is_utf8(raised)) return {std::move(raised), false};
  }
  return {std::string(value)};
}

}  // namespace lamella::writing
