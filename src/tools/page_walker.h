// Going through a file's bytes, and a column chunk's pages, from front to back.
#pragma once

#include <cstdint>
#include <optional>

#include "base/buffer.h"
#include "format/page_header.h"
#include "tools/input_file.h"

namespace lamella::tools {

/// Serves ranges that mostly ascend from few reads. Not thread-safe.
class ReadAhead {
 public:
  /// Each read takes `block_bytes`, as far as that stays before `end`, or more if it must.
  ReadAhead(const ByteSource& source, std::uint64_t block_bytes, std::uint64_t end)
      : source_(source), block_bytes_(block_bytes), end_(end) {}

  /// Padded. Throws CorruptData if the range is not within the file.
  Buffer fetch(ByteRange range);

 private:
  const ByteSource& source_;
  std::uint64_t block_bytes_;
  std::uint64_t end_;
  std::uint64_t offset_ = 0;
  Buffer block_;
};

/// Reads exactly this range.
inline Buffer fetch(const InputFile& file, ByteRange range) {
  return ReadAhead(file.bytes(), 0, 0).fetch(range);
}

/// Throws CorruptData unless a chunk with these pages lies within the file's body.
void check_chunk_range(const InputFile& file, ByteRange pages);

struct WalkedPage {
  /// Its statistics borrow from `lead`.
  PageHeader header{};
  Buffer lead{};
  /// Header included.
  ByteRange bytes{};
  /// The data pages before it. Like a scan, this does not count those without values.
  std::size_t ordinal = 0;

  bool holds_values() const { return header.is_data() && header.entry_count > 0; }
};

/// Hops from header to header.
class PageWalker {
 public:
  /// What the caller will want of most pages.
  enum class Need : std::uint8_t { Headers, Bodies };

  /// Throws CorruptData unless the chunk lies within the file's body.
  PageWalker(const InputFile& file, const ColumnChunk& chunk, Need need);

  /// Nothing at the chunk's end. Throws CorruptData, naming the page, for a faulty header.
  std::optional<WalkedPage> next();
  /// From the header on.
  Buffer fetch(const WalkedPage& page) { return bytes_.fetch(page.bytes); }

  std::uint64_t position() const { return position_; }
  /// Whether the headers so far hold all the values that the footer promises.
  bool has_all_values() const { return entries_left_ == 0; }
  /// Goes on from the data page with this offset, which is within the chunk, and this number.
  void resume(std::uint64_t offset, std::size_t ordinal);

 private:
  WalkedPage read_header();

  std::uint64_t position_;
  std::uint64_t end_;
  /// Where the last page must end, which is after `end_` for a writer that miscounted.
  std::uint64_t limit_;
  std::uint64_t entries_left_;
  std::size_t ordinal_ = 0;
  ReadAhead bytes_;
};

/// Whether the writer left the dictionary page's header out of a chunk's size.
inline bool understates_chunks(const WriterVersion& writer) {
  return writer.is_before(WriterVersion::Program::ParquetMr, {1, 2, 9});
}

}  // namespace lamella::tools
