// Where a column chunk's pages are, and which rows each holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "file/chunk_index.h"
#include "file/page_walker.h"
#include "scan/column/leaf_reading.h"
#include "scan/column/walk_cache.h"

namespace lamella::internal::scan {

struct PageEntry {
  /// The page's position among the chunk's data pages.
  std::size_t ordinal = 0;
  /// Where the page lies, with its header.
  ByteRange bytes{};
  /// The first of those bytes, if finding the page has already fetched them.
  Buffer lead{};
  /// Starts with the Thrift of the page's header, for as long as there is a `lead`.
  Buffer thrift{};
  /// The rows that start in the page. Unless they are counted, only the first is known.
  RowRange rows{};
  bool is_counted = false;
  /// Whether the offset index told of the page, rather than its header.
  bool is_indexed = false;
  /// Whether the index or the header promises that no earlier row goes on in the page.
  bool starts_row = false;
};

/// Goes by the offset index, or else walks from header to header as far as is asked. V1 headers do
/// not tell the rows of a repeated column, so the caller counts those, unless the lists have a
/// fixed size. Thread-safe. The number of bytes that a call fetches is added to its `tally`.
class PageDirectory {
 public:
  /// What reading some rows will fetch. A range is empty if there is no such thing.
  struct Needs {
    ByteRange dictionary{};
    std::vector<PageEntry> pages{};
    /// The bytes that probably hold the rows whose pages have not been located yet.
    ByteRange unwalked{};
  };

  /// Borrows the chunk and what the environment refers to.
  PageDirectory(std::size_t row_group, const LeafReading& leaf, const format::ColumnChunk& chunk,
                const ReadEnvironment& environment);

  /// Starts from what an earlier directory of the chunk had found. It must be the first call.
  void recall(const ChunkWalk& walk);
  /// Returns the pages that were found by their headers, if those tell more than was recalled.
  std::optional<ChunkWalk> further_walk();

  /// Readies the directory for a read that wants no row before `first_row`, nor will a later one.
  void start_read(std::uint64_t first_row, std::uint64_t& tally);
  /// Returns the page in which `row` starts, or an earlier one whose rows must first be counted.
  PageEntry find(std::uint64_t row, std::uint64_t& tally);
  /// Returns the page after a counted one, if the last row of that one may go on there.
  std::optional<PageEntry> continuation(std::size_t ordinal, std::uint64_t& tally);
  void record_rows(std::size_t ordinal, RowRange rows);
  /// Returns std::nullopt if the chunk has no room for a dictionary page.
  std::optional<PageEntry> dictionary_page(std::uint64_t& tally);

  /// Returns the bytes that hold the rows, as exactly as can be told without reading pages.
  std::vector<ByteRange> byte_ranges(const RowSelection& rows, std::uint64_t& tally);
  /// Shortens the `byte_ranges` of these rows to where the rows are likely to end, and returns what
  /// it cut off. That is empty unless pages have yet to be found by their headers.
  ByteRange cut_unlikely(std::vector<ByteRange>& ranges, const RowSelection& rows);
  /// Tells what these ascending rows need. It reads the offset index at most.
  Needs needs(std::span<const std::uint64_t> rows, std::uint64_t& tally);
  /// Returns each page's statistics from the page index, if that has any. Like those from the
  /// headers, they borrow from the directory, and are asked for before any rows are read.
  std::vector<format::PageStatistics> indexed_statistics(std::uint64_t& tally);
  /// Returns each page's statistics from its header, if those have any and no index is in use.
  std::vector<format::PageStatistics> header_statistics(std::uint64_t& tally);

  /// Returns whether the offset index has been loaded, or found to be of no use.
  bool has_sought_index();
  /// Says that rows were skipped or cut on the index's word, so that it can no longer be dropped.
  /// Returns false if no index is in use.
  bool rely_on_index();
  /// Forgets the index, to go by the headers from now on. Returns false if it is too late for that.
  bool drop_index();

  /// Returns the number of data pages that have been located so far.
  std::size_t known_page_count();
  /// Returns the level entries of the pages whose headers have been passed.
  std::uint64_t known_entry_count();
  /// Returns the mean over the pages whose rows are known so far, or 0 if there are none.
  std::uint64_t rows_per_page();
  /// Drops the bytes of the headers that it can, and returns the memory that is still held.
  std::uint64_t shrink();

 private:
  // The private methods need `mutex_`.
  void load_index(std::uint64_t& tally);
  void drop_leads(std::uint64_t end_row);
  void clear();
  /// Returns the bytes from the end of the settled pages on, and the first row that starts there.
  PageLocation unsettled() const;
  const PageEntry& locate(std::uint64_t row, std::uint64_t& tally);
  void count_rows(std::size_t ordinal, RowRange rows);
  /// Finds the next data page, noting a dictionary on the way. False at the end of the chunk.
  bool walk(std::uint64_t& tally);
  void add_page(const file::WalkedPage& page);

  const format::ColumnChunk& chunk_;
  const ReadEnvironment& environment_;
  const ByteRange extent_;
  const std::uint64_t row_count_;
  const bool is_repeated_;
  /// The level entries of every row of a repeated column, if the metadata proves their number.
  const std::optional<std::uint64_t> entries_per_row_;

  std::mutex mutex_;
  file::PageIndex index_;
  bool has_sought_index_ = false;
  bool is_indexed_ = false;
  bool relies_on_index_ = false;
  std::optional<file::PageWalker> walker_;  // which is never empty, but is replaced to start over

  std::optional<PageEntry> dictionary_;
  std::vector<PageEntry> pages_;
  std::size_t counted_pages_ = 0;
  std::size_t pages_without_leads_ = 0;
  std::uint64_t counted_rows_ = 0;
  /// How many of the counted pages were recalled. All but the last of those are *settled*: it is
  /// known where each of their rows ends.
  std::size_t recalled_pages_ = 0;
};

/// A column chunk's metadata, with the directory that borrows it.
struct LocatedChunk {
  LocatedChunk(std::size_t row_group, const LeafReading& leaf, const ReadEnvironment& environment)
      : metadata(environment.file.footer().column_chunk(row_group, leaf.index)),
        directory(row_group, leaf, metadata, environment) {}

  const format::ColumnChunk metadata;
  PageDirectory directory;
};

}  // namespace lamella::internal::scan
