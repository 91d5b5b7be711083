// The decoders that `make_value_decoder` chooses among. Each lives in its encoding's file.
#pragma once

#include "encoding/value_decoder.h"

namespace lamella::internal::encoding {

using DecoderPointer = std::unique_ptr<ValueDecoder>;

DecoderPointer make_plain_decoder(const Buffer& bytes, format::PhysicalType type,
                                  std::size_t width);
DecoderPointer make_code_decoder(const Buffer& bytes);
DecoderPointer make_rle_boolean_decoder(const Buffer& bytes);
DecoderPointer make_delta_binary_packed_decoder(const Buffer& bytes, std::size_t width);
DecoderPointer make_delta_length_decoder(const Buffer& bytes);
DecoderPointer make_delta_byte_array_decoder(const Buffer& bytes, format::PhysicalType type,
                                             std::size_t width, std::size_t most_values);
DecoderPointer make_byte_stream_split_decoder(const Buffer& bytes, std::size_t width);
DecoderPointer make_alp_decoder(const Buffer& bytes, std::size_t width, std::size_t most_values);

}  // namespace lamella::internal::encoding
