#include "scan/column/chunk_reader.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "file/page_limits.h"
#include "kernels/bitmap.h"

namespace lamella::internal::scan {
namespace {

/// This is about as much as can be decompressed while the usual largest dictionary is loaded.
constexpr std::size_t kBytesOpenedAhead = std::size_t{2} << 20;

/// Dropping a page or dictionary that will be needed again means decompressing it for every batch.
/// That is a last resort: one of any size stays while all others take under half the memory limit.
bool can_keep(std::uint64_t charged_bytes, const MemoryBudget& memory) {
  return (memory.used() - charged_bytes) / 2 <= memory.limit();
}

/// Returns a pointer to `value` that counts as `bytes` of the memory while it or a copy lasts. This
/// is for cached values too, since the cache may drop one that is still in use.
template <class T>
std::shared_ptr<const T> charged(std::shared_ptr<const T> value, MemoryBudget& memory,
                                 std::uint64_t bytes) {
  const T* const address = value.get();
  return {std::make_shared<std::pair<std::shared_ptr<const T>, MemoryBudget::Charge>>(
              std::move(value), MemoryBudget::Charge(memory, bytes)),
          address};
}

void check_promised_rows(const PageEntry& entry, const file::DataPage& page) {
  if ((entry.is_counted && page.rows != entry.rows) || (entry.starts_row && page.continues_row())) {
    fail<CorruptData>(
        "page {} does not hold the rows that {} promises; read without \"page_index\" pruning",
        entry.ordinal, entry.is_indexed ? "the offset index" : "its header");
  }
}

/// Returns whether a page, which may be null, was opened as this entry and far enough. Its rows and
/// number are in doubt only when a faulty index has been dropped since.
bool serves(const file::DataPage* page, const PageEntry& entry, std::size_t wanted_count) {
  return page != nullptr && page->rows.begin == entry.rows.begin &&
         page->ordinal == entry.ordinal &&
         page->readable_count >= std::min(wanted_count, page->entry_count);
}

/// The entry at which the page's row of this rank starts, or the end.
std::size_t start_of_row(const file::DataPage& page, std::size_t rank) {
  return kernels::find_set_bit_by_rank(page.row_starts.data(), page.entry_count, rank);
}

}  // namespace

ChunkReader::ChunkReader(std::size_t row_group, const LeafReading& leaf,
                         const ReadEnvironment& environment)
    : ChunkReader(row_group, leaf, environment,
                  std::make_shared<LocatedChunk>(row_group, leaf, environment), nullptr) {}

ChunkReader::ChunkReader(std::size_t row_group, const LeafReading& leaf,
                         const ReadEnvironment& environment, std::shared_ptr<LocatedChunk> chunk,
                         const PageCache* cache)
    : leaf_(leaf),
      environment_(environment),
      chunk_(std::move(chunk)),
      cache_(cache),
      metadata_(chunk_->metadata),
      row_count_(environment.file.footer().row_groups()[row_group].row_count),
      opener_(environment.file, row_group, leaf.index, metadata_.codec, leaf.converter,
              {environment.options.limits, environment.context.memory_limit(),
               environment.options.verify_checksums}),
      directory_(chunk_->directory) {
  const std::uint64_t entries = metadata_.entry_count;
  if (entries < row_count_ || (!leaf.is_repeated() && entries > row_count_)) {
    fail<CorruptData>("the column has {} values for {} rows", entries, row_count_);
  }
  opener_.check_entry_count(entries);
}

void ChunkReader::read(const RowMask& rows, RowRange live, WindowSink& sink, ReadTally& tally) {
  directory_.start_read(live.begin, tally.bytes_read);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(shared_pages_, [&](const auto& page) { return page->end_row <= live.begin; });
  }
  if (leaf_.is_repeated()) return read_repeated(rows, sink, tally);
  const Reach reach = rows.range().end >= live.end ? Reach::LastRow : Reach::SharedPage;
  read_flat(rows, sink.needs_values() ? reach : Reach::Levels, sink, tally);
}

