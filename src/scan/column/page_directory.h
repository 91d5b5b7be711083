// Where a column chunk's pages are, and which rows each holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "format/page_header.h"
#include "io/range_reader.h"
#include "lamella/row_selection.h"

namespace lamella {

struct PageEntry {
  /// The page's position among the chunk's data pages.
  std::size_t ordinal = 0;
  /// Header included.
  ByteRange bytes{};
  /// The first of those bytes, if finding the page has already fetched them.
  Buffer lead{};
  /// The rows that start in the page. Unless they are counted, only the first is known.
  RowRange rows{};
  bool is_counted = false;
  /// Whether its header promises that no earlier row goes on in it.
  bool starts_row = false;
};

/// Built from an offset index, or else by hopping from header to header as far as is asked. V1
/// headers do not tell the rows of a repeated column, so there the caller reads each page and
/// counts them. Not thread-safe. Bytes that are fetched are added to `tally`.
class PageDirectory {
 public:
  PageDirectory(RangeReader& bytes, ByteRange chunk, std::uint64_t row_count, bool is_repeated,
                bool trusts_v2_rows);

  /// `pages` comes from `parse_offset_index`, and is not empty.
  void use_index(std::span<const PageLocation> pages);
  bool is_indexed() const { return is_indexed_; }
  /// Forgets everything, to go by the headers from now on.
  void drop_index();

  /// The page in which `row` starts, or an earlier one whose rows must first be counted.
  PageEntry find(std::uint64_t row, std::uint64_t& tally);
  /// The page after a counted one, unless the chunk's `entry_count` entries end there.
  std::optional<PageEntry> after(std::size_t ordinal, std::uint64_t entry_count,
                                 std::uint64_t& tally);
  void record_rows(std::size_t ordinal, RowRange rows);
  /// Frees what was fetched with the headers of pages that end by this row.
  void drop_leads(std::uint64_t row);

  /// Nothing if the chunk has no room for one.
  std::optional<PageEntry> dictionary_page(std::uint64_t& tally);

  std::size_t known_page_count() const { return pages_.size(); }
  /// In the pages whose headers have been passed.
  std::uint64_t known_entry_count() const { return entries_passed_; }
  /// The mean over the pages whose rows are known so far; 0 if there are none.
  std::uint64_t rows_per_page() const {
    return counted_pages_ == 0 ? 0 : counted_rows_ / counted_pages_;
  }

 private:
  /// Finds the next data page, noting a dictionary on the way. False at the end of the chunk.
  bool walk(std::uint64_t& tally);
  PageHeader read_header(std::uint64_t& tally);

  RangeReader& bytes_;
  ByteRange chunk_;
  std::uint64_t row_count_;
  bool is_repeated_;
  bool trusts_v2_rows_;
  bool is_indexed_ = false;

  std::optional<PageEntry> dictionary_;
  std::vector<PageEntry> pages_;
  std::size_t counted_pages_ = 0;
  std::size_t pages_without_leads_ = 0;
  std::uint64_t counted_rows_ = 0;

  // The walk: where the next header is, and bytes already fetched from there on.
  std::uint64_t position_;
  Buffer ahead_;
  std::uint64_t entries_passed_ = 0;
};

}  // namespace lamella
