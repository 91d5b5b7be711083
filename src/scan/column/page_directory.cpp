#include "scan/column/page_directory.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "file/fixed_lists.h"

namespace lamella::internal::scan {
namespace {

/// A scan tolerates a chunk whose stated size runs into the footer, as it stops at the last row.
ByteRange extent_in_file(const format::ColumnChunk& chunk, const ReadEnvironment& environment) {
  const std::uint64_t file_size = environment.bytes.file_size();
  if (!environment.bytes.contains(chunk.pages)) {
    fail<CorruptData>("a column chunk of {} bytes at offset {} lies outside the file of {} bytes",
                      chunk.pages.length, chunk.pages.offset, file_size);
  }
  return file::chunk_extent(chunk, environment.file.writer(), file_size);
}

bool trusts_page_metadata(const ReadEnvironment& environment) {
  return std::ranges::count(environment.options.pruning, Pruning::PageIndex) > 0;
}

/// Whether rows of a repeated column may be found on the writer's word, without reading the pages
/// before them. A row that went on in a skipped page would be cut short, and nothing would show it.
bool may_jump_in_lists(const ReadEnvironment& environment) {
  return environment.is_selective && environment.file.writer().starts_indexed_pages_with_rows() &&
         trusts_page_metadata(environment);
}

/// Without an index, pages are found from the chunk's start. This guesses, on the safe side, how
/// much of the chunk's `extent` holds the first `share` of its rows.
std::uint64_t likely_length(const format::ColumnChunk& chunk, ByteRange extent, double share) {
  constexpr double kMargin = 1.25;
  constexpr double kPageBytes = 256 << 10;
  const double length = static_cast<double>(chunk.dictionary_bytes) + kPageBytes +
                        (static_cast<double>(extent.length) * share * kMargin);
  return length < static_cast<double>(extent.length) ? static_cast<std::uint64_t>(length)
                                                     : extent.length;
}

/// Returns how much of a chunk to fetch with its first header. A small one whose pages are all
/// wanted takes one read, unless memory is short, since it is held until its row group ends.
std::uint64_t first_read_bytes(ByteRange extent, const ReadEnvironment& environment) {
  constexpr std::uint64_t kSmallChunkBytes = 32 << 10;
  const bool is_read_whole = extent.length <= kSmallChunkBytes && !environment.is_selective &&
                             !environment.context.memory_limit();
  return is_read_whole ? extent.length : 0;
}

[[noreturn]] void fail_with_spare_rows(std::uint64_t row_count) {
  fail<CorruptData>("the pages hold more rows than the row group's {}", row_count);
}

}  // namespace

PageDirectory::PageDirectory(std::size_t row_group, const LeafReading& leaf,
                             const format::ColumnChunk& chunk, const ReadEnvironment& environment)
    : chunk_(chunk),
      environment_(environment),
      extent_(extent_in_file(chunk, environment)),
      row_count_(environment.file.footer().row_groups()[row_group].row_count),
      is_repeated_(leaf.is_repeated()),
      entries_per_row_(
          is_repeated_ && trusts_page_metadata(environment)
              ? file::fixed_entries_per_row(environment.file, row_group, leaf.index, chunk)
              : std::nullopt),
      index_(environment.file, row_group, leaf.index, chunk, environment.bytes) {
  clear();
}

void PageDirectory::recall(const ChunkWalk& walk) {
  const std::scoped_lock lock(mutex_);
  if (walk.dictionary) dictionary_ = {.bytes = *walk.dictionary};
  pages_.reserve(walk.pages.size());
  for (const ChunkWalk::Page& page : walk.pages) {
    pages_.push_back({.ordinal = pages_.size(),
                      .bytes = page.bytes,
                      .rows = {counted_rows_, counted_rows_},
                      .starts_row = page.starts_row});
    if (page.is_counted) count_rows(pages_.size() - 1, {counted_rows_, page.end_row});
  }
  recalled_pages_ = counted_pages_;
  walker_->resume(pages_.back().bytes.end(), pages_.size(), walk.entry_count);
}

std::optional<ChunkWalk> PageDirectory::further_walk() {
  const std::scoped_lock lock(mutex_);
  // A chunk's first page is found at no cost.
  if (is_indexed_ || counted_pages_ <= std::max<std::size_t>(recalled_pages_, 1))
    return std::nullopt;
  ChunkWalk walk{.entry_count = walker_->entries_passed()};
  if (dictionary_) walk.dictionary = dictionary_->bytes;
  walk.pages.reserve(pages_.size());
  for (const PageEntry& page : pages_) {
    walk.pages.push_back({page.bytes, page.rows.end, page.is_counted, page.starts_row});
  }
  return walk;
}

void PageDirectory::start_read(std::uint64_t first_row, std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  if (environment_.is_selective) load_index(tally);
  drop_leads(first_row);
}

PageEntry PageDirectory::find(std::uint64_t row, std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  return locate(row, tally);
}

std::optional<PageEntry> PageDirectory::continuation(std::size_t ordinal, std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  // Indexed pages start with a row, so a skipped one need not be touched to find that out.
  if (is_indexed_) return std::nullopt;
  if (ordinal + 1 >= pages_.size()) {
    if (walker_->has_all_values()) return std::nullopt;
    if (!walk(tally)) {
      fail<CorruptData>("the pages end after {} of {} values", walker_->entries_passed(),
                        chunk_.entry_count);
    }
  }
  if (pages_[ordinal + 1].starts_row) return std::nullopt;
  return pages_[ordinal + 1];
}

void PageDirectory::record_rows(std::size_t ordinal, RowRange rows) {
  const std::scoped_lock lock(mutex_);
  count_rows(ordinal, rows);
}

std::optional<PageEntry> PageDirectory::dictionary_page(std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  if (pages_.empty()) walk(tally);
  return dictionary_;
}

std::vector<ByteRange> PageDirectory::byte_ranges(const RowSelection& rows, std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  if (environment_.is_selective) load_index(tally);
  if (!is_indexed_ && recalled_pages_ == 0) return {extent_};
  std::vector<ByteRange> ranges;
  if (is_indexed_) {
    ranges = rows.scan_ranges(index_.locations(tally));
  } else {
    bool may_go_on = false;
    for (const PageEntry& page : std::span(pages_).first(recalled_pages_ - 1)) {
      if ((may_go_on && !page.starts_row) || rows.slice(page.rows).selected_count() > 0) {
        ranges.push_back(page.bytes);
      }
      if (page.rows.size() > 0) may_go_on = is_repeated_ && rows.contains(page.rows.end - 1);
    }
    const PageLocation rest = unsettled();
    if (may_go_on || rows.slice({rest.first_row, row_count_}).selected_count() > 0) {
      ranges.push_back(rest.bytes);
    }
  }
  if (dictionary_) ranges.insert(ranges.begin(), dictionary_->bytes);
  return ranges;
}

ByteRange PageDirectory::cut_unlikely(std::vector<ByteRange>& ranges, const RowSelection& rows) {
  const std::scoped_lock lock(mutex_);
  const PageLocation rest = unsettled();
  if (is_indexed_ || ranges.empty() || ranges.back() != rest.bytes) return {};
  const std::uint64_t end = rows.offset(rows.selected_count() - 1).ranges().back().end;
  const double share = static_cast<double>(end - std::min(end, rest.first_row)) /
                       static_cast<double>(std::max<std::uint64_t>(row_count_ - rest.first_row, 1));
  ranges.back().length = likely_length(chunk_, rest.bytes, share);
  return {ranges.back().end(), rest.bytes.end() - ranges.back().end()};
}

PageDirectory::Needs PageDirectory::needs(std::span<const std::uint64_t> rows,
                                          std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  load_index(tally);
  Needs needs{.dictionary = dictionary_ ? dictionary_->bytes : ByteRange()};
  const auto add = [&](const PageEntry& page) {
    if (needs.pages.empty() || needs.pages.back().ordinal < page.ordinal)
      needs.pages.push_back(page);
  };
  for (const std::uint64_t row : rows) {
    if (row >= counted_rows_) break;
    const PageEntry& page = locate(row, tally);
    add(page);
    const std::size_t next = page.ordinal + 1;
    const bool may_go_on = is_repeated_ && row + 1 == page.rows.end && next < pages_.size();
    if (may_go_on && !pages_[next].starts_row) add(pages_[next]);
  }
  if (rows.empty() || rows.back() < counted_rows_) return needs;
  const std::uint64_t start =
      counted_pages_ < pages_.size() ? pages_[counted_pages_].bytes.offset : walker_->position();
  const ByteRange rest{start, extent_.end() - start};
  const double share = static_cast<double>(rows.back() + 1 - counted_rows_) /
                       static_cast<double>(row_count_ - counted_rows_);
  needs.unwalked = {start, likely_length(chunk_, rest, share)};
  return needs;
}

std::vector<format::PageStatistics> PageDirectory::indexed_statistics(std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  load_index(tally);
  if (!is_indexed_) return {};
  return index_.statistics(tally);
}

std::vector<format::PageStatistics> PageDirectory::header_statistics(std::uint64_t& tally) {
  const std::scoped_lock lock(mutex_);
  load_index(tally);
  if (is_indexed_ || is_repeated_ || recalled_pages_ > 0) return {};
  std::vector<format::PageStatistics> pages;
  for (std::uint64_t row = 0; row < row_count_; row = pages.back().rows.end) {
    const PageEntry& entry = locate(row, tally);
    const format::Statistics statistics =
        format::parse_page_header(entry.thrift.bytes()).statistics;
    if (row == 0 && !statistics.min && !statistics.signed_min && !statistics.null_count) break;
    pages.push_back({entry.rows, statistics});
  }
  return pages;
}

bool PageDirectory::has_sought_index() {
  const std::scoped_lock lock(mutex_);
  return has_sought_index_;
}

bool PageDirectory::rely_on_index() {
  const std::scoped_lock lock(mutex_);
  relies_on_index_ = is_indexed_;
  return is_indexed_;
}

bool PageDirectory::drop_index() {
  const std::scoped_lock lock(mutex_);
  if (relies_on_index_) return false;
  if (is_indexed_) clear();
  return true;
}

std::size_t PageDirectory::known_page_count() {
  const std::scoped_lock lock(mutex_);
  return pages_.size();
}

std::uint64_t PageDirectory::known_entry_count() {
  const std::scoped_lock lock(mutex_);
  return walker_->entries_passed();
}

std::uint64_t PageDirectory::rows_per_page() {
  const std::scoped_lock lock(mutex_);
  return counted_pages_ == 0 ? 0 : counted_rows_ / counted_pages_;
}

std::uint64_t PageDirectory::shrink() {
  const std::scoped_lock lock(mutex_);
  drop_leads(UINT64_MAX);
  // The walker's last read stays, and so does the dictionary's header.
  constexpr std::size_t kWalkedBytes = 4096;
  return (pages_.capacity() * sizeof(PageEntry)) +
         (is_indexed_ ? pages_.size() * sizeof(PageLocation) : kWalkedBytes);
}

void PageDirectory::drop_leads(std::uint64_t end_row) {
  while (pages_without_leads_ < counted_pages_ &&
         pages_[pages_without_leads_].rows.end <= end_row) {
    PageEntry& page = pages_[pages_without_leads_++];
    page.lead = page.thrift = {};
  }
}

/// A failure leaves the directory as it was, since it may serve later reads.
void PageDirectory::load_index(std::uint64_t& tally) {
  if (has_sought_index_) return;
  if (is_repeated_ && !may_jump_in_lists(environment_)) {
    has_sought_index_ = true;
    return;
  }
  const std::vector<PageLocation>& listed = index_.locations(tally);
  pages_.reserve(listed.size());
  has_sought_index_ = true;
  if (listed.empty()) return;
  clear();
  is_indexed_ = true;
  // The index does not list the dictionary page, and the footer may not point at it.
  if (const std::uint64_t gap = listed.front().bytes.offset - extent_.offset; gap > 0) {
    dictionary_ = {.bytes = {extent_.offset, gap}};
  }
  for (std::size_t i = 0; i < listed.size(); ++i) {
    pages_.push_back(
        {.ordinal = i, .bytes = listed[i].bytes, .is_indexed = true, .starts_row = true});
    count_rows(i,
               {listed[i].first_row, i + 1 < listed.size() ? listed[i + 1].first_row : row_count_});
  }
}

void PageDirectory::clear() {
  is_indexed_ = false;
  walker_.emplace(environment_.bytes, chunk_, extent_, first_read_bytes(extent_, environment_));
  dictionary_.reset();
  pages_.clear();
  counted_pages_ = pages_without_leads_ = counted_rows_ = recalled_pages_ = 0;
}

PageLocation PageDirectory::unsettled() const {
  if (recalled_pages_ == 0) return {extent_, 0};
  const PageEntry& page = pages_[recalled_pages_ - 1];
  return {ByteRange{page.bytes.offset, extent_.end() - page.bytes.offset}, page.rows.begin};
}

const PageEntry& PageDirectory::locate(std::uint64_t row, std::uint64_t& tally) {
  while (row >= counted_rows_ && counted_pages_ == pages_.size()) {
    if (!walk(tally)) {
      fail<CorruptData>("the pages end after {} of {} rows", counted_rows_, row_count_);
    }
  }
  if (row >= counted_rows_) return pages_[counted_pages_];
  return *std::ranges::partition_point(std::span(pages_).first(counted_pages_),
                                       [&](const PageEntry& page) { return page.rows.end <= row; });
}

void PageDirectory::count_rows(std::size_t ordinal, RowRange rows) {
  if (ordinal != counted_pages_) return;  // another reader was first
  if (rows.end > row_count_) fail_with_spare_rows(row_count_);
  pages_[ordinal].rows = rows;
  pages_[ordinal].is_counted = true;
  ++counted_pages_;
  counted_rows_ = rows.end;
}

bool PageDirectory::walk(std::uint64_t& tally) {
  try {
    while (const std::optional<file::WalkedPage> page = walker_->peek()) {
      tally += walker_->take_bytes_read();
      add_page(*page);
      if (page->holds_values()) return true;
    }
    return false;
  } catch (Error& error) {
    error.set_page(pages_.size());
    throw;
  }
}

/// A page that is refused is not passed, so that every reader that comes to it fails alike.
void PageDirectory::add_page(const file::WalkedPage& page) {
  const format::PageHeader& header = page.header;
  const PageEntry entry{.ordinal = page.ordinal,
                        .bytes = page.bytes,
                        .lead = page.lead,
                        .thrift = page.thrift,
                        .rows = {counted_rows_, counted_rows_}};
  if (header.type == format::PageType::Dictionary) {
    if (dictionary_ || !pages_.empty()) {
      fail<CorruptData>("a dictionary page is not the first of its column chunk");
    }
    dictionary_ = entry;
  }
  if (!page.holds_values()) return walker_->pass(page);
  if (!is_repeated_ && header.entry_count > row_count_ - counted_rows_) {
    fail_with_spare_rows(row_count_);
  }
  const std::uint64_t first_entry = walker_->entries_passed();
  if (entries_per_row_ && first_entry + header.entry_count > chunk_.entry_count) {
    fail_with_spare_rows(row_count_);
  }
  pages_.push_back(entry);
  walker_->pass(page);
  if (!is_repeated_) {
    count_rows(page.ordinal, {counted_rows_, walker_->entries_passed()});
  } else if (entries_per_row_) {
    pages_.back().starts_row = first_entry % *entries_per_row_ == 0;
    count_rows(page.ordinal,
               {counted_rows_, divide_up(walker_->entries_passed(), *entries_per_row_)});
  } else if (header.row_count > 0 && may_jump_in_lists(environment_) &&
             environment_.file.writer().counts_v2_rows()) {
    pages_.back().starts_row = true;
    count_rows(page.ordinal, {counted_rows_, counted_rows_ + header.row_count});
  }
}

}  // namespace lamella::internal::scan
