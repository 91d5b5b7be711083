#include "encoding/value_encoder.h"

#include <cassert>

namespace lamella {

bool can_encode(Encoding encoding, PhysicalType type) {
  using enum PhysicalType;
  switch (encoding) {
    case Encoding::Plain: return true;
    case Encoding::RleDictionary: return type != Boolean;
    case Encoding::Rle: return type == Boolean;
    case Encoding::DeltaBinaryPacked: return type == Int32 || type == Int64;
    case Encoding::DeltaLengthByteArray: return type == ByteArray;
    case Encoding::DeltaByteArray: return type == ByteArray || type == FixedLenByteArray;
    case Encoding::ByteStreamSplit: return type != Boolean && type != ByteArray;
    default: return false;
  }
}

std::unique_ptr<ValueEncoder> make_encoder(Encoding encoding, PhysicalType type,
                                           std::size_t width) {
  assert(can_encode(encoding, type) && encoding != Encoding::RleDictionary);
  switch (encoding) {
    case Encoding::Rle: return make_rle_boolean_encoder();
    case Encoding::DeltaBinaryPacked: return make_delta_binary_packed_encoder(width);
    case Encoding::DeltaLengthByteArray: return make_delta_length_byte_array_encoder();
    case Encoding::DeltaByteArray: return make_delta_byte_array_encoder();
    case Encoding::ByteStreamSplit: return make_byte_stream_split_encoder(width);
    default: return make_plain_encoder(type);
  }
}

}  // namespace lamella
