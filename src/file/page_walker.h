// Finding a column chunk's pages by hopping from header to header.
#pragma once

#include <cstdint>
#include <optional>

#include "file/parquet_file.h"
#include "file/read_ahead.h"
#include "format/page_header.h"

namespace lamella::internal::file {

/// Returns the bytes in which the chunk's pages lie: those that the footer gives it, and for a
/// writer that understated those, a few more before `end`. The former must end by `end`.
ByteRange chunk_extent(const format::ColumnChunk& chunk, const format::WriterVersion& writer,
                       std::uint64_t end);

/// Returns whether the writer left the dictionary page's header out of a chunk's size.
inline bool understates_chunks(const format::WriterVersion& writer) {
  return writer.is_before(format::WriterVersion::Program::ParquetMr, {1, 2, 9});
}

/// Throws CorruptData unless the chunk lies within the file's body.
void check_chunk_range(const ParquetFile& file, const format::ColumnChunk& chunk);

struct WalkedPage {
  /// The header's statistics borrow from `thrift`.
  format::PageHeader header{};
  /// The page's first bytes, which finding it has fetched.
  Buffer lead{};
  /// Where the page lies, with its header.
  ByteRange bytes{};
  /// The number of data pages before it, not counting those without values.
  std::size_t ordinal = 0;
  /// Starts with the header's Thrift. It is `lead`, unless the page is encrypted.
  Buffer thrift{};

  bool holds_values() const { return header.is_data() && header.entry_count > 0; }
};

/// Walks the pages of one column chunk. Not thread-safe.
class PageWalker {
 public:
  /// What the caller will want of most pages.
  enum class Need : std::uint8_t { Headers, Bodies };

  /// Walks the pages within `extent`, which starts where the chunk does. It reads `block_bytes` at
  /// a time, or if that is 0, little more than the headers.
  PageWalker(io::RangeReader& reader, const format::ColumnChunk& chunk, ByteRange extent,
             std::uint64_t block_bytes = 0);
  /// Walks a whole chunk, of which nothing is prefetched. Throws as `check_chunk_range` does.
  PageWalker(const ParquetFile& file, const format::ColumnChunk& chunk, Need need);

  /// Returns the next page, or std::nullopt at the chunk's end. Throws CorruptData, naming the
  /// page, if its header is faulty.
  std::optional<WalkedPage> next();
  /// `peek` and `pass` are the halves of `next`, for a caller that may refuse the page.
  std::optional<WalkedPage> peek();
  void pass(const WalkedPage& page);
  /// Returns the whole page, from its header on.
  Buffer fetch(const WalkedPage& page) { return bytes_.fetch(page.bytes); }

  std::uint64_t position() const { return position_; }
  /// Returns the level entries of the data pages that have been passed.
  std::uint64_t entries_passed() const { return entries_passed_; }
  /// Returns whether those pages hold all the entries that the footer promises.
  bool has_all_values() const { return entries_passed_ >= entry_count_; }
  /// Goes on from the data page with this offset, which is within the chunk, and this ordinal.
  void resume(std::uint64_t offset, std::size_t ordinal);
  /// Resumes likewise, after pages that hold `entries_passed` level entries in all.
  void resume(std::uint64_t offset, std::size_t ordinal, std::uint64_t entries_passed) {
    resume(offset, ordinal);
    entries_passed_ = entries_passed;
  }
  /// Returns the number of bytes that were read since the last call.
  std::uint64_t take_bytes_read() { return bytes_.take_bytes_read(); }

 private:
  WalkedPage read_header();
  WalkedPage read_encrypted_header();
  WalkedPage found(const format::PageHeader& header, const Buffer& front, Buffer thrift) const;

  ByteRange extent_;
  /// Where the pages end by the footer's word. Only missing values are sought beyond that.
  std::uint64_t stated_end_;
  std::uint64_t entry_count_;
  /// Null unless the chunk is encrypted.
  const format::ModuleCipher* cipher_;
  ReadAhead bytes_;

  std::uint64_t position_;
  std::size_t ordinal_ = 0;
  std::uint64_t entries_passed_ = 0;
  bool follows_small_page_ = false;
};

}  // namespace lamella::internal::file
