#include "tools/page_walker.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "format/thrift_reader.h"

namespace lamella::tools {
namespace {

/// Enough for nearly every header.
constexpr std::uint64_t kProbeBytes = 256;

std::uint64_t limit_of(const InputFile& file, ByteRange pages) {
  constexpr std::uint64_t kDictionaryHeaderBytes = 100;
  check_chunk_range(file, pages);
  const std::uint64_t slack = understates_chunks(file.writer()) ? kDictionaryHeaderBytes : 0;
  return std::min(pages.end() + slack, file.body().end());
}

/// A remote request costs more than megabytes do, so there even headers are read in bulk.
std::uint64_t block_bytes(const InputFile& file, PageWalker::Need need) {
  if (file.bytes().request_cost()) return 8 << 20;
  return need == PageWalker::Need::Bodies ? 256 << 10 : kProbeBytes;
}

}  // namespace

void check_chunk_range(const InputFile& file, ByteRange pages) {
  if (file.holds(pages)) return;
  fail<CorruptData>("the column chunk's {} bytes at offset {} lie outside the file's body",
                    pages.length, pages.offset);
}

Buffer ReadAhead::fetch(ByteRange range) {
  const std::uint64_t size = source_.size();
  if (range.offset > size || range.length > size - range.offset) {
    fail<CorruptData>("{} bytes at offset {} lie outside the file of {} bytes", range.length,
                      range.offset, size);
  }
  const std::uint64_t held_end = offset_ + block_.size();
  if (range.offset < offset_ || range.end() > held_end) {
    MutableBuffer block;
    const std::uint64_t end = std::max(range.end(), std::min(range.offset + block_bytes_, end_));
    block.reserve(end - range.offset);
    if (range.offset >= offset_ && range.offset < held_end) {
      block.append(block_.bytes().subspan(range.offset - offset_));
    }
    const std::uint64_t start = range.offset + block.size();
    if (start < end) source_.read(start, {block.extend<std::byte>(end - start), end - start});
    block_ = std::move(block).freeze();
    offset_ = range.offset;
  }
  return block_.slice(range.offset - offset_, range.length);
}

PageWalker::PageWalker(const InputFile& file, const ColumnChunk& chunk, Need need)
    : position_(chunk.pages.offset),
      end_(chunk.pages.end()),
      limit_(limit_of(file, chunk.pages)),
      entries_left_(chunk.entry_count),
      bytes_(file.bytes(), block_bytes(file, need), limit_) {}

std::optional<WalkedPage> PageWalker::next() {
  if (position_ >= (has_all_values() ? end_ : limit_)) return std::nullopt;
  try {
    WalkedPage page = read_header();
    if (page.bytes.end() > limit_) {
      fail<CorruptData>("a page of {} bytes overruns its column chunk", page.bytes.length);
    }
    position_ = page.bytes.end();
    if (page.holds_values()) {
      entries_left_ -= std::min<std::uint64_t>(entries_left_, page.header.entry_count);
      ++ordinal_;
    }
    return page;
  } catch (Error& error) {
    error.set_page(ordinal_);
    throw;
  }
}

void PageWalker::resume(std::uint64_t offset, std::size_t ordinal) {
  position_ = offset;
  ordinal_ = ordinal;
}

WalkedPage PageWalker::read_header() {
  const std::uint64_t left = limit_ - position_;
  for (std::uint64_t wanted = kProbeBytes;; wanted *= 8) {
    Buffer lead = bytes_.fetch({position_, std::min(wanted, left)});
    try {
      const PageHeader header = parse_page_header(lead.bytes());
      return {header,
              std::move(lead),
              {position_, header.header_bytes + header.stored_bytes},
              ordinal_};
    } catch (const ThriftTruncated&) {
      if (wanted >= left) throw;
    }
  }
}

}  // namespace lamella::tools
