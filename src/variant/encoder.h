// Writing the Variant binary encoding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"
#include "variant/value.h"

namespace lamella::internal::variant {

/// Numbers one Variant's keys in the order in which they are met. It borrows the keys.
class KeyEncoder {
 public:
  std::uint32_t id_of(std::string_view key);
  /// Returns the metadata, which is good until the next call, and forgets the keys.
  std::string_view take();

 private:
  std::vector<std::string_view> keys_;
  /// The ids of the keys, once those are too many to be searched one by one.
  std::unordered_map<std::string_view, std::uint32_t> ids_;
  MutableBuffer metadata_;
};

/// Encodes one value, from the outside in.
///
///     const auto object = encoder.open();
///     encoder.begin_part(keys.id_of("a"));
///     encoder.add_integer(1);
///     encoder.close(object, Kind::Object);
class ValueEncoder {
 public:
  /// Where an object or an array that is still open begins.
  struct Container {
    std::size_t start;
    std::size_t first_part;
  };

  /// Adds a primitive other than a decimal, given what `Value::payload` returns.
  void add(Kind kind, std::string_view payload = {});
  void add_integer(std::int64_t value);
  void add_decimal(Kind kind, Int128 unscaled, std::int32_t scale);
  /// Adds a value whose key ids are those of the same metadata.
  void add_encoded(std::string_view value) { bytes_.append(bytes_of(value)); }

  Container open() const { return {bytes_.size(), parts_.size()}; }
  /// Says that the next value is an element, or the field of this key. An object's fields must come
  /// in the order of their keys.
  void begin_part(std::uint32_t key_id = 0) { parts_.push_back({key_id, bytes_.size()}); }
  /// Throws LimitExceeded if the container holds 4 GiB.
  void close(Container container, Kind kind);

  bool has_parts(Container container) const { return parts_.size() > container.first_part; }
  std::string_view bytes() const { return as_text(bytes_.bytes()); }
  void clear();

 private:
  struct Part {
    std::uint32_t key_id;
    std::size_t start;
  };

  MutableBuffer bytes_;
  /// The parts of all open containers, from the outermost.
  std::vector<Part> parts_;
};

}  // namespace lamella::internal::variant
