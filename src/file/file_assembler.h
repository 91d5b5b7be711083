// Laying out one file, from column chunks that were encoded or are copied from other files:
//
//     "PAR1"
//     each row group: its chunks, then their Bloom filters
//     every ColumnIndex, then every OffsetIndex
//     the footer, its length, "PAR1"
//
// If the footer is encrypted, "PARE" stands in both places.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "file/file_encryptor.h"
#include "format/records.h"
#include "io/storage.h"
#include "lamella/row_selection.h"

namespace lamella::internal::file {

/// What a file stores of a chunk outside its footer. Only `pages` is required.
struct ChunkParts {
  /// Appends a part to the file.
  using Append = std::function<void(io::ByteSink& sink)>;

  Append pages{};
  /// The data pages, for the offset index.
  std::vector<PageLocation> locations{};
  /// The offset index that a copied chunk had, which may say more than where its pages were.
  Buffer copied_offset_index{};
  Buffer column_index{};
  /// Appends the chunk's Bloom filter. It is called at the end of the row group.
  Append bloom_filter{};
};

class FileAssembler {
 public:
  /// Starts a file in `sink`, which is empty. `table` outlives the assembler, as does `encryption`
  /// if the file is to be encrypted.
  FileAssembler(const format::TableRecord& table, io::ByteSink& sink,
                const EncryptionPlan* encryption = nullptr);

  /// Returns the cipher of the next leaf's chunk, if that is encrypted. The caller encrypts its
  /// pages and its Bloom filter, and the assembler the rest.
  std::optional<format::ModuleCipher> next_cipher() const;

  /// Appends the next leaf's chunk. The offsets of its pages, in `record` and in `parts`, may count
  /// from any one origin; they are moved to where the pages come to lie.
  void add_chunk(format::ChunkRecord record, ChunkParts parts);
  void end_row_group(std::uint64_t row_count, std::vector<format::SortingColumn> sorting);
  /// Writes the indexes and the footer, and closes the sink. Returns the file's size.
  std::uint64_t finish(const Metadata& key_values);

  /// Returns the chunks of the row group that has yet to end.
  const std::vector<format::ChunkRecord>& open_chunks() const { return open_chunks_; }
  std::size_t row_group_count() const { return row_groups_.size(); }

 private:
  std::string_view magic() const;

  const format::TableRecord& table_;
  io::ByteSink& sink_;
  std::optional<FileEncryptor> encryptor_;
  std::vector<format::RowGroupRecord> row_groups_;
  format::RowGroupRecord open_group_;
  std::vector<format::ChunkRecord> open_chunks_;
  std::vector<ChunkParts::Append> bloom_filters_;
  MutableBuffer column_indexes_;
  MutableBuffer offset_indexes_;
};

}  // namespace lamella::internal::file
