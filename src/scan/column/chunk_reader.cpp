#include "scan/column/chunk_reader.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "kernels/bitmap.h"
#include "scan/column/page_limits.h"

namespace lamella {
namespace {

using Program = WriterVersion::Program;

ByteRange extent_of(const ColumnChunk& chunk, const ReadEnvironment& environment) {
  ByteRange extent = chunk.pages;
  const std::uint64_t file_size = environment.bytes.file_size();
  if (!environment.bytes.contains(extent)) {
    fail<CorruptData>("a column chunk of {} bytes at offset {} lies outside the file of {} bytes",
                      extent.length, extent.offset, file_size);
  }
  // These left the dictionary page's header out of the chunk's size.
  if (environment.writer.is_before(Program::ParquetMr, {1, 2, 9})) {
    extent.length += std::min<std::uint64_t>(100, file_size - extent.end());
  }
  return extent;
}

/// Dropping a page or dictionary that will be needed again means decompressing it for every batch.
/// That is a last resort: one of any size stays while all others take under half the memory limit.
bool can_keep(const MemoryBudget::Charge& charge, const MemoryBudget& memory) {
  return (memory.used() - charge.bytes()) / 2 <= memory.limit();
}

void check_promised_rows(const PageEntry& entry, bool is_indexed, const DataPage& page) {
  const bool must_start_row = is_indexed || entry.starts_row;
  if ((entry.is_counted && page.rows != entry.rows) || (must_start_row && page.continues_row())) {
    fail<CorruptData>(
        "page {} does not hold the rows that {} promises; read without \"page_index\" pruning",
        entry.ordinal, is_indexed ? "the offset index" : "its header");
  }
}

/// Whether rows of a repeated column may be found on the writer's word, without reading the pages
/// before them. A row that went on in a skipped page would be cut short, and nothing would show it.
bool may_jump_in_lists(const ReadEnvironment& environment) {
  return environment.is_selective && environment.writer.starts_indexed_pages_with_rows() &&
         std::ranges::count(environment.options.pruning, Pruning::PageIndex) > 0;
}

/// Of a flat page with a selected row: its entries up to the last such row, or a few more. All, if
/// it goes on among another reader's rows.
std::size_t entries_wanted(const PageEntry& page, const RowMask& rows, bool is_last) {
  const RowRange range = rows.range();
  if (page.rows.end > range.end && !is_last) return SIZE_MAX;
  const std::size_t bit_count = std::min(page.rows.end, range.end) - range.begin;
  return range.begin + kernels::end_of_set_bits(rows.bits(), bit_count) - page.rows.begin;
}

/// The entry at which the page's row of this rank starts, or the end.
std::size_t start_of_row(const DataPage& page, std::size_t rank) {
  return kernels::find_set_bit_by_rank(page.row_starts.data(), page.entry_count, rank);
}

}  // namespace

ChunkReader::ChunkReader(const ColumnChunk& metadata, std::uint64_t row_count,
                         const LeafReading& leaf, const ReadEnvironment& environment)
    : metadata_(metadata),
      extent_(extent_of(metadata, environment)),
      row_count_(row_count),
      leaf_(leaf),
      environment_(environment),
      directory_(environment.bytes, extent_, row_count, leaf.is_repeated(),
                 may_jump_in_lists(environment) && environment.writer.counts_v2_rows()) {
  if (metadata.entry_count < row_count ||
      (!leaf.is_repeated() && metadata.entry_count > row_count)) {
    fail<CorruptData>("the column has {} values for {} rows", metadata.entry_count, row_count);
  }
  check_entry_count(metadata.entry_count, environment);
}

void ChunkReader::read(const RowMask& rows, RowRange live, WindowSink& sink, ReadTally& tally) {
  {
    const std::scoped_lock lock(mutex_);
    if (environment_.is_selective) load_index(tally);
    std::erase_if(shared_pages_, [&](const auto& page) { return page->end_row <= live.begin; });
    directory_.drop_leads(live.begin);
  }
  leaf_.is_repeated() ? read_repeated(rows, sink, tally)
                      : read_flat(rows, rows.range().end >= live.end, sink, tally);
}

void ChunkReader::read_flat(const RowMask& rows, bool is_last, WindowSink& sink, ReadTally& tally) {
  const RowRange range = rows.range();
  for (std::uint64_t row = range.begin; (row = rows.next_selected(row)) < range.end;) {
    const PagePointer page = page_with_row(row, rows, is_last, tally);
    const std::uint64_t end = std::min(page->rows.end, range.end);
    read_entries(page, {rows.bits(), row - range.begin, row - page->rows.begin, end - row}, sink,
                 tally);
    row = end;
  }
}

/// Widens the choice of rows to a choice of entries, page by page, and reads those as flat ones.
void ChunkReader::read_repeated(const RowMask& rows, WindowSink& sink, ReadTally& tally) {
  const RowRange range = rows.range();
  std::vector<std::uint64_t> starts;
  std::vector<std::uint64_t> entries;
  ListGauge gauge(leaf_, environment_.options.limits);
  PagePointer page;  // set if a selected row goes on in it
  for (std::uint64_t row = range.begin; page || (row = rows.next_selected(row)) < range.end;) {
    const bool is_open = page != nullptr;
    if (!is_open) page = page_with_row(row, rows, false, tally);
    const RowRange here{row, std::min(page->rows.end, range.end)};
    const RowMask chosen = rows.over(here);
    const std::size_t first = is_open ? 0 : start_of_row(*page, here.begin - page->rows.begin);
    const std::size_t count = start_of_row(*page, here.end - page->rows.begin) - first;

    starts.resize(kernels::words_for(count));
    kernels::append_bits(starts.data(), 0, page->row_starts.data(), first, count);
    try {
      gauge.add(starts.data(), count);
    } catch (Error& error) {
      error.set_page(page->ordinal);
      throw;
    }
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
    cursor = std::make_unique<PageCursor>(
        page, is_dictionary_encoding(page->encoding) ? dictionary(tally) : nullptr, leaf_,
        environment_.options.selection);
  }
  try {
    cursor->read(wanted, sink, tally);
  } catch (Error& error) {
    error.set_page(page->ordinal);
    throw;
  }
  if (wanted.first_entry + wanted.count < page->entry_count) {
    const std::scoped_lock lock(mutex_);
    if (SharedPage* shared = find_shared(page->offset)) std::swap(shared->parked, cursor);
  }
}

ChunkReader::PagePointer ChunkReader::page_with_row(std::uint64_t row, const RowMask& rows,
                                                    bool is_last, ReadTally& tally) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const PageEntry entry = directory_.find(row, tally.bytes_read);
    const bool is_indexed = directory_.is_indexed();
    lock.unlock();
    try {
      PagePointer page =
          load(entry, leaf_.is_repeated() ? SIZE_MAX : entries_wanted(entry, rows, is_last),
               rows.range(), tally);
      check_promised_rows(entry, is_indexed, *page);
      if (is_indexed && leaf_.is_repeated()) {
        // Its last row will be taken to end with it, and from then on there is no going back.
        const std::scoped_lock relock(mutex_);
        if (!directory_.is_indexed()) continue;
        relies_on_index_ = true;
      }
      if (row < page->rows.end) return page;
    } catch (const CorruptData&) {
      // The fault may be the index's alone. If it is the page's, the headers lead back to it.
      lock.lock();
      if (!is_indexed || relies_on_index_) throw;
      if (directory_.is_indexed()) directory_.drop_index();
    }
  }
}

