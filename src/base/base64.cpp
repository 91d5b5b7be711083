#include "base/base64.h"

#include <array>

namespace lamella {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Each character's six bits, or -1.
constexpr std::array<std::int8_t, 256> kDigits = [] {
  std::array<std::int8_t, 256> digits{};
  digits.fill(-1);
  for (std::size_t i = 0; i < kAlphabet.size(); ++i) {
    digits[static_cast<std::uint8_t>(kAlphabet[i])] = static_cast<std::int8_t>(i);
  }
  return digits;
}();

/// The 24 bits that up to four characters spell, or a negative number.
std::int32_t decode_group(const std::uint8_t* group, std::size_t count) {
  std::int32_t bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= kDigits[group[i]] << (18 - (6 * i));
  return bits;
}

}  // namespace

std::string encode_base64(Bytes bytes) {
  std::string text(divide_up(bytes.size(), 3) * 4, '=');
  for (std::size_t from = 0, to = 0; from < bytes.size(); from += 3, to += 4) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - from);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= bytes[from + i] << (16 - (8 * i));
    for (std::size_t i = 0; i <= count; ++i)
      text[to + i] = kAlphabet[(bits >> (18 - (6 * i))) & 63];
  }
  return text;
}

std::optional<Buffer> decode_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  MutableBuffer bytes(text.size() * 3 / 4);
  std::uint8_t* out = bytes.data();
  std::int32_t all_bits = 0;
  const auto put = [&](std::int32_t bits) {
    all_bits |= bits;
    store(out, __builtin_bswap32(static_cast<std::uint32_t>(bits) << 8));
    out += 3;
  };
  Bytes in = bytes_of(text);
  for (; in.size() >= 4; in = in.subspan(4)) put(decode_group(in.data(), 4));
  put(decode_group(in.data(), in.size()));
  if (all_bits < 0) return std::nullopt;
  return std::move(bytes).freeze();
}

}  // namespace lamella
