#include "text/variant_json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/fail.h"
#include "base/immortal.h"
#include "base/json_string.h"
#include "text/exact_number.h"
#include "text/scalars.h"
#include "variant/type.h"

namespace lamella::internal::text {
namespace {

/// Many objects may share one long key, so a value's JSON can be far longer than the value.
constexpr std::size_t kMostJsonBytes = std::size_t{1} << 30;

const Type& leaf_type_of(variant::Kind kind) {
  using Types = std::array<Type, static_cast<std::size_t>(variant::Kind::Object)>;
  static const Types& kTypes = immortal([] {
    Types types;
    for (std::size_t i = 0; i < types.size(); ++i) {
      types[i] = variant::leaf_for(static_cast<variant::Kind>(i)).type;
    }
    return types;
  }());
  return kTypes[static_cast<std::size_t>(kind)];
}

class VariantPrinter {
 public:
  VariantPrinter(const variant::Keys& keys, TextBuffer& out)
      : keys_(keys), out_(out), start_(out.size()) {}

  void put(const variant::Value& value, unsigned depth) {
    using enum variant::Kind;
    switch (value.kind()) {
      case Null: return out_.put("null");
      case True: return out_.put("true");
      case False: return out_.put("false");
      case String: return put_json_string(value.payload(), out_);
      case Object:
      case Array: return put_container(value, depth);
      default: break;
    }
    const std::size_t start = out_.size();
    const bool is_number = put_unquoted(value);
    // JSON's numbers all end in a digit. NaN and the infinities must be strings.
    if (!is_number || out_.text().back() > '9') put_json_string(out_.take_from(start), out_);
  }

 private:
  /// Returns whether the value is a number.
  bool put_unquoted(const variant::Value& value) {
    const Type& type = leaf_type_of(value.kind());
    const std::uint8_t* slot = bytes_of(value.payload()).data();
    const PutSlot put_number = number_writer(type.id);
    if (is_decimal(value.kind())) {
      const Int128 unscaled = value.unscaled();
      put_number(reinterpret_cast<const std::uint8_t*>(&unscaled),
                 {.id = type.id, .scale = value.scale()}, out_);
    } else if (put_number != nullptr) {
      put_number(slot, type, out_);
    } else if (type.id == TypeId::Binary) {
      put_binary(value.payload(), out_);
    } else {
      (type.id == TypeId::FixedBinary ? put_uuid : time_writer(type.id))(slot, type, out_);
    }
    return put_number != nullptr;
  }

  void put_container(const variant::Value& container, unsigned depth) {
    variant::check_depth(depth);
    const bool is_object = container.kind() == variant::Kind::Object;
    out_.put(is_object ? '{' : '[');
    container.for_each([&](std::uint32_t position, const variant::Value& inner) {
      if (position != 0) out_.put(',');
      if (is_object) {
        put_json_string(keys_[container.key_id(position)], out_);
        out_.put(':');
      }
      if (out_.size() - start_ > kMostJsonBytes) {
        fail<LimitExceeded>("a Variant is over {} GiB long as JSON", kMostJsonBytes >> 30);
      }
      put(inner, depth + 1);
    });
    out_.put(is_object ? '}' : ']');
  }

  const variant::Keys& keys_;
  TextBuffer& out_;
  std::size_t start_;
};

void encode_number(std::string_view text, variant::ValueEncoder& out) {
  constexpr std::size_t kMostDigits = 38;
  const char* end = text.data() + text.size();
  std::int64_t whole = 0;
  const auto [rest, error] = std::from_chars(text.data(), end, whole);
  if (rest == end && error == std::errc()) return out.add_integer(whole);
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (rest == end && digits.size() <= kMostDigits) {
    Int128 magnitude = 0;
    for (const char digit : digits) magnitude = (magnitude * 10) + (digit - '0');
    return out.add_decimal(variant::Kind::Decimal16, text[0] == '-' ? -magnitude : magnitude, 0);
  }
  double real = 0;
  if (std::from_chars(text.data(), end, real).ec != std::errc()) {
    const std::optional<ExactNumber> number = ExactNumber::parse(text);
    real = number ? number->to_double() : NAN;
  }
  out.add(variant::Kind::Double, {reinterpret_cast<const char*>(&real), sizeof(real)});
}

void encode_object(const JsonToken& object, variant::ArrayBuilder& out) {
  std::vector<const JsonToken*> members;
  members.reserve(object.inner_count);
  for (const JsonToken* member = &object + 1; member != object.next(); member = member->next()) {
    members.push_back(member);
  }
  std::ranges::sort(members, {},
                    [](const JsonToken* member) { return std::pair(member->key, member); });
  const variant::ValueEncoder::Container container = out.value.open();
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (i + 1 < members.size() && members[i + 1]->key == members[i]->key) continue;
    out.value.begin_part(out.keys.id_of(members[i]->key));
    encode_json(*members[i], out);
  }
  out.value.close(container, variant::Kind::Object);
}

}  // namespace

void put_json(const variant::Value& value, const variant::Keys& keys, TextBuffer& out) {
  VariantPrinter(keys, out).put(value, 0);
}

void encode_json(const JsonToken& value, variant::ArrayBuilder& out) {
  switch (value.kind) {
    case JsonToken::Kind::Null: return out.value.add(variant::Kind::Null);
    case JsonToken::Kind::Boolean:
      return out.value.add(value.text == "true" ? variant::Kind::True : variant::Kind::False);
    case JsonToken::Kind::Number: return encode_number(value.text, out.value);
    case JsonToken::Kind::String: return out.value.add(variant::Kind::String, value.text);
    case JsonToken::Kind::Object: return encode_object(value, out);
    case JsonToken::Kind::Array: break;
  }
  const variant::ValueEncoder::Container array = out.value.open();
  for (const JsonToken* item = &value + 1; item != value.next(); item = item->next()) {
    out.value.begin_part();
    encode_json(*item, out);
  }
  out.value.close(array, variant::Kind::Array);
}

}  // namespace lamella::internal::text
