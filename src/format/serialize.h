// The Thrift structures of a Parquet file. Every function appends to `out`.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "format/records.h"

namespace lamella {

void serialize_page_header(const PageRecord& page, MutableBuffer& out);

/// Both take a chunk's data pages, which lie back to back from `offset`. For a ColumnIndex, every
/// page that holds a value has bounds.
void serialize_offset_index(std::span<const PageRecord> pages, std::uint64_t offset,
                            MutableBuffer& out);
void serialize_column_index(std::span<const PageRecord> pages, BoundaryOrder order,
                            MutableBuffer& out);

/// A header and a bitset, sized for the distinct `hashes` to give under 1% of false positives.
void serialize_bloom_filter(std::span<const std::uint64_t> hashes, MutableBuffer& out);

/// Where in the file the ColumnIndexes and the OffsetIndexes start.
struct IndexOffsets {
  std::uint64_t column_indexes;
  std::uint64_t offset_indexes;
};

void serialize_footer(const TableRecord& table, std::span<const RowGroupRecord> row_groups,
                      IndexOffsets indexes, MutableBuffer& out);
/// What ends a file after its footer, which is all that `footer` holds so far.
void append_trailer(MutableBuffer& footer);

}  // namespace lamella
