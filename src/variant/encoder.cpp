#include "variant/encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "base/fail.h"

namespace lamella::internal::variant {
namespace {

constexpr std::size_t kMostSearchedKeys = 32;
constexpr std::size_t kLongestShortString = 63;

/// Returns the fewest bytes that hold the number.
std::size_t width_for(std::size_t number) {
  if (number > UINT32_MAX) fail<LimitExceeded>("a Variant would hold 4 GiB or more");
  return divide_up(std::bit_width(number | 1), 8);
}

std::uint8_t* put_number(std::uint8_t* to, std::size_t number, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i) to[i] = static_cast<std::uint8_t>(number >> (8 * i));
  return to + width;
}

std::uint8_t primitive_header(Kind kind) { return static_cast<std::uint8_t>(kind) << 2; }

}  // namespace

std::uint32_t KeyEncoder::id_of(std::string_view key) {
  std::size_t id = 0;
  if (keys_.size() < kMostSearchedKeys) {
    id = std::ranges::find(keys_, key) - keys_.begin();
  } else {
    while (ids_.size() < keys_.size()) ids_.emplace(keys_[ids_.size()], ids_.size());
    id = ids_.try_emplace(key, keys_.size()).first->second;
  }
  if (id == keys_.size()) keys_.push_back(key);
  return id;
}

std::string_view KeyEncoder::take() {
  std::size_t text_bytes = 0;
  for (const std::string_view key : keys_) text_bytes += key.size();
  const std::size_t width = width_for(std::max(text_bytes, keys_.size()));
  metadata_.resize(1 + ((keys_.size() + 2) * width));
  std::uint8_t* to = put_number(metadata_.data(), 1 | ((width - 1) << 6), 1);
  to = put_number(put_number(to, keys_.size(), width), 0, width);
  std::size_t end = 0;
  for (const std::string_view key : keys_) to = put_number(to, end += key.size(), width);
  for (const std::string_view key : keys_) metadata_.append(bytes_of(key));
  keys_.clear();
  if (!ids_.empty()) ids_.clear();
  return as_text(metadata_.bytes());
}

void ValueEncoder::add(Kind kind, std::string_view payload) {
  if (kind == Kind::String && payload.size() <= kLongestShortString) {
    *bytes_.extend(1) = 1 | (payload.size() << 2);
  } else {
    *bytes_.extend(1) = primitive_header(kind);
    if (kind == Kind::String || kind == Kind::Binary) {
      put_number(bytes_.extend(4), payload.size(),
                 std::max<std::size_t>(4, width_for(payload.size())));
    }
  }
  bytes_.append(bytes_of(payload));
}

void ValueEncoder::add_integer(std::int64_t value) {
  add(Kind::Int64, {reinterpret_cast<const char*>(&value), sizeof(value)});
}

void ValueEncoder::add_decimal(Kind kind, Int128 unscaled, std::int32_t scale) {
  const std::size_t width = kind == Kind::Decimal4 ? 4 : kind == Kind::Decimal8 ? 8 : 16;
  std::uint8_t* to = bytes_.extend(2 + width);
  to[0] = primitive_header(kind);
  to[1] = scale;
  std::memcpy(to + 2, &unscaled, width);
}

// The widths in the header depend on the values, so those are written first and then moved.
void ValueEncoder::close(Container container, Kind kind) {
  const std::span parts = std::span(parts_).subspan(container.first_part);
  const std::size_t value_bytes = bytes_.size() - container.start;
  const bool is_object = kind == Kind::Object;
  const bool is_large = parts.size() > UINT8_MAX;
  std::uint32_t id_bits = 0;
  for (const Part& part : parts) id_bits |= part.key_id;
  const std::size_t count_width = is_large ? 4 : 1;
  const std::size_t id_width = is_object ? width_for(id_bits) : 0;
  const std::size_t offset_width = width_for(value_bytes);
  const std::size_t header_bytes =
      1 + count_width + (parts.size() * (id_width + offset_width)) + offset_width;

  bytes_.extend(header_bytes);
  std::uint8_t* to = bytes_.data() + container.start;
  std::memmove(to + header_bytes, to, value_bytes);
  const std::size_t flags =
      is_object ? 2 | ((id_width - 1) << 4) | (is_large ? 64 : 0) : 3 | (is_large ? 16 : 0);
  to = put_number(to, flags | ((offset_width - 1) << 2), 1);
  to = put_number(to, parts.size(), count_width);
  for (const Part& part : parts) to = put_number(to, part.key_id, id_width);
  for (const Part& part : parts) to = put_number(to, part.start - container.start, offset_width);
  put_number(to, value_bytes, offset_width);
  parts_.resize(container.first_part);
}

void ValueEncoder::clear() {
  bytes_.clear();
  parts_.clear();
}

}  // namespace lamella::internal::variant
