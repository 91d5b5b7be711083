#include "scan/lookup/lookup_cache.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "base/fail.h"
#include "base/interruption.h"

namespace lamella::internal::scan {
namespace {

/// A lookup decodes little of what it fetches, so each thread keeps up with this many times the
/// bytes in flight of a scan's.
constexpr unsigned kLookupPace = 4;
constexpr std::uint64_t kSpecBytesPerLeaf = 1024;

/// Returns the memory that an opened file takes beyond what its table holds.
std::uint64_t bytes_beyond(const TableFile& listed, const TableFile& opened) {
  std::uint64_t bytes = sizeof(LookupCache::CachedFile);
  if (!listed.file) bytes += footer_memory(*opened.file) + opened.file->tail().size();
  if (opened.live != listed.live) bytes += opened.live->positions().row_count() / 8;
  return bytes;
}

}  // namespace

LookupCache::CachedChunk::CachedChunk(std::shared_ptr<CachedFile> owner, std::size_t row_group,
                                      const LeafReading& leaf, LruCache& cache)
    : file(std::move(owner)),
      number((row_group * file->entry.file->leaves().size()) + leaf.index),
      located(row_group, leaf, file->environment),
      pages(cache, *file->entry.file, located.metadata.codec) {}

LookupCache::CachedSpec::CachedSpec(std::shared_ptr<const ScanSpec> owner, const CachedFile& file)
    : scan(std::move(owner)), spec(*scan, file.index, file.entry) {}

LookupCache::CachedFile::CachedFile(std::size_t index, TableFile opened, LookupCache& cache)
    : index(index),
      entry(std::move(opened)),
      prefetcher(make_prefetcher(*entry.file, cache.requests_, cache.options_)),
      bytes(prefetcher ? io::RangeReader(*prefetcher) : io::RangeReader(entry.file->source())),
      environment{bytes, cache.page_memory_, cache.context_, cache.options_, *entry.file, true},
      chunks(cache.values_, LruCache::Rank::High),
      specs(cache.values_, LruCache::Rank::High) {}

LookupCache::LookupCache(ReadOptions options)
    : options_(std::move(options)),
      context_(options_),
      page_memory_(context_.page_bytes()),
      requests_(options_.concurrent_requests, context_.threads() * kLookupPace),
      values_(std::min(options_.page_cache_bytes, options_.memory_limit.value_or(UINT64_MAX) / 4)),
      files_(values_, LruCache::Rank::High) {}

std::vector<std::shared_ptr<LookupCache::CachedFile>> LookupCache::files(
    const TableView& table, std::span<const std::size_t> positions, std::uint64_t most_bytes) {
  std::vector<std::shared_ptr<CachedFile>> found;
  found.reserve(positions.size());
  std::vector<std::size_t> missing;
  for (const std::size_t position : positions) {
    if (!found.emplace_back(files_.find(position))) missing.push_back(position);
  }
  if (missing.empty()) return found;

  FileOpener opener(*table.files, std::move(missing), context_, options_,
                    kept_tail_bytes(context_));
  std::uint64_t total = 0;
  for (std::shared_ptr<CachedFile>& file : found) {
    if (file) continue;
    check_interruption();
    FileOpener::Result result = opener.next();
    result.require_sound();
    const TableFile& listed = (*table.files)[result.index];
    result.entry.number_from(listed.first_row);
    const std::uint64_t bytes = bytes_beyond(listed, result.entry);
    total += bytes;
    if (total > most_bytes) fail<ArrayTooLarge>("the footers take over {} bytes", most_bytes);
    file = std::make_shared<CachedFile>(result.index, std::move(result.entry), *this);
    files_.put(result.index, file, bytes);
  }
  return found;
}

std::shared_ptr<const LookupCache::CachedSpec> LookupCache::spec(
    const CachedFile& file, const std::shared_ptr<const ScanSpec>& scan) {
  // The value keeps the scan's spec alive, so no other can get its address.
  const auto number = reinterpret_cast<std::uintptr_t>(scan.get());
  if (auto known = file.specs.find(number)) return known;
  auto made = std::make_shared<const CachedSpec>(scan, file);
  file.specs.put(number, made, (made->spec.leaves.size() + 1) * kSpecBytesPerLeaf);
  return made;
}

std::shared_ptr<LookupCache::CachedChunk> LookupCache::chunk(
    const std::shared_ptr<CachedFile>& file, std::size_t row_group, const LeafReading& leaf) {
  const file::ParquetFile& parquet = *file->entry.file;
  if (auto known = file->chunks.find((row_group * parquet.leaves().size()) + leaf.index)) {
    return known;
  }
  return parquet.at_chunk(row_group, leaf.index, [&] {
    return std::make_shared<CachedChunk>(file, row_group, leaf, values_);
  });
}

void LookupCache::keep(const std::shared_ptr<CachedChunk>& chunk) {
  const std::uint64_t bytes = sizeof(CachedChunk) + chunk->located.directory.shrink();
  if (chunk->weighed_bytes.exchange(bytes) == bytes) return;
  chunk->file->chunks.put(chunk->number, chunk, bytes);
}

}  // namespace lamella::internal::scan
