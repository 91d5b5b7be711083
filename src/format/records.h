// What a writer notes of pages, chunks and row groups, for their headers, indexes and the footer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "codec/codec.h"
#include "format/footer.h"
#include "geo/statistics.h"
#include "lamella/source.h"

namespace lamella::internal::format {

/// A value's PLAIN bytes, without the length of a byte array.
struct RecordedBound {
  std::string bytes{};
  /// False if it was shortened, and so is not itself among the values.
  bool is_exact = true;
};

struct RecordedBounds {
  RecordedBound min{};
  RecordedBound max{};
};

struct StatisticsRecord {
  /// Level entries without a value.
  std::uint64_t null_count = 0;
  /// Only floating-point columns count NaNs.
  std::optional<std::uint64_t> nan_count{};
  std::optional<RecordedBounds> bounds{};
};

struct PageRecord {
  PageType type = PageType::Data;
  Encoding encoding = Encoding::Plain;
  /// Level entries of a data page, or entries of a dictionary.
  std::size_t entry_count = 0;
  std::size_t row_count = 0;
  StatisticsRecord statistics{};

  /// The header counts towards neither `uncompressed_bytes` nor `stored_bytes`.
  std::size_t header_bytes = 0;
  std::size_t uncompressed_bytes = 0;
  std::size_t stored_bytes = 0;
  std::uint32_t crc = 0;

  /// Only a V2 data page has the following.
  std::size_t repetition_bytes = 0;
  std::size_t definition_bytes = 0;
  bool is_compressed = true;

  bool is_all_null() const { return statistics.null_count == entry_count; }
};

/// The spec's SizeStatistics, by which readers size their output for byte arrays.
struct SizeRecord {
  std::uint64_t byte_array_bytes = 0;
  /// The number of entries at each level.
  std::vector<std::uint64_t> repetition_histogram{};
  std::vector<std::uint64_t> definition_histogram{};
};

/// The footer's entry for a column chunk that was encoded, or copied from another file.
struct ChunkRecord {
  /// Every page. The headers count here and in `uncompressed_bytes`.
  ByteRange pages{};
  std::uint64_t uncompressed_bytes = 0;
  /// Later than the start of `pages` if a dictionary page comes first.
  std::uint64_t data_offset = 0;

  /// Only an encoded chunk has the following.
  codec::Codec codec = codec::Codec::Uncompressed;
  std::uint64_t entry_count = 0;
  std::vector<PageKindCount> page_kinds{};
  StatisticsRecord statistics{};
  std::optional<SizeRecord> sizes{};
  std::optional<geo::Statistics> geospatial{};

  /// A copied chunk's ColumnMetaData in the file that it comes from. Whatever holds no offset is
  /// carried over as it is stored, so that a copy may say more than our writer would.
  Bytes copied_metadata{};
  bool copies_statistics = true;

  /// The range is empty if the chunk has no Bloom filter.
  ByteRange bloom_filter{};
};

/// A row group that has ended. Its chunks are kept serialized, since a wide file under a memory
/// limit has very many.
struct RowGroupRecord {
  /// The bytes of one chunk's ColumnMetaData and of its indexes, which are 0 if it has none.
  struct ChunkSizes {
    std::uint32_t metadata = 0;
    std::uint32_t column_index = 0;
    std::uint32_t offset_index = 0;
    /// The bytes of an encrypted chunk's fields of encryption, which follow its ColumnMetaData.
    std::uint32_t encryption = 0;
  };

  std::uint64_t row_count = 0;
  /// The offset of the first chunk.
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  std::vector<SortingColumn> sorting{};
  std::vector<ChunkSizes> chunks{};
  /// The ColumnMetaData of the chunks, back to back.
  Buffer metadata{};
};

/// What the footers of all files of one write share.
struct TableRecord {
  struct Leaf {
    PhysicalType type;
    std::vector<std::string> path;
    /// If any leaf's order is undefined, the footer lists none.
    ColumnOrder order = ColumnOrder::TypeDefined;
  };

  std::vector<SchemaElement> schema{};
  /// Another file's footer, if its schema and version are to be copied in place of `schema`.
  Bytes copied_footer{};
  std::vector<Leaf> leaves{};
  std::string created_by{};
};

}  // namespace lamella::internal::format
