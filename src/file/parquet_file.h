// An open file: its bytes, footer and schema.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/fail.h"
#include "format/file_schema.h"
#include "format/footer.h"
#include "format/writer_version.h"
#include "io/range_reader.h"
#include "io/storage.h"
#include "lamella/error.h"
#include "lamella/options.h"

namespace lamella::internal::file {

/// How much of a remote file's end to fetch at first: enough for the footer and the page indexes of
/// most, and still far less to wait for than a round trip.
inline constexpr std::uint64_t kTailBytes = 512 << 10;

class FileDecryptor;
struct OpenedFooter;

/// What it takes to open an encrypted file.
struct Decryption {
  static Decryption of(const ReadOptions& options, const io::Storage* storage) {
    return {options.keys, options.aad_prefix, options.require_encryption, storage};
  }

  /// Returns whether only an authentic footer will do.
  bool demands_proof() const { return is_required || !aad_prefix.empty(); }

  Keys keys{};
  std::string aad_prefix{};
  bool is_required = false;
  /// The storage in which to look for key material beside the file; by default the local disk.
  const io::Storage* storage = nullptr;
};

/// An open Parquet file. It is immutable, so any number of scans may share it.
class ParquetFile {
 public:
  /// Reads and checks the footer. Errors name the file.
  ///
  /// For a remote file whose tail has not come with its opening, `tail_bytes` are asked for at
  /// once. Unless `keeps_tail`, what they hold besides the footer is dropped.
  static std::shared_ptr<const ParquetFile> open(io::OpenedFile file, std::uint64_t tail_bytes,
                                                 bool keeps_tail, const Limits& limits,
                                                 const Decryption& decryption = {});

  /// Use `open`.
  ParquetFile(io::OpenedFile file, OpenedFooter footer, std::uint64_t bytes_read,
              const Limits& limits);

  std::string name() const { return source_->name(); }
  std::uint64_t size() const { return reader_.file_size(); }
  /// Fetches bytes for all but scans, which count and prefetch theirs with a reader of their own.
  io::RangeReader& reader() const { return reader_; }
  /// Returns the bytes between the first magic number and the footer.
  ByteRange body() const;
  /// Returns whether the range lies within the body.
  bool holds(ByteRange range) const;

  const ByteSource& source() const { return *source_; }
  const std::shared_ptr<const ByteSource>& shared_source() const { return source_; }
  /// Returns where to open the file again. That has no location if the caller gave the bytes.
  const io::StoredFile& origin() const { return origin_; }
  /// Returns whether the library itself opened the file, on a local disk.
  bool is_on_disk() const { return !origin_.location.empty() && !source_->request_cost(); }
  /// Throws IoError if a file on disk has been rewritten since it was opened, as any read would.
  void check_unchanged() const {
    if (is_on_disk()) source_->read(0, {});
  }
  /// Returns the end of a remote file, where the page indexes are, if it was kept.
  const Buffer& tail() const { return tail_; }
  const format::Footer& footer() const { return footer_; }
  /// Returns the size of the footer as it is stored.
  std::uint64_t footer_bytes() const { return footer_bytes_; }
  /// Returns null unless the file is encrypted.
  const FileDecryptor* decryptor() const { return decryptor_.get(); }
  const format::WriterVersion& writer() const { return writer_; }
  const std::vector<format::SchemaNode>& nodes() const { return nodes_; }
  const std::vector<format::LeafColumn>& leaves() const { return leaves_; }
  format::ColumnOrder column_order(std::size_t leaf) const;
  /// Returns the number of the row group's chunks: one for each leaf, but none if it has no rows.
  std::size_t chunk_count(std::size_t row_group) const {
    return footer_.row_groups()[row_group].row_count == 0 ? 0 : leaves_.size();
  }

  /// Returns what may be believed of the statistics of one of the leaf's chunks.
  format::StatisticsTrust trust(std::size_t leaf, const format::ColumnChunk& chunk) const {
    return trust(leaf, chunk, column_order(leaf), writer_);
  }
  /// Returns what could be believed of those statistics in a file with another order and writer.
  format::StatisticsTrust trust(std::size_t leaf, const format::ColumnChunk& chunk,
                                format::ColumnOrder order,
                                const format::WriterVersion& writer) const;

  /// Throws CorruptData if a row group's count of rows does not fit its first column's count of
  /// values. For answers that rest on the row counts alone.
  void check_row_counts() const;
  /// Throws CorruptData if the footer's total shows that its row groups leave rows out.
  void check_total_rows() const;

  /// Returns the Arrow schema, with INT96 timestamps in this unit, or else in the one that the file
  /// suggests.
  std::shared_ptr<const Schema> schema(std::optional<TimeUnit> int96_unit) const;
  const Schema& schema() const { return *schema_; }
  /// Returns the schema that `nodes()` mirror. It differs from `schema()` in that Variants are
  /// shredded as the file has them.
  const Schema& stored_schema() const { return *stored_schema_; }
  /// Returns the leaf's field within `stored_schema()`.
  const Field& field(std::size_t leaf) const { return *leaf_fields_[leaf]; }

  /// Runs `action`, adding this file to the place of any Error.
  template <class Action>
  auto naming_errors(Action action) const {
    return naming_file(source_->name(), action);
  }
  /// Runs `action`, adding this file, the row group and the column to the place of any Error.
  template <class Action>
  auto at_chunk(std::size_t row_group, std::size_t leaf, Action action) const {
    try {
      return action();
    } catch (Error& error) {
      error.set_file(name());
      error.set_row_group(row_group);
      error.set_column(leaves_[leaf].name);
      throw;
    }
  }

  /// `bytes_read` and `requests` return what opening the file cost.
  std::uint64_t bytes_read() const { return bytes_read_; }
  std::uint64_t requests() const { return requests_; }

 private:
  std::shared_ptr<const ByteSource> source_;
  mutable io::RangeReader reader_;
  io::StoredFile origin_;
  Buffer tail_;
  format::Footer footer_;
  std::uint64_t footer_bytes_;
  std::shared_ptr<const FileDecryptor> decryptor_;
  format::WriterVersion writer_;
  std::shared_ptr<const Schema> stored_schema_;
  std::shared_ptr<const Schema> schema_;
  std::vector<format::SchemaNode> nodes_;
  std::vector<format::LeafColumn> leaves_;
  std::vector<const Field*> leaf_fields_;
  bool has_int96_ = false;
  std::uint64_t bytes_read_;
  std::uint64_t requests_;
};

/// Runs `action`, adding the ordinal of a data page to the place of any Error.
template <class Action>
auto at_page(std::size_t ordinal, Action action) {
  try {
    return action();
  } catch (Error& error) {
    error.set_page(ordinal);
    throw;
  }
}

}  // namespace lamella::internal::file
