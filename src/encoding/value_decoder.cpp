#include "encoding/value_decoder.h"

#include "base/fail.h"
#include "encoding/decoders.h"
#include "kernels/compact.h"

namespace lamella {

void ValueDecoder::read_masked(std::size_t count, const std::uint64_t* mask, std::uint8_t* spare,
                               std::uint8_t* out) {
  kernels::compact(view(count, spare), width_, mask, count, out);
}

std::unique_ptr<ValueDecoder> make_value_decoder(Encoding encoding, PhysicalType type,
                                                 std::size_t width, const Buffer& bytes,
                                                 std::size_t most_values) {
  const bool is_boolean = type == PhysicalType::Boolean;
  const bool is_byte_array = type == PhysicalType::ByteArray;
  switch (encoding) {
    case Encoding::Plain:
      if (is_boolean) return make_plain_boolean_decoder(bytes);
      return is_byte_array ? make_plain_byte_array_decoder(bytes)
                           : make_plain_decoder(bytes, width);
    case Encoding::PlainDictionary:
    case Encoding::RleDictionary: return make_code_decoder(bytes);
    case Encoding::Rle:
      if (is_boolean) return make_rle_boolean_decoder(bytes);
      break;
    case Encoding::DeltaBinaryPacked:
      if (type == PhysicalType::Int32 || type == PhysicalType::Int64) {
        return make_delta_binary_packed_decoder(bytes, width);
      }
      break;
    case Encoding::DeltaLengthByteArray:
      if (is_byte_array) return make_delta_length_decoder(bytes);
      break;
    case Encoding::DeltaByteArray:
      if (is_byte_array || type == PhysicalType::FixedLenByteArray) {
        return make_delta_byte_array_decoder(bytes, type, width, most_values);
      }
      break;
    case Encoding::ByteStreamSplit:
      if (!is_boolean && !is_byte_array) return make_byte_stream_split_decoder(bytes, width);
      break;
    case Encoding::BitPacked: break;
    case Encoding::Alp: fail<Unsupported>("the ALP encoding is not supported");
    default: fail<Unsupported>("unknown encoding {}", static_cast<int>(encoding));
  }
  fail<CorruptData>("encoding {} cannot hold physical type {}", static_cast<int>(encoding),
                    static_cast<int>(type));
}

}  // namespace lamella
