// Our Zstandard decoder against the library's. It may leave any frame to that, except one that the
// library has just made.
#include <zstd.h>

#include <string>

#include "codec/codec.h"
#include "codec/zstd_decoder.h"
#include "kernels/vector_kernels.h"
#include "targets/targets.h"

namespace lamella::fuzz {

void fuzz_zstd(Choices& choices, Bytes bytes) {
  constexpr std::size_t kLargestSize = 1 << 19;
  const bool is_fresh = choices.one_in(4) && !bytes.empty();
  MutableBuffer made;
  if (is_fresh)
    internal::codec::compress(internal::codec::Codec::Zstd, 1 + static_cast<int>(choices.below(16)),
                              bytes, {}, made);
  const Buffer stream = Buffer::copy_of(is_fresh ? made.bytes() : bytes);

  static std::string expected(kLargestSize, '\0');
  const std::size_t result =
      ZSTD_decompress(expected.data(), expected.size(), stream.data(), stream.size());
  const bool is_valid = ZSTD_isError(result) == 0;
  const std::size_t stated = ZSTD_getFrameContentSize(stream.data(), stream.size());
  const std::size_t size = is_valid ? result : stated <= kLargestSize ? stated : choices.bits(2);

  MutableBuffer out(size);
  const std::size_t wanted = choices.one_in(3) ? choices.below(size + 1) : size;
  const std::optional<std::size_t> produced =
      internal::codec::zstd::decode_front(stream.bytes(), {out.data(), size}, wanted);
  if (!produced) {
    return expect(!is_fresh || !is_valid || kernels::vector_kernels.run_sequences == nullptr,
                  "a frame of the library's is decoded");
  }
  expect(*produced >= wanted && *produced <= size, "as much is decoded as is wanted");
  if (is_valid) {
    expect(expected.starts_with(as_text(out.bytes().first(*produced))),
           "the bytes are the library's");
  } else {
    expect(wanted < size, "what the library refuses is not decoded whole");
  }
}

}  // namespace lamella::fuzz