/// A large dictionary takes as long to load as several pages do. Rather than wait while another
/// reader does that, this one opens its next pages.
void ChunkReader::read_flat(const RowMask& rows, Reach reach, WindowSink& sink, ReadTally& tally) {
  const RowRange range = rows.range();
  std::vector<std::pair<PagePointer, EntryMask>> opened;
  std::size_t opened_bytes = 0;
  const auto decode_opened = [&] {
    for (auto& [page, wanted] : opened) read_entries(std::exchange(page, {}), wanted, sink, tally);
    opened.clear();
    opened_bytes = 0;
  };
  for (std::uint64_t row = range.begin; (row = rows.next_selected(row)) < range.end;) {
    PagePointer page;
    try {
      page = page_with_row(row, rows, reach, tally);
    } catch (const Error&) {
      decode_opened();  // an earlier page's fault comes first
      throw;
    }
    const std::uint64_t end = std::min(page->rows.end, range.end);
    const EntryMask wanted{rows.bits(), row - range.begin, row - page->rows.begin, end - row};
    opened_bytes += page->held_bytes;
    opened.emplace_back(std::move(page), wanted);
    row = end;
    const bool has_room = opened_bytes < kBytesOpenedAhead && !environment_.memory.is_exceeded();
    if (!has_room || !awaits_dictionary(*opened.front().first)) decode_opened();
  }
  decode_opened();
}

bool ChunkReader::awaits_dictionary(const file::DataPage& page) {
  return format::is_dictionary_encoding(page.encoding) &&
         !std::unique_lock(dictionary_mutex_, std::try_to_lock).owns_lock();
}

/// Widens the choice of rows to a choice of entries, page by page, and reads those as flat ones.
void ChunkReader::read_repeated(const RowMask& rows, WindowSink& sink, ReadTally& tally) {
  const RowRange range = rows.range();
  std::vector<std::uint64_t> starts;
  std::vector<std::uint64_t> entries;
  file::ListGauge gauge(leaf_.converter.width(), environment_.options.limits);
  PagePointer page;  // set if a selected row goes on in it
  for (std::uint64_t row = range.begin; page || (row = rows.next_selected(row)) < range.end;) {
    const bool is_open = page != nullptr;
    if (!is_open) page = page_with_row(row, rows, Reach::WholePage, tally);
    const RowRange here{row, std::min(page->rows.end, range.end)};
    const RowMask chosen = rows.over(here);
    const std::size_t first = is_open ? 0 : start_of_row(*page, here.begin - page->rows.begin);
    const std::size_t count = start_of_row(*page, here.end - page->rows.begin) - first;

    starts.resize(kernels::words_for(count));
    kernels::append_bits(starts.data(), 0, page->row_starts.data(), first, count);
    file::at_page(page->ordinal, [&] { gauge.add(starts.data(), count); });
    entries.resize(starts.size());
    kernels::expand_groups(chosen.bits(), starts.data(), count, is_open, entries.data());
    read_entries(page, {entries.data(), 0, first, count}, sink, tally);

    const bool reached_end =
        first + count == page->entry_count && kernels::get_bit(entries.data(), count - 1);
    row = here.end;
    page = reached_end ? continuation(*page, range, tally) : nullptr;
  }
}

void ChunkReader::read_entries(const PagePointer& page, const EntryMask& wanted, WindowSink& sink,
                               ReadTally& tally) {
  check_interruption();
  std::unique_ptr<PageCursor> cursor;
  if (wanted.first_entry > 0) {
    const std::scoped_lock lock(mutex_);
    SharedPage* shared = find_shared(page->offset);
    if (shared != nullptr && shared->parked && &shared->parked->page() == page.get() &&
        shared->parked->position() <= wanted.first_entry) {
      cursor = std::move(shared->parked);
    }
  }
  if (!cursor) {
    const bool has_codes = format::is_dictionary_encoding(page->encoding) && sink.needs_values();
    cursor = std::make_unique<PageCursor>(page, has_codes ? dictionary(tally) : nullptr, leaf_,
                                          environment_.options.selection);
  }
  file::at_page(page->ordinal, [&] { cursor->read(wanted, sink, tally); });
  if (wanted.first_entry + wanted.count < page->entry_count) {
    const std::scoped_lock lock(mutex_);
    if (SharedPage* shared = find_shared(page->offset)) std::swap(shared->parked, cursor);
  }
}

