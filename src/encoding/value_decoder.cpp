#include "encoding/value_decoder.h"

#include "base/fail.h"
#include "encoding/decoders.h"
#include "kernels/compact.h"

namespace lamella::internal::encoding {

void ValueDecoder::read_masked(std::size_t count, const std::uint64_t* mask, std::uint8_t* spare,
                               std::uint8_t* out) {
  kernels::compact(view(count, spare), width_, mask, count, out);
}

std::unique_ptr<ValueDecoder> make_value_decoder(format::Encoding encoding,
                                                 format::PhysicalType type, std::size_t width,
                                                 const Buffer& bytes, std::size_t most_values) {
  if (format::is_dictionary_encoding(encoding)) return make_code_decoder(bytes);
  const int number = static_cast<int>(encoding);
  if (encoding != format::Encoding::Plain &&
      (encoding < format::Encoding::Rle || encoding > format::Encoding::Alp)) {
    fail<Unsupported>("unknown encoding {}", number);
  }
  if (!format::can_encode(encoding, type)) {
    fail<CorruptData>("encoding {} cannot hold physical type {}", number, static_cast<int>(type));
  }
  switch (encoding) {
    case format::Encoding::Rle: return make_rle_boolean_decoder(bytes);
    case format::Encoding::DeltaBinaryPacked: return make_delta_binary_packed_decoder(bytes, width);
    case format::Encoding::DeltaLengthByteArray: return make_delta_length_decoder(bytes);
    case format::Encoding::DeltaByteArray:
      return make_delta_byte_array_decoder(bytes, type, width, most_values);
    case format::Encoding::ByteStreamSplit: return make_byte_stream_split_decoder(bytes, width);
    case format::Encoding::Alp: return make_alp_decoder(bytes, width, most_values);
    default: return make_plain_decoder(bytes, type, width);
  }
}

}  // namespace lamella::internal::encoding
