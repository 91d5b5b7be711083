#include "scan/column/page_directory.h"

#include <algorithm>

#include "base/fail.h"
#include "format/thrift_reader.h"

namespace lamella {
namespace {

/// Enough for nearly every header.
constexpr std::uint64_t kProbeBytes = 256;
/// A read this small costs no more than a probe. A chunk within it is fetched whole, and pages far
/// smaller are fetched several at a time.
constexpr std::uint64_t kSmallReadBytes = 4096;

}  // namespace

PageDirectory::PageDirectory(RangeReader& bytes, ByteRange chunk, std::uint64_t row_count,
                             bool is_repeated, bool trusts_v2_rows)
    : bytes_(bytes),
      chunk_(chunk),
      row_count_(row_count),
      is_repeated_(is_repeated),
      trusts_v2_rows_(trusts_v2_rows),
      position_(chunk.offset) {}

void PageDirectory::use_index(std::span<const PageLocation> pages) {
  drop_index();
  is_indexed_ = true;
  // The index does not list the dictionary page, and the footer may not point at it.
  if (const std::uint64_t gap = pages.front().bytes.offset - chunk_.offset; gap > 0) {
    dictionary_ = {.bytes = {chunk_.offset, gap}};
  }
  pages_.reserve(pages.size());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    pages_.push_back({.ordinal = i, .bytes = pages[i].bytes});
    record_rows(i,
                {pages[i].first_row, i + 1 < pages.size() ? pages[i + 1].first_row : row_count_});
  }
}

void PageDirectory::drop_index() {
  is_indexed_ = false;
  dictionary_.reset();
  pages_.clear();
  counted_pages_ = pages_without_leads_ = counted_rows_ = entries_passed_ = 0;
  position_ = chunk_.offset;
  ahead_ = {};
}

PageEntry PageDirectory::find(std::uint64_t row, std::uint64_t& tally) {
  while (row >= counted_rows_ && counted_pages_ == pages_.size()) {
    if (!walk(tally)) {
      fail<CorruptData>("the pages end after {} of {} rows", counted_rows_, row_count_);
    }
  }
  if (row >= counted_rows_) return pages_[counted_pages_];
  return *std::ranges::partition_point(std::span(pages_).first(counted_pages_),
                                       [&](const PageEntry& page) { return page.rows.end <= row; });
}

std::optional<PageEntry> PageDirectory::after(std::size_t ordinal, std::uint64_t entry_count,
                                              std::uint64_t& tally) {
  if (ordinal + 1 >= pages_.size()) {
    if (entries_passed_ >= entry_count) return std::nullopt;
    if (!walk(tally)) {
      fail<CorruptData>("the pages end after {} of {} values", entries_passed_, entry_count);
    }
  }
  return pages_[ordinal + 1];
}

void PageDirectory::record_rows(std::size_t ordinal, RowRange rows) {
  if (ordinal != counted_pages_) return;  // another reader was first
  if (rows.end > row_count_) {
    fail<CorruptData>("the pages hold more rows than the row group's {}", row_count_);
  }
  pages_[ordinal].rows = rows;
  pages_[ordinal].is_counted = true;
  ++counted_pages_;
  counted_rows_ = rows.end;
}

void PageDirectory::drop_leads(std::uint64_t row) {
  while (pages_without_leads_ < counted_pages_ && pages_[pages_without_leads_].rows.end <= row) {
    pages_[pages_without_leads_++].lead = {};
  }
}

std::optional<PageEntry> PageDirectory::dictionary_page(std::uint64_t& tally) {
  if (pages_.empty()) walk(tally);
  return dictionary_;
}

bool PageDirectory::walk(std::uint64_t& tally) {
  try {
    while (position_ < chunk_.end()) {
      const PageHeader header = read_header(tally);
      const std::uint64_t length = header.header_bytes + header.stored_bytes;
      if (length > chunk_.end() - position_) {
        fail<CorruptData>("a page of {} bytes overruns its column chunk", length);
      }
      const std::size_t lead = std::min(length, ahead_.size());
      const PageEntry page{.ordinal = pages_.size(),
                           .bytes = {position_, length},
                           .lead = ahead_.slice(0, lead),
                           .rows = {counted_rows_, counted_rows_}};
      if (header.type == PageType::Dictionary) {
        if (dictionary_ || !pages_.empty()) {
          fail<CorruptData>("a dictionary page is not the first of its column chunk");
        }
        dictionary_ = page;
      }
      const bool is_data = header.is_data() && header.entry_count > 0;
      if (is_data && !is_repeated_ && header.entry_count > row_count_ - counted_rows_) {
        fail<CorruptData>("the pages hold more rows than the row group's {}", row_count_);
      }
      position_ += length;
      ahead_ = ahead_.slice(lead, ahead_.size() - lead);
      if (!is_data) continue;

      pages_.push_back(page);
      entries_passed_ += header.entry_count;
      if (!is_repeated_) {
        record_rows(page.ordinal, {counted_rows_, entries_passed_});
      } else if (trusts_v2_rows_ && header.row_count > 0) {
        pages_.back().starts_row = true;
        record_rows(page.ordinal, {counted_rows_, counted_rows_ + header.row_count});
      }
      return true;
    }
    return false;
  } catch (Error& error) {
    error.set_page(pages_.size());
    throw;
  }
}

PageHeader PageDirectory::read_header(std::uint64_t& tally) {
  const std::uint64_t left = chunk_.end() - position_;
  const bool small = chunk_.length <= kSmallReadBytes ||
                     (!pages_.empty() && pages_.back().bytes.length <= kProbeBytes);
  std::uint64_t wanted = small ? kSmallReadBytes : kProbeBytes;
  if (ahead_.size() >= kProbeBytes / 2) wanted = ahead_.size();
  for (;; wanted *= 8) {
    if (const std::uint64_t length = std::min(wanted, left); length > ahead_.size()) {
      ahead_ = bytes_.fetch({position_, length}, tally, ahead_.bytes());
    }
    try {
      return parse_page_header(ahead_.bytes());
    } catch (const ThriftTruncated&) {
      if (ahead_.size() == left) throw;
    }
  }
}

}  // namespace lamella