ChunkReader::PagePointer ChunkReader::continuation(const DataPage& page, RowRange own_rows,
                                                   ReadTally& tally) {
  std::unique_lock lock(mutex_);
  // Indexed pages start with a row, so a skipped one need not be touched to find that out.
  if (directory_.is_indexed()) return nullptr;
  const auto entry = directory_.after(page.ordinal, metadata_.entry_count, tally.bytes_read);
  lock.unlock();
  if (!entry || entry->starts_row) return nullptr;
  // Keep it in any case: if the row does not go on, the page is about to be asked for again.
  PagePointer next = load(*entry, SIZE_MAX, {own_rows.begin, own_rows.begin}, tally);
  return next->continues_row() ? next : nullptr;
}

ChunkReader::PagePointer ChunkReader::load(const PageEntry& entry, std::size_t wanted_count,
                                           RowRange own_rows, ReadTally& tally) {
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find(shared_pages_, entry.bytes.offset, &SharedPage::offset);
  if (found == shared_pages_.end()) {
    if (shared_pages_.size() >= std::size_t{4} * environment_.threads) {
      shared_pages_.erase(shared_pages_.begin());
    }
    found = shared_pages_.insert(shared_pages_.end(), std::make_shared<SharedPage>());
    (*found)->offset = entry.bytes.offset;
  }
  const std::shared_ptr<SharedPage> shared = *found;
  lock.unlock();

  try {
    std::unique_lock page_lock(shared->mutex);
    // A page's rows and number are in doubt only when a faulty index has just been dropped.
    if (!shared->page || shared->page->rows.begin != entry.rows.begin ||
        shared->page->ordinal != entry.ordinal ||
        shared->page->readable_count < std::min(wanted_count, shared->page->entry_count)) {
      DataPage opened = open_data_page(fetch(entry, tally), entry.rows.begin, wanted_count,
                                       metadata_.codec, leaf_, environment_);
      opened.ordinal = entry.ordinal;
      opened.offset = entry.bytes.offset;
      tally.pages.push_back(opened.rows);
      shared->page = std::make_shared<const DataPage>(std::move(opened));
    }
    PagePointer page = shared->page;
    page_lock.unlock();
    if (entry.ordinal == 0 && page->continues_row()) {
      fail<CorruptData>("the column chunk starts in the middle of a row");
    }

    lock.lock();
    if (!entry.is_counted) directory_.record_rows(entry.ordinal, page->rows);
    check_entry_count(directory_.known_entry_count(), environment_);
    shared->end_row = page->rows.end;
    const bool is_own = page->rows.begin >= own_rows.begin && page->rows.end <= own_rows.end;
    if (is_own || !can_keep(page->charge, environment_.memory)) std::erase(shared_pages_, shared);
    return page;
  } catch (Error& error) {
    error.set_page(entry.ordinal);
    throw;
  }
}

