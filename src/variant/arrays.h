// Between single Variant values and the rows of Arrow arrays.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "arrow/array_data.h"
#include "variant/encoder.h"
#include "variant/value.h"

namespace lamella::internal::variant {

/// A bitmap that grows by one bit at a time.
class BitBuilder {
 public:
  void add(bool bit) {
    if (size_ % 8 == 0) *bytes_.extend(1) = 0;
    bytes_.data()[size_ / 8] |= static_cast<unsigned>(bit) << (size_ % 8);
    zeros_ += bit ? 0 : 1;
    ++size_;
  }

  std::size_t size() const { return size_; }
  Buffer finish() && { return std::move(bytes_).freeze(); }
  /// Returns an array that has these bits as its validity, and no values yet.
  ArrayData start_array(std::shared_ptr<const Type> type) &&;

 private:
  MutableBuffer bytes_;
  std::size_t size_ = 0;
  std::size_t zeros_ = 0;
};

/// Builds an array of a type that `kind_of` accepts, whose strings have 32-bit offsets.
class LeafBuilder {
 public:
  explicit LeafBuilder(std::shared_ptr<const Type> type);

  /// Adds the value and returns true if the type holds it. Otherwise adds a null. Integers fit any
  /// width that holds them, and decimals any precision. Throws CorruptData for invalid text.
  bool add(const Value& value);
  /// Adds to an array of String or Binary. Throws ArrayTooLarge.
  void add_bytes(std::string_view bytes);
  void add_null();

  Array finish() &&;

 private:
  bool holds(const Value& value) const;

  std::shared_ptr<const Type> type_;
  Kind kind_;
  std::size_t width_;
  /// The magnitude that no unscaled value of a decimal type reaches.
  Int128 decimal_limit_ = 1;
  BitBuilder validity_;
  BitBuilder truths_;
  MutableBuffer values_;
  MutableBuffer heap_;
};

/// Encodes a row of a leaf that is not null. `kind` is the `kind_of` its type.
void encode_leaf(const Array& leaf, Kind kind, std::size_t row, ValueEncoder& out);

/// Builds an array of the unshredded type. A row is made with `keys` and `value`, and then ended.
class ArrayBuilder {
 public:
  ArrayBuilder();

  /// Adds a value in normal form, in which equal values have equal bytes: integers have 64 bits,
  /// decimals the fewest, and the metadata only the keys that are used.
  void add_normalized(const Value& given, const Keys& given_keys, unsigned depth = 0);

  void end_row();
  void add_null();
  Array finish() &&;

  KeyEncoder keys;
  ValueEncoder value;

 private:
  BitBuilder validity_;
  LeafBuilder metadata_;
  LeafBuilder values_;
};

/// The rows of a struct array whose first two fields are `metadata` and `value`.
class Rows {
 public:
  explicit Rows(const Array& variants)
      : variants_(variants), metadata_(variants.child(0)), values_(variants.child(1)) {}

  /// Returns no value if the row or its `value` is null.
  std::optional<Value> value(std::size_t row) const {
    if (variants_.is_null(row) || values_.is_null(row)) return std::nullopt;
    return Value(values_.bytes(row));
  }
  Keys keys(std::size_t row) const {
    return metadata_.is_null(row) ? Keys() : Keys(metadata_.bytes(row));
  }

 private:
  Array variants_;
  Array metadata_;
  Array values_;
};

}  // namespace lamella::internal::variant
