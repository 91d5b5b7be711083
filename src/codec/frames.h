// Compressed frames whose stated size is not to be trusted.
#pragma once

#include <cstddef>

#include "base/buffer.h"

namespace lamella {

enum class FrameCodec : bool { Lz4, Zstd };

/// Throws CorruptData unless the frames hold exactly `size` bytes. Memory grows as bytes come out,
/// so a false size costs none.
Buffer decompress_frames(FrameCodec codec, Bytes in, std::size_t size);

}  // namespace lamella
