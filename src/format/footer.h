// A file's FileMetaData. Column chunks, which are most of it, are parsed only when asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "format/column_chunk.h"
#include "format/schema_element.h"
#include "lamella/limits.h"

namespace lamella::internal::format {

struct SortingColumn {
  std::int32_t leaf = -1;
  bool is_descending = false;
  bool nulls_first = false;
};

class Footer;

/// Finds the keys of a file's encrypted column chunks.
class ChunkUnlocker {
 public:
  /// A chunk's cipher and metadata, which live as long as the unlocker.
  struct Unlocked {
    const ModuleCipher* cipher;
    /// The decrypted ColumnMetaData, or nothing if the chunk has no encrypted one.
    Bytes metadata;
  };

  virtual ~ChunkUnlocker() = default;
  /// Throws MissingKey or NotAuthentic.
  virtual Unlocked unlock(const Footer& footer, std::size_t row_group, std::size_t leaf,
                          const ChunkCrypto& chunk) const = 0;
};

class Footer {
 public:
  struct RowGroup {
    std::uint64_t first_row = 0;
    std::uint64_t row_count = 0;
    std::size_t first_chunk = 0;
    std::size_t chunk_count = 0;
    /// The order that the writer claims for the rows. Its leaves have not been checked.
    std::vector<SortingColumn> sorting{};
  };

  /// Makes one pass over `bytes`, noting where each column chunk starts. Throws CorruptData, or
  /// LimitExceeded past `schema_fields`.
  explicit Footer(Buffer bytes, const Limits& limits = {});

  const std::vector<SchemaElement>& schema() const { return schema_; }
  const std::vector<RowGroup>& row_groups() const { return row_groups_; }
  /// Returns the sum of the row groups' rows. The footer's own count is sometimes zero.
  std::uint64_t row_count() const { return row_count_; }
  /// Returns the footer's own count of rows.
  std::int64_t declared_rows() const { return declared_rows_; }
  const std::string& created_by() const { return created_by_; }
  const Metadata& key_values() const { return key_values_; }
  /// Returns the order of each leaf, or an empty list. A faulty file may have another number.
  const std::vector<ColumnOrder>& column_orders() const { return column_orders_; }

  /// Parses one column chunk. `leaf` is below the row group's chunk count. The statistics borrow
  /// from the footer. An encrypted chunk is unlocked, or else this throws as the unlocker does.
  ColumnChunk column_chunk(std::size_t row_group, std::size_t leaf) const;
  /// Works as `column_chunk` does but asks for no key, and so gives only what is in the clear.
  ColumnChunk locked_chunk(std::size_t row_group, std::size_t leaf) const;
  /// Returns, for each leaf, the names of the elements from below the root down to it. The schema
  /// must be known to form a tree.
  std::vector<std::vector<std::string>> leaf_paths() const;

  /// Returns what a plaintext footer says of its file's encryption, if that is encrypted.
  const std::optional<FileCrypto>& signing() const { return signing_; }
  void set_unlocker(std::shared_ptr<const ChunkUnlocker> unlocker) {
    unlocker_ = std::move(unlocker);
  }

  /// Returns the footer as it is stored, or as it was before it was encrypted.
  Bytes bytes() const { return bytes_.bytes(); }
  /// Returns how many of the stored bytes follow the FileMetaData.
  std::size_t trailing_bytes() const { return trailing_bytes_; }

 private:
  void read_schema(ThriftReader& in, const Limits& limits);
  void read_row_group(ThriftReader& in);

  Buffer bytes_;
  std::size_t trailing_bytes_ = 0;
  std::vector<SchemaElement> schema_;
  std::vector<RowGroup> row_groups_;
  std::vector<std::uint32_t> chunk_offsets_;
  std::uint64_t row_count_ = 0;
  std::int64_t declared_rows_ = 0;
  std::string created_by_;
  Metadata key_values_;
  std::vector<ColumnOrder> column_orders_;
  std::optional<FileCrypto> signing_;
  std::shared_ptr<const ChunkUnlocker> unlocker_;
};

}  // namespace lamella::internal::format
