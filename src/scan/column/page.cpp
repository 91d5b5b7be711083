#include "scan/column/page.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "encoding/rle_decoder.h"
#include "encoding/value_decoder.h"
#include "format/page_header.h"
#include "kernels/bitmap.h"
#include "kernels/compare.h"
#include "kernels/text.h"
#include "scan/column/page_limits.h"
#include "scan/column/window.h"

namespace lamella {
namespace {

/// The bytes after the header, compared with its checksum.
Buffer checked_body(const Buffer& stored, const PageHeader& header,
                    const ReadEnvironment& environment) {
  if (header.stored_bytes > stored.size() - header.header_bytes) {
    fail<CorruptData>("a page of {} bytes does not fit its place", header.stored_bytes);
  }
  check_page_bytes(header.header_bytes + header.stored_bytes, environment);
  Buffer body = stored.slice(header.header_bytes, header.stored_bytes);
  if (header.crc && environment.options.verify_checksums &&
      crc32(body.bytes()) != static_cast<std::uint32_t>(*header.crc)) {
    fail<CorruptData>("the page does not match its checksum");
  }
  return body;
}

/// `stored` is the body, or the part of it that is compressed. Gives at least `wanted` bytes of
/// `size`, or all.
Buffer inflate(const PageHeader& header, Codec codec, const Buffer& stored, std::size_t size,
               std::size_t wanted, const ReadEnvironment& environment) {
  if (codec == Codec::Uncompressed) return stored;
  check_expansion(codec, stored.size(), size, environment.options.limits);
  check_page_bytes(header.header_bytes + header.uncompressed_bytes, environment);
  check_page_fits(stored.size() + size, environment);
  MutableBuffer out(size);
  out.resize(decompress_front(codec, stored.bytes(), {out.data(), size}, std::min(wanted, size)));
  return std::move(out).freeze();
}

/// Splits `count` bytes off the front of `rest`.
Buffer take_levels(Buffer& rest, std::size_t count) {
  if (count > rest.size()) fail<CorruptData>("the levels are longer than their page");
  Buffer front = rest.slice(0, count);
  rest = rest.slice(count, rest.size() - count);
  return front;
}

Buffer take_v1_levels(Buffer& rest, Encoding encoding, unsigned max_level, std::size_t count) {
  if (max_level == 0) return {};
  if (encoding == Encoding::Rle) {
    return take_levels(rest, load<std::uint32_t>(take_levels(rest, 4).data()));
  }
  if (encoding != Encoding::BitPacked) {
    fail<Unsupported>("unknown encoding {} of levels", static_cast<int>(encoding));
  }
  const unsigned width = std::bit_width(max_level);
  return hybrid_from_bit_packed(take_levels(rest, divide_up(count * width, 8)).bytes(), width,
                                count);
}

void split_v1(const PageHeader& header, const Buffer& body, Codec codec, std::size_t wanted_bytes,
              FieldLevels max, const ReadEnvironment& environment, DataPage& page) {
  Buffer rest = inflate(header, codec, body, header.uncompressed_bytes, wanted_bytes, environment);
  page.repetition_levels =
      take_v1_levels(rest, header.repetition_encoding, max.repetition, header.entry_count);
  page.definition_levels =
      take_v1_levels(rest, header.definition_encoding, max.defined, header.entry_count);
  page.values = std::move(rest);
}

void split_v2(const PageHeader& header, Buffer rest, Codec codec, std::size_t wanted_bytes,
              const ReadEnvironment& environment, DataPage& page) {
  page.repetition_levels = take_levels(rest, header.repetition_bytes);
  page.definition_levels = take_levels(rest, header.definition_bytes);
  const std::size_t level_bytes = header.repetition_bytes + header.definition_bytes;
  if (level_bytes > header.uncompressed_bytes) {
    fail<CorruptData>("the levels are longer than their page");
  }
  // parquet-cpp 1.x compressed pages that it flagged as not compressed.
  const bool is_compressed =
      header.is_compressed ||
      environment.writer.is_before(WriterVersion::Program::ArrowCpp, {2, 0, 0});
  page.values = inflate(header, is_compressed ? codec : Codec::Uncompressed, rest,
                        header.uncompressed_bytes - level_bytes, wanted_bytes, environment);
}

/// A guess at the bytes that hold the first entries, taking values to be spread evenly. Nothing if
/// stopping there would save little, or the encoding cannot be read without its end.
std::optional<std::size_t> front_bytes(const PageHeader& header, std::size_t count, Codec codec,
                                       const LeafReading& leaf, const Limits& limits) {
  const std::size_t size = header.uncompressed_bytes;
  if (count >= header.entry_count || !can_stop_early(codec) || leaf.is_repeated() ||
      size > limits.value_bytes ||
      !(header.encoding == Encoding::Plain || is_dictionary_encoding(header.encoding))) {
    return std::nullopt;
  }
  const std::size_t margin = (size / 32) + (header.entry_count / 8) + 1024;
  const std::size_t bytes = (size * count / header.entry_count) + margin;
  return bytes < size / 8 * 7 ? std::optional(bytes) : std::nullopt;
}

/// Throws CorruptData unless the page has the values of its readable entries.
void check_readable(const DataPage& page, const LeafReading& leaf) {
  if (const std::size_t count = count_values(page, page.readable_count, leaf); count > 0) {
    make_value_decoder(page.encoding, leaf.converter.physical(), leaf.converter.stored_width(),
                       page.values, page.entry_count)
        ->skip(count);
  }
}

std::vector<std::uint64_t> find_row_starts(const DataPage& page, unsigned max_level) {
  RleDecoder levels(page.repetition_levels.bytes(), std::bit_width(max_level));
  // A damaged count must fail before it sizes the bitmap.
  RleDecoder(levels).skip(page.entry_count);
  std::vector<std::uint64_t> starts(kernels::words_for(page.entry_count));
  if (max_level == 1) {
    levels.read_bits(page.entry_count, starts.data());
    kernels::invert_bits(starts.data(), page.entry_count);
    return starts;
  }
  WindowLevels window;
  for (std::size_t done = 0; done < page.entry_count; done += kWindowSize) {
    const std::size_t count = std::min(kWindowSize, page.entry_count - done);
    levels.read(count, window.data());
    kernels::in_range(window.data(), 1, count, 0, 0, &starts[done / 64]);
  }
  return starts;
}

void describe_strings(const LeafReading& leaf, const Buffer& page, Dictionary& dictionary) {
  const std::span views(dictionary.values.as<StringView>(), dictionary.size);
  if (!std::ranges::all_of(views, &StringView::is_inline)) dictionary.heap = page;
  if (!leaf.returns_text()) return;
  const std::uint8_t* heap = page.data();
  // Lengths below 128 are ASCII too, so one pass usually proves all entries valid.
  dictionary.is_utf8 = kernels::is_ascii(as_text(page.bytes())) ||
                       std::ranges::all_of(views, [&](const StringView& view) {
                         return kernels::is_utf8(view.text(&heap));
                       });
}

void convert_entries(const ValueConverter& converter, const Buffer& page, Dictionary& dictionary) {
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

/// The fewest bits in which PLAIN stores a value.
std::size_t least_bits(const ValueConverter& converter) {
  switch (converter.physical()) {
    case PhysicalType::Boolean: return 1;
    case PhysicalType::ByteArray: return 32;
    default: return 8 * converter.stored_width();
  }
}

}  // namespace

void check_page_fits(std::uint64_t bytes, const ReadEnvironment& environment) {
  const std::optional<std::uint64_t>& limit = environment.options.memory_limit;
  if (limit && bytes > *limit) {
    fail<LimitExceeded>("reading one page takes {} bytes, but memory_limit is {}", bytes, *limit);
  }
}

std::size_t count_values(const DataPage& page, std::size_t entry_count, const LeafReading& leaf) {
  const std::uint8_t max_level = leaf.levels().defined;
  if (max_level == 0 || entry_count == 0) return entry_count;
  RleDecoder levels(page.definition_levels.bytes(), std::bit_width(max_level));
  if (levels.skip_repeats(max_level, entry_count)) return entry_count;
  WindowLevels window;
  WindowBits present;
  std::size_t values = 0;
  for (std::size_t done = 0; done < entry_count; done += kWindowSize) {
    const std::size_t count = std::min(kWindowSize, entry_count - done);
    levels.read(count, window.data());
    kernels::in_range(window.data(), 1, count, max_level, max_level, present.data());
    values += kernels::count_bits(present.data(), 0, count);
  }
  return values;
}

DataPage open_data_page(const Buffer& stored, std::uint64_t first_row, std::size_t wanted_count,
                        Codec codec, const LeafReading& leaf, const ReadEnvironment& environment) {
  const PageHeader header = parse_page_header(stored.bytes());
  if (!header.is_data()) fail<CorruptData>("there is no data page where one should be");
  const Buffer body = checked_body(stored, header, environment);
  check_entry_count(header.entry_count, environment);

  DataPage page{.rows = {first_row, first_row + header.entry_count},
                .entry_count = header.entry_count,
                .encoding = header.encoding};
  const auto split = [&](std::size_t count, std::size_t bytes) {
    page.readable_count = count;
    header.type == PageType::Data
        ? split_v1(header, body, codec, bytes, leaf.levels(), environment, page)
        : split_v2(header, body, codec, bytes, environment, page);
  };
  if (const auto bytes =
          front_bytes(header, wanted_count, codec, leaf, environment.options.limits)) {
    try {
      split(wanted_count, *bytes);
      check_readable(page, leaf);
    } catch (const CorruptData&) {
      split(header.entry_count, SIZE_MAX);  // the guess fell short, or this fails too
    }
  } else {
    split(header.entry_count, SIZE_MAX);
  }
  page.charge = {environment.memory, std::max(header.uncompressed_bytes, header.stored_bytes)};
  check_strings(page, leaf, environment.options.limits);
  if (leaf.is_repeated()) {
    page.row_starts = find_row_starts(page, leaf.levels().repetition);
    page.rows.end = first_row + kernels::count_bits(page.row_starts.data(), 0, page.entry_count);
  }
  return page;
}

std::shared_ptr<const Dictionary> open_dictionary_page(const Buffer& stored, Codec codec,
                                                       const LeafReading& leaf,
                                                       const ReadEnvironment& environment) {
  const PageHeader header = parse_page_header(stored.bytes());
  if (header.type != PageType::Dictionary)
    fail<CorruptData>("the header is that of another kind of page");
  if (header.encoding != Encoding::Plain && header.encoding != Encoding::PlainDictionary) {
    fail<Unsupported>("unknown encoding {} of a dictionary", static_cast<int>(header.encoding));
  }
  const Buffer page = inflate(header, codec, checked_body(stored, header, environment),
                              header.uncompressed_bytes, SIZE_MAX, environment);
  const ValueConverter& converter = leaf.converter;
  const std::size_t size = header.entry_count;
  if (size > 0 && least_bits(converter) > page.size() * 8 / size) {
    fail<CorruptData>("{} bytes cannot hold {} entries", page.size(), size);
  }
  if (converter.physical() == PhysicalType::ByteArray) {
    check_strings(page, size, environment.options.limits);
  }
  // Values of no width take no bytes, however many there are.
  check_entry_count(size, environment);

  const auto dictionary = std::make_shared<Dictionary>();
  dictionary->size = size;
  dictionary->values = page;
  if (converter.physical() == PhysicalType::Boolean ||
      converter.physical() == PhysicalType::ByteArray) {
    MutableBuffer decoded(size * converter.stored_width());
    make_value_decoder(Encoding::Plain, converter.physical(), converter.stored_width(), page)
        ->read(size, decoded.data());
    dictionary->values = std::move(decoded).freeze();
  }
  if (!converter.is_identity()) {
    convert_entries(converter, page, *dictionary);
  } else if (converter.physical() == PhysicalType::ByteArray) {
    describe_strings(leaf, page, *dictionary);
  }
  dictionary->charge = {environment.memory, dictionary->values.size() + dictionary->heap.size()};
  return dictionary;
}

}  // namespace lamella
