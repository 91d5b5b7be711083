// Pages, from their stored bytes to what decoders can work on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "arrow/value_span.h"
#include "base/buffer.h"
#include "codec/codec.h"
#include "file/parquet_file.h"
#include "format/page_header.h"
#include "format/value_converter.h"
#include "lamella/batch.h"

namespace lamella::internal::file {

/// A data page, checked, decrypted and decompressed.
struct DataPage {
  std::size_t ordinal = 0;
  /// Where the page lies in the file. This is the caller's to set.
  std::uint64_t offset = 0;
  /// The rows that start in this page.
  RowRange rows{};
  std::size_t entry_count = 0;
  /// How many entries, from the first on, have had their values decompressed.
  std::size_t readable_count = 0;
  format::Encoding encoding = format::Encoding::Plain;
  /// Levels are in the RLE hybrid, without a length.
  Buffer repetition_levels{};
  Buffer definition_levels{};
  Buffer values{};
  /// In a repeated column, a bit for each entry that starts a row.
  std::vector<std::uint64_t> row_starts{};
  /// The memory that the page may keep alive.
  std::size_t held_bytes = 0;

  /// Returns whether the page's first entries belong to the previous page's last row.
  bool continues_row() const { return !row_starts.empty() && (row_starts[0] & 1) == 0; }
};

/// A dictionary page's entries in their working form.
struct Dictionary {
  std::size_t size = 0;
  Buffer values{};
  /// The bytes that string views point into. Empty if all strings are inline.
  Buffer heap{};
  /// Whether the entries are known to be valid text.
  bool is_utf8 = false;
  /// False if the entries are left as stored, and their codes then never reach a sink. That is so
  /// if many integers would be widened, or if some entry has no working form, which is an error
  /// only for the rows that use it.
  bool is_converted = true;

  /// The entries as an Arrow array of the output's type, and as one over the buffers above. The
  /// first batch that needs either makes it for all.
  mutable std::optional<Array> array{};
  mutable std::optional<Array> working_array{};
  mutable std::mutex array_mutex{};
};

/// What pages are held to as they are opened.
struct PageChecks {
  const Limits& limits;
  /// The most memory that one page may take.
  std::optional<std::uint64_t> memory_limit{};
  bool verifies_checksums = true;
};

/// Opens the pages of one column chunk. It knows each page's place, that is its file, row group,
/// column and ordinal, and names that in its errors. Immutable, so threads may share it.
class PageOpener {
 public:
  /// Borrows the file, the converter and the limits.
  PageOpener(const ParquetFile& file, std::size_t row_group, std::size_t leaf, codec::Codec codec,
             const format::ValueConverter& converter, const PageChecks& checks);

  /// Opens the data page that starts `stored`, header first. The page may be left unreadable after
  /// its first `wanted_count` entries.
  DataPage open_data(const Buffer& stored, std::size_t ordinal, std::uint64_t first_row = 0,
                     std::size_t wanted_count = SIZE_MAX) const;
  /// Opens the dictionary page that starts `stored`. Only with `checks_utf8` may the result say
  /// that its entries are valid text.
  std::shared_ptr<Dictionary> open_dictionary(const Buffer& stored, bool checks_utf8) const;

  /// Returns how many of a data page's first stored bytes `count_rows` is likely to need, or
  /// std::nullopt if its rows are best counted by opening it.
  std::optional<std::size_t> bytes_to_count_rows(const format::PageHeader& header) const;
  /// Returns how many rows start in the data page of a repeated column that starts `front`, by its
  /// repetition levels alone. No checksum is compared. Returns std::nullopt if the levels are
  /// damaged or do not end within `front`.
  std::optional<std::size_t> count_rows(const format::PageHeader& header,
                                        const Buffer& front) const;

  /// Throws LimitExceeded if a page that is stored in this many bytes is too large to fetch.
  void check_stored_bytes(std::uint64_t bytes) const;
  /// Throws LimitExceeded if the file is too small to be allowed this many level entries.
  void check_entry_count(std::uint64_t count) const;

 private:
  format::PageHeader read_header(const Buffer& stored, std::size_t ordinal) const;
  DataPage read_data(const Buffer& stored, std::size_t ordinal, std::uint64_t first_row,
                     std::size_t wanted_count) const;
  std::shared_ptr<Dictionary> read_dictionary(const Buffer& stored, bool checks_utf8) const;

  void check_page_bytes(std::uint64_t bytes) const;
  void check_memory(std::uint64_t bytes) const;
  Buffer checked_body(const Buffer& stored, const format::PageHeader& header,
                      std::size_t ordinal = 0) const;
  Buffer inflate(const format::PageHeader& header, const Buffer& stored, std::size_t size,
                 std::size_t wanted) const;
  void split_v1(const format::PageHeader& header, const Buffer& body, std::size_t wanted_bytes,
                DataPage& page) const;
  void split_v2(const format::PageHeader& header, Buffer rest, std::size_t wanted_bytes,
                DataPage& page) const;
  std::optional<std::size_t> front_bytes(const format::PageHeader& header, std::size_t count) const;

  const ParquetFile& file_;
  std::size_t row_group_;
  std::size_t leaf_;
  codec::Codec codec_;
  format::FieldLevels levels_;
  const format::ValueConverter& converter_;
  PageChecks checks_;
  /// Null unless the chunk is encrypted.
  const format::ModuleCipher* cipher_;
};

/// Returns how many of the page's first `entry_count` entries have a value.
std::size_t count_values(const DataPage& page, std::size_t entry_count,
                         format::FieldLevels max_levels);

}  // namespace lamella::internal::file
