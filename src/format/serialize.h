// The Thrift structures of a Parquet file. Every function appends to `out`.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/buffer.h"
#include "format/records.h"
#include "lamella/row_selection.h"

namespace lamella::internal::format {

void serialize_page_header(const PageRecord& page, MutableBuffer& out);

/// `copied` is empty, or the index that these pages had in another file, whose sizes are kept.
void serialize_offset_index(std::span<const PageLocation> pages, Bytes copied, MutableBuffer& out);
/// Takes a chunk's data pages. Every page that holds a value must have bounds.
void serialize_column_index(std::span<const PageRecord> pages, BoundaryOrder order,
                            MutableBuffer& out);

void serialize_column_metadata(const ChunkRecord& chunk, const TableRecord::Leaf& leaf,
                               MutableBuffer& out);

/// Where a file's indexes begin. Those of each kind lie back to back, in the order of their chunks.
struct IndexOffsets {
  std::uint64_t column_indexes = 0;
  std::uint64_t offset_indexes = 0;
};

/// Serializes a FileMetaData. `drain` is called after each row group, and may empty `out`.
/// `signing` is null unless this is the plaintext footer of an encrypted file.
void serialize_footer(const TableRecord& table, const Metadata& key_values,
                      std::span<const RowGroupRecord> row_groups, IndexOffsets indexes,
                      const FileCrypto* signing, MutableBuffer& out,
                      const std::function<void()>& drain);

}  // namespace lamella::internal::format
