#include "scan/column/walk_cache.h"

#include <utility>

namespace lamella::internal::scan {
namespace {

std::uint64_t cached_bytes(const ChunkWalk& walk) {
  constexpr std::uint64_t kBytesPerChunk = 192;
  return kBytesPerChunk + (walk.pages.capacity() * sizeof(ChunkWalk::Page));
}

}  // namespace

std::shared_ptr<const ChunkWalk> WalkCache::find(const Key& chunk) const {
  return contents_.with_lock([&](const Contents& contents) {
    const auto found = contents.walks.find(chunk);
    return found == contents.walks.end() ? nullptr : found->second;
  });
}

void WalkCache::keep(const Key& chunk, ChunkWalk walk) const {
  contents_.with_lock([&](Contents& contents) {
    const auto earlier = contents.walks.find(chunk);
    const std::uint64_t bytes =
        contents.bytes + cached_bytes(walk) -
        (earlier == contents.walks.end() ? 0 : cached_bytes(*earlier->second));
    if (bytes > most_bytes_) return;
    contents.walks.insert_or_assign(chunk, std::make_shared<const ChunkWalk>(std::move(walk)));
    contents.bytes = bytes;
  });
}

}  // namespace lamella::internal::scan
