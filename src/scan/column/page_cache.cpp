#include "scan/column/page_cache.h"

#include <functional>
#include <utility>

namespace lamella::internal::scan {
namespace {

/// Up to this size, reading an uncompressed page again costs less than touching memory to keep it.
constexpr std::size_t kQuickPageBytes = std::size_t{64} << 10;

bool lies_within(const Buffer& part, const Buffer& whole) {
  return part.size() > 0 && std::less_equal()(whole.data(), part.data()) &&
         std::less()(part.data(), whole.data() + whole.size());
}

}  // namespace

PageCache::PageCache(LruCache& cache, const file::ParquetFile& file, codec::Codec codec)
    : pages_(cache, LruCache::Rank::Low),
      dictionary_(cache, LruCache::Rank::Middle),
      is_remote_(file.source().request_cost().has_value()),
      is_quick_to_open_(file.is_on_disk() && codec == codec::Codec::Uncompressed) {}

void PageCache::keep(const std::shared_ptr<const file::DataPage>& page,
                     const Buffer& stored) const {
  if (is_quick_to_open_ && stored.size() <= kQuickPageBytes) return;
  std::uint64_t bytes = page->held_bytes + (page->row_starts.size() * sizeof(std::uint64_t));
  // The levels of a V2 page are not compressed, and so keep the stored bytes alive.
  if (lies_within(page->definition_levels, stored) && !lies_within(page->values, stored)) {
    bytes += stored.size();
  }
  pages_.put(page->offset, page, bytes);
}

std::shared_ptr<const file::Dictionary> PageCache::find_dictionary(const LeafReading& leaf) const {
  const std::shared_ptr<const KeptDictionary> kept = dictionary_.find(0);
  return kept && kept->converter == leaf.converter ? kept->entries : nullptr;
}

void PageCache::keep(std::shared_ptr<const file::Dictionary> dictionary,
                     const LeafReading& leaf) const {
  // A Dictionary array gets a copy of the entries, which stays with them.
  const std::uint64_t copies = leaf.type->id == TypeId::Dictionary ? 2 : 1;
  const std::uint64_t bytes = copies * (dictionary->values.size() + dictionary->heap.size());
  dictionary_.put(
      0, std::make_shared<KeptDictionary>(KeptDictionary{leaf.converter, std::move(dictionary)}),
      bytes);
}

}  // namespace lamella::internal::scan
