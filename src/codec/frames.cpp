#include "codec/frames.h"

#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <span>

#include "base/fail.h"

namespace lamella {
namespace {

/// Up to this many times the input is taken on trust.
constexpr std::size_t kUsualRatio = 64;

struct Step {
  std::size_t read = 0;
  std::size_t written = 0;
  bool ends_frame = false;
};

void require(bool holds) {
  if (!holds) fail<CorruptData>("a compressed buffer is damaged");
}

template <class Advance>
Buffer unpack(Bytes in, std::size_t size, Advance advance) {
  MutableBuffer out;
  std::size_t done = 0;
  for (Step step; done < size || !step.ends_frame;) {
    out.resize(done);
    out.resize(std::min(size, std::max(2 * done, kUsualRatio * (in.size() + 1))));
    step = advance(in, std::span(out.data() + done, out.size() - done));
    require(step.read + step.written != 0);
    in = in.subspan(step.read);
    done += step.written;
  }
  return std::move(out).freeze();
}

Buffer unpack_lz4(Bytes in, std::size_t size) {
  LZ4F_dctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0)
    throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(
      made, LZ4F_freeDecompressionContext);
  return unpack(in, size, [&](Bytes from, std::span<std::uint8_t> to) {
    Step step{from.size(), to.size()};
    const std::size_t left =
        LZ4F_decompress(made, to.data(), &step.written, from.data(), &step.read, nullptr);
    require(LZ4F_isError(left) == 0);
    step.ends_frame = left == 0;
    return step;
  });
}

Buffer unpack_zstd(Bytes in, std::size_t size) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return unpack(in, size, [&](Bytes from, std::span<std::uint8_t> to) {
    ZSTD_inBuffer source{from.data(), from.size(), 0};
    ZSTD_outBuffer target{to.data(), to.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context.get(), &target, &source);
    require(ZSTD_isError(left) == 0);
    return Step{source.pos, target.pos, left == 0};
  });
}

}  // namespace

Buffer decompress_frames(FrameCodec codec, Bytes in, std::size_t size) {
  if (size == 0) return Buffer::copy_of({});
  return codec == FrameCodec::Lz4 ? unpack_lz4(in, size) : unpack_zstd(in, size);
}

}  // namespace lamella
