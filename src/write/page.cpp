#include "write/page.h"

#include <algorithm>

#include "base/fail.h"
#include "base/interruption.h"
#include "codec/compress_numbers.h"
#include "format/module_cipher.h"
#include "format/serialize.h"

namespace lamella::internal::write {
namespace {

/// The quick compressor is worth one part in so many more bytes.
constexpr std::size_t kQuickAllowance = 64;

/// Returns the levels of a V2 page as they are, and then the rest compressed.
MutableBuffer compress_page(Page& page, codec::Codec codec, int level) {
  const std::size_t level_bytes = page.record.repetition_bytes + page.record.definition_bytes;
  const Bytes levels = page.encoded.bytes.bytes().first(level_bytes);
  const Bytes rest = page.encoded.bytes.bytes().subspan(level_bytes);
  for (std::size_t& at : page.encoded.breaks) at -= level_bytes;

  MutableBuffer quick;
  if (page.compressor != Compressor::Usual) {
    if (level_bytes != 0) quick.append(levels);
    if (page.value_width == 0) {
      codec::compress(codec, 1, rest, page.encoded.breaks, quick);
    } else if (!codec::compress_numbers(codec, rest, page.value_width, quick)) {
      page.compressor = Compressor::Usual;
    }
  }
  if (page.compressor == Compressor::Quick) return quick;

  MutableBuffer usual;
  if (level_bytes != 0) usual.append(levels);
  codec::compress(codec, level, rest, page.encoded.breaks, usual);
  if (page.compressor == Compressor::Usual) return usual;
  const bool is_quick_enough = quick.size() <= usual.size() + (usual.size() / kQuickAllowance);
  page.compressor = is_quick_enough ? Compressor::Quick : Compressor::Usual;
  return std::move(is_quick_enough ? quick : usual);
}

}  // namespace

void Page::seal(codec::Codec codec, int level, std::size_t least_saving) {
  check_interruption();
  const bool is_v2 = record.type == format::PageType::DataV2;
  record.uncompressed_bytes = encoded.bytes.size();
  // Some readers fail on a compressed stream of nothing.
  record.is_compressed = codec != codec::Codec::Uncompressed && !(is_v2 && record.is_all_null());

  if (record.is_compressed) {
    MutableBuffer compressed = compress_page(*this, codec, level);
    // Within a compressed chunk, only V2 can say that compression was of no use.
    if (is_v2) least_saving = std::max<std::size_t>(least_saving, 1);
    record.is_compressed =
        least_saving == 0 || compressed.size() + least_saving <= record.uncompressed_bytes;
    if (record.is_compressed) encoded.bytes = std::move(compressed);
  }
  stored = std::exchange(encoded, {}).bytes.freeze();
  record.stored_bytes = stored.size();
  record.crc = codec::crc32(stored.bytes());
  format::serialize_page_header(record, header);
  record.header_bytes = header.size();
  if (size() > INT32_MAX || record.uncompressed_bytes > INT32_MAX) {
    fail<LimitExceeded>("a page would hold over 2 GiB");
  }
}

void Page::unseal() {
  encoded.bytes.append(std::exchange(stored, {}).bytes());
  header.clear();
}

void Page::encrypt(const format::ModuleCipher& cipher, std::size_t ordinal) {
  using enum format::Module;
  const bool is_dictionary = record.type == format::PageType::Dictionary;
  MutableBuffer body;
  cipher.encrypt(is_dictionary ? DictionaryPage : DataPage, stored.bytes(), body, ordinal);
  stored = std::move(body).freeze();
  record.stored_bytes = stored.size();
  record.crc = codec::crc32(stored.bytes());
  MutableBuffer thrift;
  format::serialize_page_header(record, thrift);
  header.clear();
  cipher.encrypt(is_dictionary ? DictionaryPageHeader : DataPageHeader, thrift.bytes(), header,
                 ordinal);
  record.header_bytes = header.size();
}

std::uint64_t EncodedChunk::size() const {
  std::uint64_t bytes = dictionary ? dictionary->size() : 0;
  for (const Page& page : pages) bytes += page.size();
  return bytes;
}

std::size_t compressed_size(const encoding::EncodedBytes& encoded, const Settings& settings) {
  const Bytes bytes = encoded.bytes.bytes();
  if (settings.codec == codec::Codec::Uncompressed || bytes.empty()) return bytes.size();
  check_interruption();
  MutableBuffer compressed;
  codec::compress(settings.codec, settings.level, bytes, encoded.breaks, compressed);
  return compressed.size();
}

}  // namespace lamella::internal::write
