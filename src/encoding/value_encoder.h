// Encoding the values of data pages.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "encoding/physical_values.h"
#include "format/enums.h"

namespace lamella::internal::encoding {

/// A page before compression.
struct EncodedBytes {
  MutableBuffer bytes{};
  /// Where one kind of bytes gives way to another, which a codec can make use of.
  std::vector<std::size_t> breaks{};

  void add_break() { breaks.push_back(bytes.size()); }
};

/// Gathers one page's values after another's, and keeps its buffers between them.
class ValueEncoder {
 public:
  virtual ~ValueEncoder() = default;

  virtual void put(const PhysicalValues& values) = 0;
  /// Returns about as many bytes as `write` would append.
  virtual std::size_t size() const = 0;
  /// Appends the values that were put since the last `clear`.
  virtual void write(EncodedBytes& out) const = 0;
  virtual void clear() = 0;
};

/// Returns an encoder. The encoding must suit the type, and not be a dictionary. `width` is that of
/// the values.
std::unique_ptr<ValueEncoder> make_encoder(format::Encoding encoding, format::PhysicalType type,
                                           std::size_t width);

/// `make_encoder` chooses among the following.
std::unique_ptr<ValueEncoder> make_plain_encoder(format::PhysicalType type);
std::unique_ptr<ValueEncoder> make_rle_boolean_encoder();
std::unique_ptr<ValueEncoder> make_delta_binary_packed_encoder(std::size_t width);
std::unique_ptr<ValueEncoder> make_delta_length_byte_array_encoder();
std::unique_ptr<ValueEncoder> make_delta_byte_array_encoder();
std::unique_ptr<ValueEncoder> make_byte_stream_split_encoder(std::size_t width);
std::unique_ptr<ValueEncoder> make_alp_encoder(std::size_t width);

/// Appends any values but booleans in the PLAIN encoding.
void write_plain(const PhysicalValues& values, MutableBuffer& out);

}  // namespace lamella::internal::encoding