std::size_t ChunkReader::entries_wanted(const PageEntry& page, const RowMask& rows, Reach reach) {
  const RowRange range = rows.range();
  if (reach == Reach::Levels) return 0;
  if (reach == Reach::WholePage || (reach == Reach::SharedPage && page.rows.end > range.end)) {
    return SIZE_MAX;
  }
  const std::size_t bit_count = std::min(page.rows.end, range.end) - range.begin;
  return range.begin + kernels::end_of_set_bits(rows.bits(), bit_count) - page.rows.begin;
}

ChunkReader::PagePointer ChunkReader::page_with_row(std::uint64_t row, const RowMask& rows,
                                                    Reach reach, ReadTally& tally) {
  for (;;) {
    const PageEntry entry = directory_.find(row, tally.bytes_read);
    if (!entry.is_counted && count_in_passing(entry, row, tally)) continue;
    try {
      PagePointer page = load(entry, entries_wanted(entry, rows, reach), rows.range(), tally);
      check_promised_rows(entry, *page);
      // A list's last row will be taken to end with the page, and then there is no going back.
      if (entry.is_indexed && leaf_.is_repeated() && !directory_.rely_on_index()) continue;
      if (row < page->rows.end) return page;
    } catch (const CorruptData&) {
      // The fault may be the index's alone. If it is the page's, the headers lead back to it.
      if (!entry.is_indexed || !directory_.drop_index()) throw;
    }
  }
}

bool ChunkReader::count_in_passing(const PageEntry& entry, std::uint64_t row, ReadTally& tally) {
  // An encrypted page can be believed only as a whole.
  if (metadata_.crypto) return false;
  // Loading the first page shows whether the chunk starts with a row.
  if (entry.ordinal == 0 || entry.lead.size() == 0) return false;
  const format::PageHeader header = format::parse_page_header(entry.lead.bytes());
  const std::uint64_t likely_rows = header.entry_count / (metadata_.entry_count / row_count_);
  if (row - entry.rows.begin <= likely_rows) return false;
  // Damaged levels would shift all later rows. A full scan compares the checksum when it comes to
  // the page, but any other scan may never do so.
  if (header.crc && environment_.options.verify_checksums && environment_.is_selective)
    return false;
  const std::optional<std::size_t> bytes = opener_.bytes_to_count_rows(header);
  if (!bytes) return false;

  check_interruption();
  const ByteRange front{entry.bytes.offset, std::max(*bytes, entry.lead.size())};
  const std::optional<std::size_t> rows = opener_.count_rows(
      header, environment_.bytes.borrow(front, tally.bytes_read, entry.lead.bytes()));
  if (!rows || *rows > row_count_ - entry.rows.begin) return false;
  directory_.record_rows(entry.ordinal, {entry.rows.begin, entry.rows.begin + *rows});
  opener_.check_entry_count(directory_.known_entry_count());
  return true;
}

ChunkReader::PagePointer ChunkReader::continuation(const file::DataPage& page, RowRange own_rows,
                                                   ReadTally& tally) {
  const auto entry = directory_.continuation(page.ordinal, tally.bytes_read);
  if (!entry) return nullptr;
  // Keep it in any case: if the row does not go on, the page is about to be asked for again.
  PagePointer next = load(*entry, SIZE_MAX, {own_rows.begin, own_rows.begin}, tally);
  return next->continues_row() ? next : nullptr;
}