Buffer ChunkReader::fetch(const PageEntry& entry, ReadTally& tally) {
  check_page_bytes(entry.bytes.length, environment_);
  check_page_fits(entry.bytes.length, environment_);
  // What is not compressed stays where it is, and string views may keep it alive.
  const auto get =
      metadata_.codec == Codec::Uncompressed ? &RangeReader::fetch : &RangeReader::borrow;
  return (environment_.bytes.*get)(entry.bytes, tally.bytes_read, entry.lead.bytes());
}

ChunkReader::SharedPage* ChunkReader::find_shared(std::uint64_t offset) {
  const auto found = std::ranges::find(shared_pages_, offset, &SharedPage::offset);
  return found == shared_pages_.end() ? nullptr : found->get();
}

std::shared_ptr<const Dictionary> ChunkReader::dictionary(ReadTally& tally) {
  const std::scoped_lock dictionary_lock(dictionary_mutex_);
  std::shared_ptr<const Dictionary> dictionary = dictionary_.lock();
  if (dictionary) return dictionary;

  std::unique_lock lock(mutex_);
  std::optional<PageEntry> entry = directory_.dictionary_page(tally.bytes_read);
  lock.unlock();
  try {
    dictionary =
        entry ? open_dictionary_page(fetch(*entry, tally), metadata_.codec, leaf_, environment_)
              : std::make_shared<const Dictionary>();
  } catch (const CorruptData& error) {
    // Only data pages have numbers.
    fail<CorruptData>("in the dictionary page, {}", error.reason());
  } catch (const LimitExceeded& error) {
    fail<LimitExceeded>("in the dictionary page, {}", error.reason());
  }
  dictionary_ = dictionary;
  if (can_keep(dictionary->charge, environment_.memory)) kept_dictionary_ = dictionary;
  return dictionary;
}

void ChunkReader::load_index(ReadTally& tally) {
  if (index_) return;
  index_.emplace();
  if (metadata_.offset_index.length == 0 || !environment_.bytes.contains(metadata_.offset_index) ||
      (leaf_.is_repeated() && !may_jump_in_lists(environment_))) {
    return;
  }
  const Buffer stored = environment_.bytes.fetch(metadata_.offset_index, tally.bytes_read);
  index_ = parse_offset_index(stored.bytes(), extent_, row_count_);
  if (!index_->empty()) directory_.use_index(*index_);
}

std::vector<PageStatistics> ChunkReader::indexed_statistics(ReadTally& tally) {
  const std::scoped_lock lock(mutex_);
  load_index(tally);
  const ByteRange place = metadata_.column_index;
  if (!directory_.is_indexed() || place.length == 0 || !environment_.bytes.contains(place))
    return {};
  if (column_index_.size() == 0) column_index_ = environment_.bytes.fetch(place, tally.bytes_read);
  return parse_column_index(column_index_.bytes(), *index_, row_count_, leaf_.levels().defined > 0,
                            leaf_.is_repeated());
}

std::vector<PageStatistics> ChunkReader::header_statistics(ReadTally& tally) {
  const std::scoped_lock lock(mutex_);
  load_index(tally);
  if (directory_.is_indexed()) return {};
  std::vector<PageStatistics> pages;
  for (std::uint64_t row = 0; row < row_count_ && !leaf_.is_repeated();) {
    const PageEntry entry = directory_.find(row, tally.bytes_read);
    const Statistics statistics = parse_page_header(entry.lead.bytes()).statistics;
    if (row == 0 && !statistics.min && !statistics.signed_min && !statistics.null_count) break;
    pages.push_back({entry.rows, statistics});
    row = entry.rows.end;
  }
  return pages;
}

void ChunkReader::rely_on_index() {
  const std::scoped_lock lock(mutex_);
  relies_on_index_ = true;
}

std::vector<ByteRange> ChunkReader::byte_ranges(const RowSelection& rows, ReadTally& tally) {
  const std::scoped_lock lock(mutex_);
  if (environment_.is_selective) load_index(tally);
  if (!directory_.is_indexed()) return {extent_};
  std::vector<ByteRange> ranges = rows.scan_ranges(*index_);
  if (const auto dictionary = directory_.dictionary_page(tally.bytes_read)) {
    ranges.insert(ranges.begin(), dictionary->bytes);
  }
  return ranges;
}

bool ChunkReader::is_indexed() {
  const std::scoped_lock lock(mutex_);
  return directory_.is_indexed();
}

std::size_t ChunkReader::known_page_count() {
  const std::scoped_lock lock(mutex_);
  return directory_.known_page_count();
}

std::uint64_t ChunkReader::rows_per_page() {
  const std::scoped_lock lock(mutex_);
  return directory_.rows_per_page();
}

}  // namespace lamella
