// The values of one array as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/text_buffer.h"
#include "lamella/batch.h"
#include "text/scalars.h"

namespace lamella::internal::text {

/// How the values of a field are written. A dictionary's is that of its entries.
enum class Notation : std::uint8_t {
  Boolean,
  Number,
  /// Times and UUIDs: short, and free of any character that needs an escape.
  Token,
  Text,
  Binary,
  /// WKB as WKT, or as binary where it is malformed.
  Geometry,
  List,
  Map,
  Struct,
  /// A Variant's value, which is always written as JSON.
  Variant,
};

Notation notation_of(const Field& field);

/// Looks at the type once, so that each value costs little. Any thread may use it.
class ValueWriter {
 public:
  ValueWriter(const Field& field, Array array);
  /// Treats the batch as an array of structs.
  explicit ValueWriter(const Batch& batch);

  /// Returns whether a value may be empty or hold any character.
  bool is_free_text() const { return notation_ >= Notation::Text; }

  /// Writes the value without quotes or escapes, but a nested one as JSON. For a null it writes
  /// nothing and returns false.
  bool put_plain(std::size_t row, TextBuffer& out) const;
  void put_json(std::size_t row, TextBuffer& out) const;

 private:
  void add_member(const Field& field, const Array& array);
  bool is_null(std::size_t row) const { return has_nulls_ && array_.is_null(row); }

  void put_unquoted(std::size_t row, TextBuffer& out) const;
  void put_json_number(std::size_t row, TextBuffer& out) const;
  void put_json_binary(std::size_t row, TextBuffer& out) const;
  void put_list(std::size_t row, TextBuffer& out) const;
  void put_map(std::size_t row, TextBuffer& out) const;
  void put_struct(std::size_t row, TextBuffer& out) const;
  void put_variant(std::size_t row, TextBuffer& out) const;

  Array array_;
  Notation notation_;
  bool has_nulls_ = false;
  bool is_dictionary_ = false;
  PutSlot put_slot_ = nullptr;  // of numbers and tokens
  std::size_t slot_width_ = 0;
  /// A struct's members, a list's elements, a map's keys and values, a dictionary's entries, or a
  /// Variant's metadata and value.
  std::vector<ValueWriter> children_;
  std::vector<std::string> member_prefixes_;  // such as ,"name":
};

std::vector<ValueWriter> column_writers(const Batch& batch);

}  // namespace lamella::internal::text
