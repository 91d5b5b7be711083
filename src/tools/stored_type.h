// What the stored values of a leaf column mean: their order, and their text.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "format/value_converter.h"
#include "tools/input_file.h"

namespace lamella::tools {

/// Values are their PLAIN bytes, without the length of a byte array, and need no padding.
class StoredType {
 public:
  enum class Order : std::uint8_t { None, Signed, Unsigned, Float, Decimal, Bytes, Int96 };

  /// Borrows from the file.
  StoredType(const InputFile& file, std::size_t leaf);

  /// To the leaf's Arrow type.
  const ValueConverter& converter() const { return converter_; }
  /// None if the format defines no order for the type, or we do not know it.
  Order order() const { return order_; }

  /// Whether `compare` and `is_nan` can take it. Strings of any length fit.
  bool fits(Bytes value) const;
  bool is_nan(Bytes value) const;
  bool is_ordered(Bytes value) const { return fits(value) && !is_nan(value); }
  /// Both values are ordered. The two zeros are equivalent.
  std::weak_ordering compare(Bytes a, Bytes b) const;

  /// In the logical type, or as escaped bytes if it is no value of that type.
  std::string text(Bytes value) const;

 private:
  const Field& field_;
  ValueConverter converter_;
  Order order_;
};

}  // namespace lamella::tools
