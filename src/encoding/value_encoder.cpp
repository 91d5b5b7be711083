#include "encoding/value_encoder.h"

#include <cassert>

namespace lamella::internal::encoding {

std::unique_ptr<ValueEncoder> make_encoder(format::Encoding encoding, format::PhysicalType type,
                                           std::size_t width) {
  assert(format::can_encode(encoding, type) && encoding != format::Encoding::RleDictionary);
  switch (encoding) {
    case format::Encoding::Rle: return make_rle_boolean_encoder();
    case format::Encoding::DeltaBinaryPacked: return make_delta_binary_packed_encoder(width);
    case format::Encoding::DeltaLengthByteArray: return make_delta_length_byte_array_encoder();
    case format::Encoding::DeltaByteArray: return make_delta_byte_array_encoder();
    case format::Encoding::ByteStreamSplit: return make_byte_stream_split_encoder(width);
    case format::Encoding::Alp: return make_alp_encoder(width);
    default: return make_plain_encoder(type);
  }
}

}  // namespace lamella::internal::encoding
