#include "file/page_walker.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "file/encrypted_page.h"
#include "format/thrift_reader.h"

namespace lamella::internal::file {
namespace {

/// Enough for nearly every header.
constexpr std::uint64_t kProbeBytes = 256;
/// A read this small costs no more than a probe. A chunk within it is fetched whole, and pages far
/// smaller are fetched several at a time.
constexpr std::uint64_t kSmallReadBytes = 4096;

ByteRange extent_in_body(const ParquetFile& file, const format::ColumnChunk& chunk) {
  check_chunk_range(file, chunk);
  return chunk_extent(chunk, file.writer(), file.body().end());
}

/// A remote request costs more than megabytes do, so there even headers are read in bulk.
std::uint64_t block_bytes_for(const ParquetFile& file, PageWalker::Need need) {
  if (file.source().request_cost()) return 8 << 20;
  return need == PageWalker::Need::Bodies ? 256 << 10 : 0;
}

/// Returns how many bytes to take in the hope of finding a header in them, given those at hand.
std::uint64_t probe_bytes(Bytes held, ByteRange extent, bool follows_small_page) {
  if (held.size() >= kProbeBytes / 2) return held.size();
  return extent.length <= kSmallReadBytes || follows_small_page ? kSmallReadBytes : kProbeBytes;
}

}  // namespace

ByteRange chunk_extent(const format::ColumnChunk& chunk, const format::WriterVersion& writer,
                       std::uint64_t end) {
  constexpr std::uint64_t kDictionaryHeaderBytes = 100;
  const std::uint64_t slack = understates_chunks(writer) ? kDictionaryHeaderBytes : 0;
  return {chunk.pages.offset, chunk.pages.length + std::min(slack, end - chunk.pages.end())};
}

void check_chunk_range(const ParquetFile& file, const format::ColumnChunk& chunk) {
  if (file.holds(chunk.pages)) return;
  fail<CorruptData>("the column chunk's {} bytes at offset {} lie outside the file's body",
                    chunk.pages.length, chunk.pages.offset);
}

PageWalker::PageWalker(io::RangeReader& reader, const format::ColumnChunk& chunk, ByteRange extent,
                       std::uint64_t block_bytes)
    : extent_(extent),
      stated_end_(std::min(chunk.pages.end(), extent.end())),
      entry_count_(chunk.entry_count),
      cipher_(chunk.cipher),
      bytes_(reader, block_bytes, extent.end()),
      position_(extent.offset) {}

PageWalker::PageWalker(const ParquetFile& file, const format::ColumnChunk& chunk, Need need)
    : PageWalker(file.reader(), chunk, extent_in_body(file, chunk), block_bytes_for(file, need)) {}

std::optional<WalkedPage> PageWalker::next() {
  std::optional<WalkedPage> page = peek();
  if (page) pass(*page);
  return page;
}

std::optional<WalkedPage> PageWalker::peek() {
  if (position_ >= (has_all_values() ? stated_end_ : extent_.end())) return std::nullopt;
  return at_page(ordinal_,
                 [this] { return cipher_ != nullptr ? read_encrypted_header() : read_header(); });
}

void PageWalker::pass(const WalkedPage& page) {
  position_ = page.bytes.end();
  if (!page.holds_values()) return;
  ++ordinal_;
  entries_passed_ += page.header.entry_count;
  follows_small_page_ = page.bytes.length <= kProbeBytes;
}

void PageWalker::resume(std::uint64_t offset, std::size_t ordinal) {
  position_ = offset;
  ordinal_ = ordinal;
}

WalkedPage PageWalker::read_header() {
  const std::uint64_t left = extent_.end() - position_;
  std::uint64_t wanted = probe_bytes(bytes_.held_from(position_), extent_, follows_small_page_);
  for (;; wanted *= 8) {
    const Buffer front = bytes_.fetch({position_, std::min(wanted, left)});
    try {
      const format::PageHeader header = format::parse_page_header(front.bytes());
      return found(header, bytes_.fetch({position_, bytes_.held_from(position_).size()}), front);
    } catch (const format::ThriftTruncated&) {
      if (wanted >= left) throw;
    }
  }
}

WalkedPage PageWalker::read_encrypted_header() {
  const std::uint64_t left = extent_.end() - position_;
  const std::uint64_t wanted =
      probe_bytes(bytes_.held_from(position_), extent_, follows_small_page_);
  Buffer front = bytes_.fetch({position_, std::min(wanted, left)});
  const std::uint64_t size = format::ModuleCipher::stated_size(front.bytes()).value_or(0);
  if (size > front.size() && size <= left) front = bytes_.fetch({position_, size});
  auto [header, thrift] =
      decrypt_page_header(*cipher_, front.bytes(), ordinal_, position_ == extent_.offset);
  // The AAD of later pages would count this one, and their ordinals here do not.
  if (header.is_data() && header.entry_count == 0 && !has_all_values()) {
    fail<Unsupported>("an encrypted data page without values is followed by others");
  }
  return found(header, bytes_.fetch({position_, bytes_.held_from(position_).size()}),
               std::move(thrift));
}

WalkedPage PageWalker::found(const format::PageHeader& header, const Buffer& front,
                             Buffer thrift) const {
  const std::size_t length = header.header_bytes + header.stored_bytes;
  if (length > extent_.end() - position_) {
    fail<CorruptData>("a page of {} bytes overruns its column chunk", length);
  }
  return {header,
          front.slice(0, std::min(length, front.size())),
          {position_, length},
          ordinal_,
          std::move(thrift)};
}

}  // namespace lamella::internal::file
