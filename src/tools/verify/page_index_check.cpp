#include "tools/verify/page_index_check.h"

#include <algorithm>

#include "base/fail.h"
#include "file/chunk_index.h"

namespace lamella::internal::tools {

PageIndexCheck::PageIndexCheck(const file::ParquetFile& file, const format::ColumnChunk& chunk,
                               const StoredType& type, Findings& findings)
    : chunk_(chunk.pages), type_(type), findings_(findings) {
  std::uint64_t tally = 0;
  if (chunk.offset_index.length > 0 && file.holds(chunk.offset_index)) {
    ++findings.result.page_indexes;
    findings.attempt(Check::OffsetIndex, [&] {
      read_locations(file::fetch_offset_index(chunk, file.reader(), tally).bytes());
    });
  }
  if (chunk.column_index.length == 0 || !file.holds(chunk.column_index)) return;
  if (chunk.offset_index.length == 0) {
    findings.note(Check::ColumnIndex, "the column index is useless without an offset index");
  }
  if (!has_offset_index()) return;
  findings.attempt(Check::ColumnIndex, [&] {
    stored_bounds_ = file::fetch_column_index(chunk, file.reader(), tally);
    read_bounds();
  });
}

void PageIndexCheck::read_locations(Bytes stored) {
  locations_ = format::read_offset_index(stored);
  if (locations_.empty()) findings_.note(Check::OffsetIndex, "the offset index lists no page");
}

void PageIndexCheck::read_bounds() {
  format::ColumnIndex index = format::read_column_index(stored_bounds_.bytes());
  if (!index.has_length(locations_.size())) {
    fail<CorruptData>("the column index does not describe the {} pages of the offset index",
                      locations_.size());
  }
  bounds_ = std::move(index);
  check_order();
}

void PageIndexCheck::check_order() {
  const format::ColumnIndex& index = *bounds_;
  const bool ascends = index.order == format::BoundaryOrder::Ascending;
  if (!ascends && index.order != format::BoundaryOrder::Descending) return;
  const auto follows = [&](Bytes earlier, Bytes later) {
    return ascends ? type_.compare(earlier, later) <= 0 : type_.compare(earlier, later) >= 0;
  };
  std::optional<std::size_t> last;
  for (std::size_t page = 0; page < index.mins.size(); ++page) {
    if (index.null_pages[page] || !type_.is_ordered(index.mins[page]) ||
        !type_.is_ordered(index.maxes[page])) {
      continue;
    }
    if (last && !(follows(index.mins[*last], index.mins[page]) &&
                  follows(index.maxes[*last], index.maxes[page]))) {
      findings_.place.page = page;
      findings_.fault(Check::ColumnIndex, "the page's bounds break the declared {} order",
                      ascends ? "ascending" : "descending");
      findings_.place.page.reset();
      return;
    }
    last = page;
  }
}

void PageIndexCheck::check_page(const file::WalkedPage& page,
                                std::optional<std::uint64_t> first_row,
                                const ValueSummary* values) {
  const bool is_listed =
      next_ < locations_.size() && locations_[next_].bytes.offset == page.bytes.offset;
  // An index may leave out a page without values.
  if (!page.holds_values() && !is_listed) return;
  const std::size_t entry = next_++;
  if (entry >= locations_.size()) return;
  check_location(locations_[entry], page.bytes, first_row);
  if (bounds_ && values != nullptr) check_bounds(entry, *values);
}

void PageIndexCheck::check_location(const PageLocation& listed, ByteRange bytes,
                                    std::optional<std::uint64_t> first_row) {
  if (listed.bytes != bytes) {
    findings_.fault(Check::OffsetIndex,
                    "the index gives the page {} bytes at offset {}, but it has {} at {}",
                    listed.bytes.length, listed.bytes.offset, bytes.length, bytes.offset);
  }
  if (first_row && listed.first_row != *first_row) {
    findings_.fault(Check::OffsetIndex, "the index starts the page at row {}, but it starts at {}",
                    listed.first_row, *first_row);
  }
}

void PageIndexCheck::check_bounds(std::size_t entry, const ValueSummary& values) {
  const format::ColumnIndex& index = *bounds_;
  format::Statistics claimed;
  if (!index.null_counts.empty()) claimed.null_count = index.null_counts[entry];
  if (!index.nan_counts.empty()) claimed.nan_count = index.nan_counts[entry];
  if (!index.null_pages[entry]) {
    claimed.min = index.mins[entry];
    claimed.max = index.maxes[entry];
  } else if (values.value_count() > 0 && claimed.null_count.value_or(0) < 0) {
    // So parquet-mr describes pages whose statistics it did not gather.
    findings_.note(Check::ColumnIndex,
                   "the column index marks pages as null for want of bounds, and must be ignored");
  } else if (values.value_count() > 0) {
    findings_.fault(Check::ColumnIndex, "the page is marked as all null, but holds {} values",
                    values.value_count());
  }
  values.check(claimed, Check::ColumnIndex, findings_);
}

void PageIndexCheck::finish() {
  if (has_offset_index() && next_ != locations_.size()) {
    findings_.fault(Check::OffsetIndex, "the index lists {} pages, but the chunk has {}",
                    locations_.size(), next_);
  }
}

std::optional<PageIndexCheck::ListedPage> PageIndexCheck::skip_past(std::uint64_t offset) {
  for (; next_ < locations_.size(); ++next_) {
    const std::uint64_t listed = locations_[next_].bytes.offset;
    if (listed > offset && listed < chunk_.end()) return ListedPage{listed, next_};
  }
  return std::nullopt;
}

}  // namespace lamella::internal::tools