ChunkReader::PagePointer ChunkReader::load(const PageEntry& entry, std::size_t wanted_count,
                                           RowRange own_rows, ReadTally& tally) {
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find(shared_pages_, entry.bytes.offset, &SharedPage::offset);
  if (found == shared_pages_.end()) {
    if (shared_pages_.size() >= std::size_t{4} * environment_.context.threads()) {
      shared_pages_.erase(shared_pages_.begin());
    }
    found = shared_pages_.insert(shared_pages_.end(), std::make_shared<SharedPage>());
    (*found)->offset = entry.bytes.offset;
  }
  const std::shared_ptr<SharedPage> shared = *found;
  lock.unlock();

  try {
    std::unique_lock page_lock(shared->mutex);
    if (!serves(shared->page.get(), entry, wanted_count)) {
      const PagePointer opened = open(entry, wanted_count, shared->page, tally);
      shared->page = charged(opened, environment_.memory, opened->held_bytes);
    }
    PagePointer page = shared->page;
    page_lock.unlock();
    if (entry.ordinal == 0 && page->continues_row()) {
      fail<CorruptData>("the column chunk starts in the middle of a row");
    }

    if (!entry.is_counted) directory_.record_rows(entry.ordinal, page->rows);
    opener_.check_entry_count(directory_.known_entry_count());
    lock.lock();
    shared->end_row = page->rows.end;
    const bool is_own = page->rows.begin >= own_rows.begin && page->rows.end <= own_rows.end;
    if (is_own || !can_keep(page->held_bytes, environment_.memory))
      std::erase(shared_pages_, shared);
    return page;
  } catch (Error& error) {
    error.set_page(entry.ordinal);
    throw;
  }
}

ChunkReader::PagePointer ChunkReader::open(const PageEntry& entry, std::size_t wanted_count,
                                           PagePointer earlier, ReadTally& tally) {
  if (cache_ != nullptr) {
    if (PagePointer cached = cache_->find(entry)) earlier = std::move(cached);
    if (serves(earlier.get(), entry, wanted_count)) return earlier;
    // A page that is wanted twice is likely to be wanted again.
    if (earlier || cache_->wants_whole_pages()) wanted_count = SIZE_MAX;
  }
  const Buffer stored = fetch(entry, tally);
  const auto page = std::make_shared<file::DataPage>(
      opener_.open_data(stored, entry.ordinal, entry.rows.begin, wanted_count));
  page->offset = entry.bytes.offset;
  tally.pages.push_back(page->rows);
  if (cache_ != nullptr) cache_->keep(page, stored);
  return page;
}

Buffer ChunkReader::fetch(const PageEntry& entry, ReadTally& tally) {
  opener_.check_stored_bytes(entry.bytes.length);
  // What is not compressed stays where it is, and string views or the cache may keep it alive.
  if (metadata_.codec == codec::Codec::Uncompressed || cache_ != nullptr) {
    return environment_.bytes.fetch(entry.bytes, tally.bytes_read, entry.lead.bytes());
  }
  if (entry.lead.size() == entry.bytes.length) return entry.lead;
  return environment_.bytes.borrow(entry.bytes, tally.bytes_read, entry.lead.bytes());
}

ChunkReader::SharedPage* ChunkReader::find_shared(std::uint64_t offset) {
  const auto found = std::ranges::find(shared_pages_, offset, &SharedPage::offset);
  return found == shared_pages_.end() ? nullptr : found->get();
}

std::shared_ptr<const file::Dictionary> ChunkReader::dictionary(ReadTally& tally) {
  const std::scoped_lock dictionary_lock(dictionary_mutex_);
  if (auto shared = dictionary_.lock()) return shared;
  auto dictionary = cache_ == nullptr ? nullptr : cache_->find_dictionary(leaf_);
  if (!dictionary) {
    const std::optional<PageEntry> entry = directory_.dictionary_page(tally.bytes_read);
    try {
      dictionary = entry ? opener_.open_dictionary(fetch(*entry, tally), leaf_.returns_text())
                         : std::make_shared<file::Dictionary>();
    } catch (const CorruptData& error) {
      // Only data pages have numbers.
      fail<CorruptData>("in the dictionary page, {}", error.reason());
    } catch (const LimitExceeded& error) {
      fail<LimitExceeded>("in the dictionary page, {}", error.reason());
    }
    if (cache_ != nullptr) cache_->keep(dictionary, leaf_);
  }
  const std::uint64_t bytes = dictionary->values.size() + dictionary->heap.size();
  dictionary_ = dictionary = charged(std::move(dictionary), environment_.memory, bytes);
  if (can_keep(bytes, environment_.memory)) kept_dictionary_ = dictionary;
  return dictionary;
}

}  // namespace lamella::internal::scan
