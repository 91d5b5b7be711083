// Values in the RLE hybrid: dictionary codes after a byte that gives their width, and booleans
// after a 4-byte length.
#include "base/fail.h"
#include "encoding/decoders.h"
#include "encoding/rle_decoder.h"

namespace lamella {
namespace {

template <class T>
class RleValueDecoder final : public ValueDecoder {
 public:
  RleValueDecoder(Bytes bytes, unsigned bit_width)
      : ValueDecoder(sizeof(T)), runs_(bytes, bit_width) {}

  void skip(std::size_t count) override { runs_.skip(count); }
  void read(std::size_t count, std::uint8_t* out) override {
    runs_.read(count, reinterpret_cast<T*>(out));
  }

 private:
  RleDecoder runs_;
};

}  // namespace

DecoderPointer make_code_decoder(const Buffer& bytes) {
  if (bytes.size() == 0) fail<CorruptData>("the page has no dictionary indices");
  const unsigned bit_width = bytes.data()[0];
  if (bit_width > 32) fail<CorruptData>("dictionary indices cannot be {} bits wide", bit_width);
  return std::make_unique<RleValueDecoder<std::uint32_t>>(bytes.bytes().subspan(1), bit_width);
}

DecoderPointer make_rle_boolean_decoder(const Buffer& bytes) {
  const std::size_t length = load<std::uint32_t>(bytes.data());
  if (length + 4 > bytes.size()) fail<CorruptData>("the booleans are longer than their page");
  return std::make_unique<RleValueDecoder<std::uint8_t>>(bytes.bytes().subspan(4, length), 1);
}

}  // namespace lamella
