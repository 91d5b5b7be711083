#include "file/page.h"

#include <algorithm>
#include <array>
#include <bit>

#include "arrow/string_view.h"
#include "base/fail.h"
#include "base/limit_checks.h"
#include "encoding/rle_decoder.h"
#include "encoding/value_decoder.h"
#include "file/encrypted_page.h"
#include "file/page_limits.h"
#include "kernels/bitmap.h"
#include "kernels/compare.h"
#include "kernels/text.h"

namespace lamella::internal::file {
namespace {

/// Levels are decoded this many at a time.
constexpr std::size_t kLevelBatch = 4096;
using LevelBatch = std::array<std::uint8_t, kLevelBatch + kPadding>;

/// Splits `count` bytes off the front of `rest`.
Buffer take_levels(Buffer& rest, std::size_t count) {
  if (count > rest.size()) fail<CorruptData>("the levels are longer than their page");
  Buffer front = rest.slice(0, count);
  rest = rest.slice(count, rest.size() - count);
  return front;
}

Buffer take_v1_levels(Buffer& rest, format::Encoding encoding, unsigned max_level,
                      std::size_t count) {
  if (max_level == 0) return {};
  if (encoding == format::Encoding::Rle) {
    return take_levels(rest, load<std::uint32_t>(take_levels(rest, 4).data()));
  }
  if (encoding != format::Encoding::BitPacked) {
    fail<Unsupported>("unknown encoding {} of levels", static_cast<int>(encoding));
  }
  const unsigned width = std::bit_width(max_level);
  return encoding::hybrid_from_bit_packed(take_levels(rest, divide_up(count * width, 8)).bytes(),
                                          width, count);
}

/// Throws CorruptData unless the page has the values of its readable entries.
void check_readable(const DataPage& page, format::FieldLevels levels,
                    const format::ValueConverter& converter) {
  if (const std::size_t count = count_values(page, page.readable_count, levels); count > 0) {
    encoding::make_value_decoder(page.encoding, converter.physical(), converter.stored_width(),
                                 page.values, page.entry_count)
        ->skip(count);
  }
}

std::vector<std::uint64_t> find_row_starts(const DataPage& page, unsigned max_level) {
  encoding::RleDecoder levels(page.repetition_levels.bytes(), std::bit_width(max_level));
  // A damaged count must fail before it sizes the bitmap.
  encoding::RleDecoder(levels).skip(page.entry_count);
  std::vector<std::uint64_t> starts(kernels::words_for(page.entry_count));
  if (max_level == 1) {
    levels.read_bits(page.entry_count, starts.data());
    kernels::invert_bits(starts.data(), page.entry_count);
    return starts;
  }
  LevelBatch batch;
  for (std::size_t done = 0; done < page.entry_count; done += kLevelBatch) {
    const std::size_t count = std::min(kLevelBatch, page.entry_count - done);
    levels.read(count, batch.data());
    kernels::in_range(batch.data(), 1, count, 0, 0, &starts[done / 64]);
  }
  return starts;
}

/// Returns about the most bytes that a V1 page's repetition levels take, which is when packed.
std::size_t packed_repetition_bytes(const format::PageHeader& header, unsigned max_level) {
  const std::size_t packed = divide_up(header.entry_count * std::bit_width(max_level), 8);
  return packed + (packed / 32) + 64;
}

void describe_strings(const Buffer& page, bool checks_utf8, Dictionary& dictionary) {
  const std::span views(dictionary.values.as<StringView>(), dictionary.size);
  if (!std::ranges::all_of(views, &StringView::is_inline)) dictionary.heap = page;
  if (!checks_utf8) return;
  const std::uint8_t* heap = page.data();
  // Lengths below 128 are ASCII too, so one pass usually proves all entries valid.
  dictionary.is_utf8 = kernels::is_ascii(as_text(page.bytes())) ||
                       std::ranges::all_of(views, [&](const StringView& view) {
                         return kernels::is_utf8(view.text(&heap));
                       });
}

void convert_entries(const format::ValueConverter& converter, const Buffer& page,
                     Dictionary& dictionary) {
  MutableBuffer converted(dictionary.size * converter.width());
  const std::uint8_t* heap = page.data();
  try {
    converter.convert({dictionary.values.data(), dictionary.size, &heap}, converted.data());
    dictionary.values = std::move(converted).freeze();
  } catch (const Error&) {
    dictionary.is_converted = false;
    dictionary.heap = page;
  }
}

/// Returns whether the converter would widen these many integers to more than the CPU's cache holds
/// well. Looking them up as they are stored, and widening only the rows' values, is then quicker.
bool is_best_left_narrow(const format::ValueConverter& converter, std::size_t entry_count) {
  constexpr std::size_t kCachedBytes = std::size_t{256} << 10;
  const format::PhysicalType type = converter.physical();
  return (type == format::PhysicalType::Int32 || type == format::PhysicalType::Int64) &&
         converter.width() > converter.stored_width() &&
         entry_count * converter.width() > kCachedBytes;
}

/// The fewest bits in which PLAIN stores a value.
std::size_t least_bits(const format::ValueConverter& converter) {
  switch (converter.physical()) {
    case format::PhysicalType::Boolean: return 1;
    case format::PhysicalType::ByteArray: return 32;
    default: return 8 * converter.stored_width();
  }
}

}  // namespace

std::size_t count_values(const DataPage& page, std::size_t entry_count,
                         format::FieldLevels max_levels) {
  const std::uint8_t max_level = max_levels.defined;
  if (max_level == 0 || entry_count == 0) return entry_count;
  encoding::RleDecoder levels(page.definition_levels.bytes(), std::bit_width(max_level));
  if (levels.skip_repeats(max_level, entry_count)) return entry_count;
  LevelBatch batch;
  std::array<std::uint64_t, kLevelBatch / 64> present;
  std::size_t values = 0;
  for (std::size_t done = 0; done < entry_count; done += kLevelBatch) {
    const std::size_t count = std::min(kLevelBatch, entry_count - done);
    levels.read(count, batch.data());
    kernels::in_range(batch.data(), 1, count, max_level, max_level, present.data());
    values += kernels::count_bits(present.data(), 0, count);
  }
  return values;
}

PageOpener::PageOpener(const ParquetFile& file, std::size_t row_group, std::size_t leaf,
                       codec::Codec codec, const format::ValueConverter& converter,
                       const PageChecks& checks)
    : file_(file),
      row_group_(row_group),
      leaf_(leaf),
      codec_(codec),
      levels_(file.leaves()[leaf].levels),
      converter_(converter),
      checks_(checks),
      cipher_(file.decryptor() != nullptr ? file.footer().column_chunk(row_group, leaf).cipher
                                          : nullptr) {}

DataPage PageOpener::open_data(const Buffer& stored, std::size_t ordinal, std::uint64_t first_row,
                               std::size_t wanted_count) const {
  DataPage page = at_page(ordinal, [&] {
    return file_.at_chunk(row_group_, leaf_,
                          [&] { return read_data(stored, ordinal, first_row, wanted_count); });
  });
  page.ordinal = ordinal;
  return page;
}

std::shared_ptr<Dictionary> PageOpener::open_dictionary(const Buffer& stored,
                                                        bool checks_utf8) const {
  return file_.at_chunk(row_group_, leaf_, [&] { return read_dictionary(stored, checks_utf8); });
}

std::optional<std::size_t> PageOpener::bytes_to_count_rows(const format::PageHeader& header) const {
  // A codec stops only at the end of a literal or block, which is seldom longer than this.
  const std::size_t overshoot = (codec_ == codec::Codec::Zstd ? 129 : 65) << 10;
  std::size_t bytes = header.repetition_bytes;
  if (header.type == format::PageType::Data) {
    bytes = packed_repetition_bytes(header, levels_.repetition);
    if (codec_ != codec::Codec::Uncompressed) {
      if (!codec::can_stop_early(codec_)) return std::nullopt;
      bytes += overshoot;
    }
  }
  if (bytes > header.uncompressed_bytes / 2) return std::nullopt;
  return header.header_bytes + std::min(bytes, header.stored_bytes);
}

std::optional<std::size_t> PageOpener::count_rows(const format::PageHeader& header,
                                                  const Buffer& front) const try {
  check_entry_count(header.entry_count);
  Buffer rest = front.slice(header.header_bytes, front.size() - header.header_bytes);
  DataPage page{.entry_count = header.entry_count};
  if (header.type == format::PageType::Data) {
    rest = inflate(header, rest, header.uncompressed_bytes,
                   packed_repetition_bytes(header, levels_.repetition));
    page.repetition_levels =
        take_v1_levels(rest, header.repetition_encoding, levels_.repetition, header.entry_count);
  } else {
    page.repetition_levels = take_levels(rest, header.repetition_bytes);
  }
  return kernels::count_bits(find_row_starts(page, levels_.repetition).data(), 0, page.entry_count);
} catch (const Error&) {
  return std::nullopt;  // opening the page will tell whether it is at fault, and name it
}

void PageOpener::check_stored_bytes(std::uint64_t bytes) const {
  check_page_bytes(bytes);
  check_memory(bytes);
}

void PageOpener::check_entry_count(std::uint64_t count) const {
  check_ratio(checks_.limits, &Limits::values_per_byte,
              "the column claims {} values in a file of {} bytes", count, file_.size());
}

void PageOpener::check_page_bytes(std::uint64_t bytes) const {
  check_limit(checks_.limits, &Limits::page_bytes, "the page has {} bytes", bytes);
}

void PageOpener::check_memory(std::uint64_t bytes) const {
  const std::optional<std::uint64_t>& limit = checks_.memory_limit;
  if (limit && bytes > *limit) {
    fail<LimitExceeded>("reading one page takes {} bytes, but memory_limit is {}", bytes, *limit);
  }
}

format::PageHeader PageOpener::read_header(const Buffer& stored, std::size_t ordinal) const {
  if (cipher_ == nullptr) return format::parse_page_header(stored.bytes());
  format::PageHeader header =
      decrypt_page_header(*cipher_, stored.bytes(), ordinal, ordinal == 0).header;
  header.statistics = {};  // which would outlive their bytes
  return header;
}

/// Returns the bytes after the header, compared with its checksum and decrypted.
Buffer PageOpener::checked_body(const Buffer& stored, const format::PageHeader& header,
                                std::size_t ordinal) const {
  if (header.stored_bytes > stored.size() - header.header_bytes) {
    fail<CorruptData>("a page of {} bytes does not fit its place", header.stored_bytes);
  }
  check_page_bytes(header.header_bytes + header.stored_bytes);
  Buffer body = stored.slice(header.header_bytes, header.stored_bytes);
  const bool has_tag = cipher_ != nullptr && is_authenticated(*cipher_, header, body.bytes());
  if (header.crc && checks_.verifies_checksums && !has_tag &&
      codec::crc32(body.bytes()) != static_cast<std::uint32_t>(*header.crc)) {
    fail<CorruptData>("the page does not match its checksum");
  }
  if (cipher_ == nullptr) return body;
  body = decrypt_page_body(*cipher_, header, body.bytes(), ordinal);
  // Other writers do not authenticate the algorithm's name. A GCM page that is passed off as CTR
  // would decrypt to noise that is too long by its tag, and here no codec would reject that.
  const bool is_raw = codec_ == codec::Codec::Uncompressed || !header.is_compressed;
  if (is_raw && body.size() != header.uncompressed_bytes) {
    fail<CorruptData>("the page decrypts to {} bytes, but its header says {}", body.size(),
                      header.uncompressed_bytes);
  }
  return body;
}

/// `stored` is the body, or the part of it that is compressed. Gives at least `wanted` bytes of
/// `size`, or all.
Buffer PageOpener::inflate(const format::PageHeader& header, const Buffer& stored, std::size_t size,
                           std::size_t wanted) const {
  if (codec_ == codec::Codec::Uncompressed) return stored;
  check_expansion(codec_, stored.size(), size, checks_.limits);
  check_page_bytes(header.header_bytes + header.uncompressed_bytes);
  check_memory(stored.size() + size);
  MutableBuffer out(size);
  out.resize(
      codec::decompress_front(codec_, stored.bytes(), {out.data(), size}, std::min(wanted, size)));
  return std::move(out).freeze();
}

void PageOpener::split_v1(const format::PageHeader& header, const Buffer& body,
                          std::size_t wanted_bytes, DataPage& page) const {
  Buffer rest = inflate(header, body, header.uncompressed_bytes, wanted_bytes);
  page.repetition_levels =
      take_v1_levels(rest, header.repetition_encoding, levels_.repetition, header.entry_count);
  page.definition_levels =
      take_v1_levels(rest, header.definition_encoding, levels_.defined, header.entry_count);
  page.values = std::move(rest);
}

void PageOpener::split_v2(const format::PageHeader& header, Buffer rest, std::size_t wanted_bytes,
                          DataPage& page) const {
  page.repetition_levels = take_levels(rest, header.repetition_bytes);
  page.definition_levels = take_levels(rest, header.definition_bytes);
  const std::size_t level_bytes = header.repetition_bytes + header.definition_bytes;
  if (level_bytes > header.uncompressed_bytes) {
    fail<CorruptData>("the levels are longer than their page");
  }
  // parquet-cpp 1.x compressed pages that it flagged as not compressed.
  const bool is_compressed =
      header.is_compressed ||
      file_.writer().is_before(format::WriterVersion::Program::ArrowCpp, {2, 0, 0});
  page.values = is_compressed
                    ? inflate(header, rest, header.uncompressed_bytes - level_bytes, wanted_bytes)
                    : std::move(rest);
}

/// Guesses the bytes that hold the first entries, taking values to be spread evenly. Returns
/// std::nullopt if stopping there would save little, or the encoding cannot do without its end.
std::optional<std::size_t> PageOpener::front_bytes(const format::PageHeader& header,
                                                   std::size_t count) const {
  const std::size_t size = header.uncompressed_bytes;
  if (count >= header.entry_count || !codec::can_stop_early(codec_) || levels_.repetition > 0 ||
      size > checks_.limits.value_bytes ||
      !(header.encoding == format::Encoding::Plain ||
        format::is_dictionary_encoding(header.encoding))) {
    return std::nullopt;
  }
  const std::size_t margin = (size / 32) + (header.entry_count / 8) + 1024;
  const std::size_t bytes = (size * count / header.entry_count) + margin;
  return bytes < size / 8 * 7 ? std::optional(bytes) : std::nullopt;
}

DataPage PageOpener::read_data(const Buffer& stored, std::size_t ordinal, std::uint64_t first_row,
                               std::size_t wanted_count) const {
  const format::PageHeader header = read_header(stored, ordinal);
  if (!header.is_data()) fail<CorruptData>("there is no data page where one should be");
  const Buffer body = checked_body(stored, header, ordinal);
  check_entry_count(header.entry_count);

  DataPage page{.rows = {first_row, first_row + header.entry_count},
                .entry_count = header.entry_count,
                .encoding = header.encoding,
                .held_bytes = std::max(header.uncompressed_bytes, header.stored_bytes)};
  const auto split = [&](std::size_t count, std::size_t bytes) {
    page.readable_count = count;
    header.type == format::PageType::Data ? split_v1(header, body, bytes, page)
                                          : split_v2(header, body, bytes, page);
  };
  if (const auto bytes = front_bytes(header, wanted_count)) {
    try {
      split(wanted_count, *bytes);
      check_readable(page, levels_, converter_);
    } catch (const CorruptData&) {
      split(header.entry_count, SIZE_MAX);  // the guess fell short, or this fails too
    }
  } else {
    split(header.entry_count, SIZE_MAX);
  }
  // No value is longer than its page, so only a page that is over the limit needs a closer look.
  if (page.values.size() > checks_.limits.value_bytes &&
      !format::is_dictionary_encoding(page.encoding) &&
      converter_.physical() == format::PhysicalType::ByteArray) {
    check_lengths(page.encoding, page.values, count_values(page, page.entry_count, levels_),
                  checks_.limits);
  }
  if (levels_.repetition > 0) {
    page.row_starts = find_row_starts(page, levels_.repetition);
    page.rows.end = first_row + kernels::count_bits(page.row_starts.data(), 0, page.entry_count);
  }
  return page;
}

std::shared_ptr<Dictionary> PageOpener::read_dictionary(const Buffer& stored,
                                                        bool checks_utf8) const {
  const format::PageHeader header = read_header(stored, 0);
  if (header.type != format::PageType::Dictionary)
    fail<CorruptData>("the header is that of another kind of page");
  if (header.encoding != format::Encoding::Plain &&
      header.encoding != format::Encoding::PlainDictionary) {
    fail<Unsupported>("unknown encoding {} of a dictionary", static_cast<int>(header.encoding));
  }
  const Buffer page =
      inflate(header, checked_body(stored, header), header.uncompressed_bytes, SIZE_MAX);
  const format::PhysicalType physical = converter_.physical();
  const std::size_t size = header.entry_count;
  if (size > 0 && least_bits(converter_) > page.size() * 8 / size) {
    fail<CorruptData>("{} bytes cannot hold {} entries", page.size(), size);
  }
  if (physical == format::PhysicalType::ByteArray && page.size() > checks_.limits.value_bytes) {
    check_lengths(format::Encoding::Plain, page, size, checks_.limits);
  }
  // Values of no width take no bytes, however many there are.
  check_entry_count(size);

  auto dictionary = std::make_shared<Dictionary>();
  dictionary->size = size;
  dictionary->values = page;
  if (physical == format::PhysicalType::Boolean || physical == format::PhysicalType::ByteArray) {
    MutableBuffer decoded(size * converter_.stored_width());
    encoding::make_value_decoder(format::Encoding::Plain, physical, converter_.stored_width(), page)
        ->read(size, decoded.data());
    dictionary->values = std::move(decoded).freeze();
  }
  if (is_best_left_narrow(converter_, size)) {
    dictionary->is_converted = false;
  } else if (!converter_.is_identity()) {
    convert_entries(converter_, page, *dictionary);
  } else if (physical == format::PhysicalType::ByteArray) {
    describe_strings(page, checks_utf8, *dictionary);
  }
  return dictionary;
}

}  // namespace lamella::internal::file
