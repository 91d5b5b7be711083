#include "kernels/text.h"

#include <simdjson.h>

#include <cstring>

#include "base/bytes.h"
#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;

/// The union of the first and last `sizeof(T)` bytes.
template <class T>
std::uint64_t both_ends(std::string_view text) {
  return load<T>(text.data()) | load<T>(text.data() + text.size() - sizeof(T));
}

}  // namespace

bool is_ascii(std::string_view text) {
  if (text.size() < 8) {
    if (text.size() >= 4) return (both_ends<std::uint32_t>(text) & kHighBits) == 0;
    return text.empty() || ((text.front() | text[text.size() / 2] | text.back()) & 0x80) == 0;
  }
  if (auto* fast = vector_kernels.is_ascii; fast != nullptr && text.size() >= 32) {
    return fast(text.data(), text.size());
  }
  for (std::size_t i = 8; i + 8 < text.size(); i += 8) {
    if ((load<std::uint64_t>(text.data() + i) & kHighBits) != 0) return false;
  }
  return (both_ends<std::uint64_t>(text) & kHighBits) == 0;
}

bool is_utf8(std::string_view text) {
  return is_ascii(text) || simdjson::validate_utf8(text.data(), text.size());
}

std::size_t find_substring(std::string_view text, std::string_view needle) {
  if (needle.size() > text.size()) return std::string_view::npos;
  if (needle.size() <= 1) return needle.empty() ? 0 : text.find(needle.front());
  auto* fast = vector_kernels.find_substring;
  const void* found = fast != nullptr
                          ? fast(text.data(), text.size(), needle.data(), needle.size())
                          : memmem(text.data(), text.size(), needle.data(), needle.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace lamella::kernels
