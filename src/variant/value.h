// Reading the Variant binary encoding, which is a value and the metadata that names its keys.
//
// The bytes are untrusted. A constructor checks only a header, and each accessor what it reaches,
// so that following a path costs no more than the path. All throw CorruptData for malformed bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/int128.h"

namespace lamella::internal::variant {

/// The type of a value. The primitive types have the specification's numbers.
enum class Kind : std::uint8_t {
  Null,
  True,
  False,
  Int8,
  Int16,
  Int32,
  Int64,
  Double,
  Decimal4,
  Decimal8,
  Decimal16,
  Date,
  Timestamp,
  LocalTimestamp,
  Float,
  Binary,
  String,
  Time,
  TimestampNanos,
  LocalTimestampNanos,
  Uuid,
  Object,
  Array,
};

constexpr bool is_integer(Kind kind) { return kind >= Kind::Int8 && kind <= Kind::Int64; }
constexpr bool is_decimal(Kind kind) { return kind >= Kind::Decimal4 && kind <= Kind::Decimal16; }
constexpr bool is_container(Kind kind) { return kind >= Kind::Object; }

/// Throws LimitExceeded if containers are nested so deeply that recursion might not fit a stack.
void check_depth(unsigned depth);

/// The dictionary of keys in a Variant's metadata. It borrows the bytes.
class Keys {
 public:
  /// Makes an empty dictionary.
  Keys() = default;
  /// Throws Unsupported for a version other than 1.
  explicit Keys(std::string_view metadata);

  std::uint32_t size() const { return size_; }
  std::string_view operator[](std::uint32_t id) const;
  /// Returns the id of a key. The search begins at `hint`, and wraps around.
  std::optional<std::uint32_t> find(std::string_view key, std::uint32_t hint) const;

 private:
  const char* offsets_ = nullptr;
  std::string_view text_;
  std::uint32_t size_ = 0;
  std::uint8_t width_ = 0;
};

/// One encoded value. It borrows the bytes.
class Value {
 public:
  /// Reads the value at the start of `bytes`. Throws Unsupported for a type that is unknown.
  explicit Value(std::string_view bytes);

  Kind kind() const { return kind_; }
  /// Returns the whole encoding.
  std::string_view bytes() const { return bytes_; }
  /// Returns a primitive's little-endian bytes, without a decimal's scale or a string's length.
  std::string_view payload() const { return bytes_.substr(payload_start_); }
  /// Returns an integer, or the unscaled value of a decimal.
  Int128 unscaled() const;
  /// Returns the scale of a decimal, and 0 for any other value.
  std::int32_t scale() const { return is_decimal(kind_) ? bytes_[1] : 0; }

  /// Returns the number of an object's fields or an array's elements.
  std::uint32_t size() const { return size_; }
  /// `key_id` and `at` take a position below `size()`.
  std::uint32_t key_id(std::uint32_t position) const;
  Value at(std::uint32_t position) const;
  /// Returns the field of an object that has this key. No other kind of value has one.
  std::optional<Value> find(const Keys& keys, std::string_view key) const;

  /// Calls `visit(position, value)` for each field or element. Values that share bytes are refused,
  /// since a short input could otherwise stand for an endless one.
  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t left = payload().size();
    for (std::uint32_t position = 0; position < size_; ++position) {
      const Value inner = at(position);
      if (inner.bytes_.size() > left) refuse_overlap();
      left -= inner.bytes_.size();
      visit(position, inner);
    }
  }

 private:
  void read_container(std::uint8_t header, bool is_large);
  void end_payload(std::uint64_t start, std::uint64_t size);
  [[noreturn]] static void refuse_overlap();

  std::string_view bytes_;
  std::size_t payload_start_ = 0;
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::Null;
  std::uint8_t ids_start_ = 0;
  std::uint8_t id_width_ = 0;
  std::uint8_t offset_width_ = 0;
};

/// Throws CorruptData unless the value and all within it are as the specification demands.
void validate(const Value& value, const Keys& keys, unsigned depth = 0);

}  // namespace lamella::internal::variant
