// The footer's entry for one leaf column in one row group.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codec/codec.h"
#include "format/crypto_metadata.h"
#include "format/statistics.h"
#include "geo/statistics.h"
#include "lamella/source.h"

namespace lamella::internal::format {

class ModuleCipher;

/// How many of a chunk's pages have one type and encoding: the spec's PageEncodingStats.
struct PageKindCount {
  PageType type = PageType::Data;
  Encoding encoding = Encoding::Plain;
  std::int64_t count = 1;
};

/// No offset or length here has been checked against the file's size; none is negative.
struct ColumnChunk {
  codec::Codec codec = codec::Codec::Uncompressed;
  /// Level entries: values, nulls and empty lists.
  std::uint64_t entry_count = 0;
  /// Every page, from the dictionary page on.
  ByteRange pages{};
  /// Where the writer says that the first data page is, which may be wrong.
  std::uint64_t data_offset = 0;
  /// An estimate of the dictionary page's stored size; 0 if there seems to be none.
  std::uint64_t dictionary_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  /// The total length of the byte arrays, if the writer recorded it.
  std::optional<std::uint64_t> string_bytes{};
  /// Whether the writer's encoding statistics prove that every data page holds codes.
  bool all_dictionary_coded = false;
  Statistics statistics{};

  /// A range is empty if the chunk lacks that part. A Bloom filter may have an offset but no
  /// length.
  ByteRange bloom_filter{};
  ByteRange offset_index{};
  ByteRange column_index{};

  /// The footer's bytes from the start of the chunk's ColumnMetaData on.
  Bytes stored_metadata{};

  /// What the footer says of the chunk's encryption, if it is encrypted.
  std::optional<ChunkCrypto> crypto{};
  /// Decrypts the chunk's pages, indexes and Bloom filter, and lives as long as the footer. It is
  /// null unless the chunk is encrypted and has been unlocked.
  const ModuleCipher* cipher = nullptr;

  // Most scans have no use for the following, so each call parses `stored_metadata` again.
  std::optional<PhysicalType> type() const;
  std::vector<std::string> path() const;
  std::vector<Encoding> encodings() const;
  std::vector<PageKindCount> page_kinds() const;
  std::optional<geo::Statistics> geospatial_statistics() const;

  bool has_dictionary() const { return dictionary_bytes > 0 || all_dictionary_coded; }
  /// Returns whether a Bloom filter that this writer made for the chunk holds the hash of every
  /// value.
  bool has_sound_bloom_filter(const WriterVersion& writer) const;
};

/// Parses the entry at the start of `stored`, from which the result borrows. Throws Unsupported if
/// the chunk lies in another file. Of an encrypted chunk it gives only what is stored in the clear,
/// which may be no more than `crypto`.
ColumnChunk read_column_chunk(Bytes stored);
/// Gives a chunk the ColumnMetaData that has been decrypted for it, from which it then borrows.
void read_decrypted_metadata(Bytes metadata, ColumnChunk& chunk);

}  // namespace lamella::internal::format
