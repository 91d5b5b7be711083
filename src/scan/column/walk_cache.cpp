#include "scan/column/walk_cache.h"

#include <utility>

#include "scan/column/page_cache.h"

namespace lamella::internal::scan {
namespace {

constexpr std::uint64_t kBytesPerChunk = 192;
constexpr std::uint64_t kLargeDictionaryBytes = std::uint64_t{64} << 10;

std::uint64_t cached_bytes(const ChunkWalk& walk) {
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

const PageCache* WalkCache::pages(const Key& chunk, const file::ParquetFile& file,
                                  const format::ColumnChunk& metadata) const {
  if (!metadata.all_dictionary_coded || metadata.dictionary_bytes < kLargeDictionaryBytes) {
    return nullptr;
  }
  return contents_.with_lock([&](Contents& contents) -> const PageCache* {
    if (const auto found = contents.pages.find(chunk); found != contents.pages.end()) {
      return found->second.get();
    }
    if (contents.bytes + kBytesPerChunk > most_bytes_) return nullptr;
    contents.bytes += kBytesPerChunk;
    if (!contents.opened) contents.opened.emplace(most_opened_bytes_);
    const auto made = std::make_shared<const PageCache>(*contents.opened, file, metadata.codec);
    contents.pages.emplace(chunk, made);
    return made.get();
  });
}

}  // namespace lamella::internal::scan
