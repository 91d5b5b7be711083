// The low two bits of a value's first byte tell a primitive, a short string, an object or an array.
//
//     metadata  header, count, count + 1 offsets, the keys' bytes
//     object    header, count, count key ids, count + 1 offsets, the values
//     array     header, count, count + 1 offsets, the values
//
// The header gives the widths of those numbers, which are from 1 to 4 bytes.
#include "variant/value.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/bytes.h"
#include "base/fail.h"
#include "kernels/text.h"

namespace lamella::internal::variant {
namespace {

constexpr unsigned kMaxDepth = 256;
constexpr std::uint8_t kMaxScale = 38;

/// The bytes of each primitive kind's payload. Strings and binary state their own.
constexpr auto kPayloadBytes =
    std::to_array<std::uint8_t>({0, 0, 0, 1, 2, 4, 8, 8, 4, 8, 16, 4, 8, 8, 4, 0, 0, 8, 8, 8, 16});

std::uint32_t load_number(const char* at, std::size_t width) {
  std::uint32_t number = static_cast<std::uint8_t>(at[0]);
  for (std::size_t i = 1; i < width; ++i) {
    number |= std::uint32_t{static_cast<std::uint8_t>(at[i])} << (8 * i);
  }
  return number;
}

void require_bytes(std::string_view bytes, std::uint64_t count, const char* part = "value") {
  if (count <= bytes.size()) return;
  fail<CorruptData>("a Variant's {} needs {} bytes, but has {}", part, count, bytes.size());
}

void require_text(std::string_view text) {
  if (!kernels::is_utf8(text)) fail<CorruptData>("a Variant holds text that is not UTF-8");
}

}  // namespace

void check_depth(unsigned depth) {
  if (depth > kMaxDepth) fail<LimitExceeded>("a Variant is nested over {} levels deep", kMaxDepth);
}

Keys::Keys(std::string_view metadata) {
  require_bytes(metadata, 1, "metadata");
  const auto header = static_cast<std::uint8_t>(metadata[0]);
  if ((header & 0xf) != 1) fail<Unsupported>("a Variant has the unknown version {}", header & 0xf);
  width_ = (header >> 6) + 1;
  require_bytes(metadata, 1 + width_, "metadata");
  size_ = load_number(&metadata[1], width_);
  if (size_ == 0) return;  // some writers leave out the one offset
  const std::uint64_t start = 1 + ((size_ + std::uint64_t{2}) * width_);
  require_bytes(metadata, start, "metadata");
  offsets_ = &metadata[1 + width_];
  text_ = metadata.substr(start);
}

std::string_view Keys::operator[](std::uint32_t id) const {
  if (id >= size_) fail<CorruptData>("a Variant uses key {}, but its metadata has {}", id, size_);
  const char* offset = offsets_ + (std::size_t{id} * width_);
  const std::uint32_t begin = load_number(offset, width_);
  const std::uint32_t end = load_number(offset + width_, width_);
  if (begin > end || end > text_.size()) {
    fail<CorruptData>("key {} of a Variant lies outside its metadata", id);
  }
  return {text_.data() + begin, end - begin};
}

std::optional<std::uint32_t> Keys::find(std::string_view key, std::uint32_t hint) const {
  for (std::uint32_t tried = 0, id = hint; tried < size_; ++tried, ++id) {
    if (id >= size_) id = 0;
    if ((*this)[id] == key) return id;
  }
  return std::nullopt;
}

Value::Value(std::string_view bytes) : bytes_(bytes) {
  require_bytes(bytes, 1);
  const std::uint8_t header = static_cast<std::uint8_t>(bytes[0]) >> 2;
  switch (bytes[0] & 3) {
    case 1:
      kind_ = Kind::String;
      end_payload(1, header);
      return;
    case 2:
      kind_ = Kind::Object;
      id_width_ = ((header >> 2) & 3) + 1;
      read_container(header, (header & 16) != 0);
      return;
    case 3:
      kind_ = Kind::Array;
      read_container(header, (header & 4) != 0);
      return;
    default: break;
  }
  if (header >= kPayloadBytes.size())
    fail<Unsupported>("a Variant has the unknown type {}", header);
  kind_ = static_cast<Kind>(header);
  if (kind_ == Kind::Binary || kind_ == Kind::String) {
    require_bytes(bytes, 5);
    end_payload(5, load<std::uint32_t>(&bytes[1]));
    return;
  }
  end_payload(is_decimal(kind_) ? 2 : 1, kPayloadBytes[header]);
  if (const auto digits = static_cast<std::uint8_t>(scale()); digits > kMaxScale) {
    fail<CorruptData>("a Variant's decimal has the scale {}", digits);
  }
}

void Value::read_container(std::uint8_t header, bool is_large) {
  offset_width_ = (header & 3) + 1;
  ids_start_ = is_large ? 5 : 2;
  require_bytes(bytes_, ids_start_);
  size_ = load_number(&bytes_[1], ids_start_ - 1);
  const std::uint64_t last = ids_start_ + (std::uint64_t{size_} * (id_width_ + offset_width_));
  require_bytes(bytes_, last + offset_width_);
  end_payload(last + offset_width_, load_number(&bytes_[last], offset_width_));
}

void Value::end_payload(std::uint64_t start, std::uint64_t size) {
  require_bytes(bytes_, start + size);
  payload_start_ = start;
  bytes_.remove_suffix(bytes_.size() - (start + size));
}

void Value::refuse_overlap() { fail<CorruptData>("the values within a Variant overlap"); }

Int128 Value::unscaled() const {
  const std::string_view number = payload();
  switch (number.size()) {
    case 1: return load<std::int8_t>(number.data());
    case 2: return load<std::int16_t>(number.data());
    case 4: return load<std::int32_t>(number.data());
    case 8: return load<std::int64_t>(number.data());
    default: return load<Int128>(number.data());
  }
}

std::uint32_t Value::key_id(std::uint32_t position) const {
  return load_number(&bytes_[ids_start_ + (std::size_t{position} * id_width_)], id_width_);
}

Value Value::at(std::uint32_t position) const {
  const std::size_t from_end = (std::size_t{size_ - position} + 1) * offset_width_;
  const std::uint32_t offset = load_number(&bytes_[payload_start_ - from_end], offset_width_);
  require_bytes(payload(), offset + std::uint64_t{1});
  return Value(payload().substr(offset));
}

// Writers disagree on the order of keys beyond ASCII, so a binary search could miss one.
std::optional<Value> Value::find(const Keys& keys, std::string_view key) const {
  for (std::uint32_t position = 0; kind_ == Kind::Object && position < size_; ++position) {
    if (keys[key_id(position)] == key) return at(position);
  }
  return std::nullopt;
}

void validate(const Value& value, const Keys& keys, unsigned depth) {
  for (std::uint32_t id = 0; depth == 0 && id < keys.size(); ++id) require_text(keys[id]);
  if (value.kind() == Kind::String) require_text(value.payload());
  if (!is_container(value.kind())) return;
  check_depth(depth);
  std::vector<std::string_view> names;
  value.for_each([&](std::uint32_t position, const Value& inner) {
    if (value.kind() == Kind::Object) names.push_back(keys[value.key_id(position)]);
    validate(inner, keys, depth + 1);
  });
  std::ranges::sort(names);
  if (std::ranges::adjacent_find(names) != names.end()) {
    fail<CorruptData>("an object of a Variant has one key twice");
  }
}

}  // namespace lamella::internal::variant
