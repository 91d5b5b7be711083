#include "format/column_chunk.h"

#include <algorithm>

#include "base/fail.h"
#include "format/geospatial_statistics.h"
#include "format/thrift_reader.h"

namespace lamella::internal::format {
namespace {

/// For optional metadata, where nonsense must count as absence.
void read_size_or_zero(ThriftReader& in, std::uint64_t& out) {
  std::int64_t value = 0;
  in.read(value);
  out = std::max<std::int64_t>(value, 0);
}

/// Returns field `id` of the stored struct, or an empty value if that lacks it.
template <class T>
T read_one_field(Bytes stored, int id) {
  T value{};
  ThriftReader in(stored);
  in.read_struct([&](int field) { field == id ? in.read(value) : in.skip(); });
  return value;
}

PageKindCount read_page_kind(ThriftReader& in) {
  PageKindCount kind;
  in.read_fields(kind.type, kind.encoding, kind.count);
  return kind;
}

struct EncodingStats {
  bool all_dictionary_coded = false;
  bool has_one_data_page = false;
};

EncodingStats read_encoding_stats(ThriftReader& in) {
  std::optional<bool> has_one_page;
  bool some_coded = false;
  bool some_other = false;
  in.read_list([&] {
    const auto [type, encoding, count] = read_page_kind(in);
    if (type == PageType::Dictionary || count == 0) return;
    has_one_page = !has_one_page.has_value() && count == 1;
    (is_dictionary_encoding(encoding) ? some_coded : some_other) = true;
  });
  return {some_coded && !some_other, has_one_page.value_or(false)};
}

void read_column_metadata(ThriftReader& in, ColumnChunk& chunk) {
  std::optional<codec::Codec> codec;
  std::int64_t entry_count = -1;
  std::int64_t stored_bytes = -1;
  std::int64_t data_offset = -1;
  std::int64_t dictionary_offset = 0;
  EncodingStats encodings;
  in.read_struct([&](int field) {
    switch (field) {
      case 4: return in.read(codec);
      case 5: return in.read(entry_count);
      case 6: return read_size_or_zero(in, chunk.uncompressed_bytes);
      case 7: return in.read(stored_bytes);
      case 9: return in.read(data_offset);
      case 11: return in.read(dictionary_offset);
      case 12: chunk.statistics = read_statistics(in); return;
      case 13: encodings = read_encoding_stats(in); return;
      case 14: return read_size_or_zero(in, chunk.bloom_filter.offset);
      case 15: return read_size_or_zero(in, chunk.bloom_filter.length);
      case 16:
        return in.read_struct([&](int size_field) {
          size_field == 1 ? read_size_or_zero(in, chunk.string_bytes.emplace()) : in.skip();
        });
      default: return in.skip();
    }
  });
  if (!codec || entry_count < 0 || stored_bytes < 0 || data_offset < 0) {
    fail<CorruptData>("the column chunk lacks a valid codec, value count, size or offset");
  }
  // A dictionary offset may be zero or missing although there is a dictionary, and the data offset
  // may be wrong if there is one. The earlier of the two is where the page headers start.
  const bool dictionary_first = dictionary_offset > 0 && dictionary_offset < data_offset;
  if (dictionary_first) chunk.dictionary_bytes = data_offset - dictionary_offset;
  chunk.all_dictionary_coded = encodings.all_dictionary_coded;
  chunk.statistics.scope =
      encodings.has_one_data_page ? Statistics::Scope::ChunkOfOnePage : Statistics::Scope::Chunk;
  chunk.codec = *codec;
  chunk.entry_count = entry_count;
  chunk.pages.offset = dictionary_first ? dictionary_offset : data_offset;
  chunk.pages.length = stored_bytes;
  chunk.data_offset = data_offset;
}

}  // namespace

std::optional<PhysicalType> ColumnChunk::type() const {
  return read_one_field<std::optional<PhysicalType>>(stored_metadata, 1);
}

std::vector<Encoding> ColumnChunk::encodings() const {
  return read_one_field<std::vector<Encoding>>(stored_metadata, 2);
}

std::vector<std::string> ColumnChunk::path() const {
  return read_one_field<std::vector<std::string>>(stored_metadata, 3);
}

std::vector<PageKindCount> ColumnChunk::page_kinds() const {
  std::vector<PageKindCount> kinds;
  ThriftReader in(stored_metadata);
  in.read_struct([&](int field) {
    field == 13 ? in.read_list([&] { kinds.push_back(read_page_kind(in)); }) : in.skip();
  });
  return kinds;
}

std::optional<geo::Statistics> ColumnChunk::geospatial_statistics() const {
  std::optional<geo::Statistics> statistics;
  ThriftReader in(stored_metadata);
  in.read_struct([&](int field) {
    if (field != 17) return in.skip();
    statistics = read_geospatial_statistics(in);
  });
  return statistics;
}

bool ColumnChunk::has_sound_bloom_filter(const WriterVersion& writer) const {
  using Program = WriterVersion::Program;
  // parquet-go hashes only the dictionary, even if later pages did without it.
  if (writer.program == Program::SegmentGo) return dictionary_bytes == 0 || all_dictionary_coded;
  return writer.program != Program::ParquetJs;  // which hashes the text of each value
}

ColumnChunk read_column_chunk(Bytes stored) {
  ThriftReader in(stored);
  ColumnChunk chunk;
  std::string other_file;
  Bytes encrypted_metadata;
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return in.read(other_file);
      case 3:
        chunk.stored_metadata = stored.subspan(in.position());
        return read_column_metadata(in, chunk);
      case 4: return read_size_or_zero(in, chunk.offset_index.offset);
      case 5: return read_size_or_zero(in, chunk.offset_index.length);
      case 6: return read_size_or_zero(in, chunk.column_index.offset);
      case 7: return read_size_or_zero(in, chunk.column_index.length);
      case 8: return read_chunk_crypto(in, chunk.crypto.emplace());
      case 9: return in.read(encrypted_metadata);
      default: return in.skip();
    }
  });
  if (!other_file.empty()) {
    fail<Unsupported>("the column's pages are in another file, \"{}\"; read that one", other_file);
  }
  if (chunk.crypto) chunk.crypto->encrypted_metadata = encrypted_metadata;
  if (chunk.stored_metadata.empty() && (!chunk.crypto || encrypted_metadata.empty())) {
    fail<CorruptData>("the column chunk has no metadata");
  }
  return chunk;
}

void read_decrypted_metadata(Bytes metadata, ColumnChunk& chunk) {
  ThriftReader in(metadata);
  chunk.stored_metadata = metadata;
  read_column_metadata(in, chunk);
}

}  // namespace lamella::internal::format
