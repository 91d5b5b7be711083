#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <span>

#include "base/fail.h"
#include "codec/codec.h"
#include "codec/snappy_decoder.h"
#include "codec/zstd_decoder.h"

namespace lamella::internal::codec {
namespace {

using Output = std::span<std::uint8_t>;

template <class State, class Result>
auto own(State* state, Result (*free)(State*)) {
  if (state == nullptr) throw std::bad_alloc();
  return std::unique_ptr<State, Result (*)(State*)>(state, free);
}

/// A page may hold several members. A few writers use zlib's framing under this codec's name.
bool from_gzip(Bytes in, Output out) {
  thread_local const auto state =
      own(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate =
      !in.empty() && in[0] == 0x1f ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
  while (!out.empty()) {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    if (inflate(state.get(), in.data(), in.size(), out.data(), out.size(), &consumed, &produced) !=
        LIBDEFLATE_SUCCESS) {
      return false;
    }
    in = in.subspan(consumed);
    out = out.subspan(produced);
  }
  return true;
}

bool from_brotli(Bytes in, Output out) {
  std::size_t produced = out.size();
  return BrotliDecoderDecompress(in.size(), in.data(), &produced, out.data()) ==
             BROTLI_DECODER_RESULT_SUCCESS &&
         produced == out.size();
}

ZSTD_DCtx* zstd_decoder() {
  thread_local const auto state = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return state.get();
}

bool from_zstd(Bytes in, Output out) {
  if (zstd::decode_front(in, out, out.size())) return true;
  return ZSTD_decompressDCtx(zstd_decoder(), out.data(), out.size(), in.data(), in.size()) ==
         out.size();
}

/// Goes through a window that the decoder keeps, so a stream that asks for a large one is refused.
bool from_zstd_front(Bytes in, Output front) {
  constexpr int kLargestWindowBits = 23;
  ZSTD_DCtx_reset(zstd_decoder(), ZSTD_reset_session_only);
  ZSTD_DCtx_setParameter(zstd_decoder(), ZSTD_d_windowLogMax, kLargestWindowBits);
  ZSTD_inBuffer from{in.data(), in.size(), 0};
  ZSTD_outBuffer to{front.data(), front.size(), 0};
  return ZSTD_isError(ZSTD_decompressStream(zstd_decoder(), &to, &from)) == 0 && to.pos == to.size;
}

/// Returns the bytes produced, or a negative number.
int from_lz4_block(Bytes in, Output out) {
  return LZ4_decompress_safe(as_text(in).data(), reinterpret_cast<char*>(out.data()),
                             static_cast<int>(in.size()), static_cast<int>(out.size()));
}

bool from_lz4_raw(Bytes in, Output out) {
  return from_lz4_block(in, out) == static_cast<int>(out.size());
}

/// Hadoop's framing, with big-endian sizes:
///     frame = uncompressed size, then (compressed size, LZ4 block) until that size is reached
bool from_lz4_hadoop(Bytes in, Output out) {
  const auto take_size = [&in](std::size_t& size) {
    if (in.size() < 4) return false;
    size = __builtin_bswap32(load<std::uint32_t>(in.data()));
    in = in.subspan(4);
    return true;
  };
  while (!out.empty()) {
    std::size_t size = 0;
    if (!take_size(size) || size > out.size()) return false;
    Output frame = out.first(size);
    out = out.subspan(size);
    while (!frame.empty()) {
      if (!take_size(size) || size > in.size()) return false;
      const int produced = from_lz4_block(in.first(size), frame);
      if (produced < 0) return false;
      in = in.subspan(size);
      frame = frame.subspan(produced);
    }
  }
  return in.empty();
}

auto new_lz4_frame_decoder() {
  LZ4F_dctx* created = nullptr;
  LZ4F_createDecompressionContext(&created, LZ4F_VERSION);
  return own(created, LZ4F_freeDecompressionContext);
}

bool from_lz4_frame(Bytes in, Output out) {
  const auto state = new_lz4_frame_decoder();
  std::size_t consumed = in.size();
  std::size_t produced = out.size();
  return LZ4F_decompress(state.get(), out.data(), &produced, in.data(), &consumed, nullptr) == 0 &&
         produced == out.size();
}

bool from_nothing(Bytes in, Output out) {
  if (in.size() != out.size()) return false;
  std::memcpy(out.data(), in.data(), in.size());
  return true;
}

/// Up to this many times the input is taken on trust.
constexpr std::size_t kUsualRatio = 64;

struct FrameProgress {
  std::size_t read = 0;
  std::size_t written = 0;
  bool ends_frame = false;
};

void require_intact(bool holds) {
  if (!holds) fail<CorruptData>("a compressed buffer is damaged");
}

template <class Advance>
Buffer unpack(Bytes in, std::size_t size, Advance advance) {
  MutableBuffer out;
  std::size_t done = 0;
  for (FrameProgress progress; done < size || !progress.ends_frame;) {
    out.resize(done);
    out.resize(std::min(size, std::max(2 * done, kUsualRatio * (in.size() + 1))));
    progress = advance(in, std::span(out.data() + done, out.size() - done));
    require_intact(progress.read + progress.written != 0);
    in = in.subspan(progress.read);
    done += progress.written;
  }
  return std::move(out).freeze();
}

Buffer unpack_lz4(Bytes in, std::size_t size) {
  const auto state = new_lz4_frame_decoder();
  return unpack(in, size, [&](Bytes from, Output to) {
    FrameProgress progress{from.size(), to.size()};
    const std::size_t left = LZ4F_decompress(state.get(), to.data(), &progress.written, from.data(),
                                             &progress.read, nullptr);
    require_intact(LZ4F_isError(left) == 0);
    progress.ends_frame = left == 0;
    return progress;
  });
}

Buffer unpack_zstd(Bytes in, std::size_t size) {
  const auto state = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return unpack(in, size, [&](Bytes from, Output to) {
    ZSTD_inBuffer source{from.data(), from.size(), 0};
    ZSTD_outBuffer target{to.data(), to.size(), 0};
    const std::size_t left = ZSTD_decompressStream(state.get(), &target, &source);
    require_intact(ZSTD_isError(left) == 0);
    return FrameProgress{source.pos, target.pos, left == 0};
  });
}

}  // namespace

void decompress(Codec codec, Bytes in, Output out) {
  // An all-null V2 page may have no stream at all, and no codec accepts that.
  if (out.empty()) return;
  const auto check = [&](bool succeeded, const char* name) {
    if (!succeeded) {
      fail<CorruptData>("{} bytes of {} data do not decompress to the {} bytes promised", in.size(),
                        name, out.size());
    }
  };
  switch (codec) {
    case Codec::Uncompressed: return check(from_nothing(in, out), "uncompressed");
    case Codec::Snappy: return check(decode_snappy(in, out), "Snappy");
    case Codec::Gzip: return check(from_gzip(in, out), "gzip");
    case Codec::Brotli: return check(from_brotli(in, out), "Brotli");
    case Codec::Zstd: return check(from_zstd(in, out), "Zstandard");
    case Codec::Lz4Raw: return check(from_lz4_raw(in, out), "LZ4");
    case Codec::Lz4:
      // Writers disagreed on this codec's framing, and nothing in the file says which was used.
      return check(from_lz4_hadoop(in, out) || from_lz4_raw(in, out) || from_lz4_frame(in, out),
                   "LZ4");
    case Codec::Lzo: fail<Unsupported>("the LZO compression codec is not supported");
  }
  fail<Unsupported>("unknown compression codec {}", static_cast<int>(codec));
}

std::size_t decompress_front(Codec codec, Bytes in, Output out, std::size_t wanted) {
  if (wanted < out.size() && can_stop_early(codec)) {
    const auto decode = codec == Codec::Snappy ? decode_snappy_front : zstd::decode_front;
    if (const std::optional<std::size_t> produced = decode(in, out, wanted)) return *produced;
  }
  // The library decodes whole blocks, and looks at the next as soon as one has been handed over.
  const std::size_t blocks = round_up(wanted + 1, ZSTD_BLOCKSIZE_MAX);
  if (codec == Codec::Zstd && blocks < out.size() && from_zstd_front(in, out.first(wanted))) {
    return wanted;
  }
  decompress(codec, in, out);
  return out.size();
}

std::uint32_t crc32(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

Buffer decompress_frames(FrameCodec codec, Bytes in, std::size_t size) {
  if (size == 0) return Buffer::copy_of({});
  return codec == FrameCodec::Lz4 ? unpack_lz4(in, size) : unpack_zstd(in, size);
}

}  // namespace lamella::internal::codec
