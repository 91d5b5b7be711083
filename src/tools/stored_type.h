// What the stored values of a leaf column mean: their order, and their text.
#pragma once

#include <compare>
#include <string>

#include "file/parquet_file.h"
#include "format/sort_order.h"
#include "format/value_converter.h"

namespace lamella::internal::tools {

/// The order and text of one leaf's stored values. Values are their PLAIN bytes, without the length
/// of a byte array, and need no padding. The comparison shares no code with the writer's, so that
/// `verify` is an independent check of that.
class StoredType {
 public:
  /// Borrows from the file.
  StoredType(const file::ParquetFile& file, std::size_t leaf);

  /// Returns the converter to the leaf's Arrow type.
  const format::ValueConverter& converter() const { return converter_; }
  /// The order is None if the format defines no order for the type, or we do not know it.
  format::SortOrder order() const { return order_; }
  /// Returns whether the leaf is a float whose file declares the total order of IEEE 754 for it.
  bool has_total_order() const { return has_total_order_; }

  /// Returns whether `compare` and `is_nan` can take the value. Strings of any length fit.
  bool fits(Bytes value) const;
  bool is_nan(Bytes value) const;
  bool is_ordered(Bytes value) const { return fits(value) && !is_nan(value); }
  /// Compares two values for which `is_ordered` holds. The two zeros are equivalent.
  std::weak_ordering compare(Bytes a, Bytes b) const;

  /// Writes the value in its logical type, or as escaped bytes if it is no value of that type.
  std::string text(Bytes value) const;

 private:
  const Field& field_;
  format::ValueConverter converter_;
  format::SortOrder order_;
  bool has_total_order_;
};

}  // namespace lamella::internal::tools
