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
#include "lamella/batch.h"
#include "scan/column/leaf_reading.h"

namespace lamella {

/// A data page, checked and decompressed.
struct DataPage {
  std::size_t ordinal = 0;
  /// In the file.
  std::uint64_t offset = 0;
  /// The rows that start in this page.
  RowRange rows{};
  std::size_t entry_count = 0;
  /// Of those, the first ones whose values were decompressed.
  std::size_t readable_count = 0;
  Encoding encoding = Encoding::Plain;
  /// Levels are in the RLE hybrid, without a length.
  Buffer repetition_levels{};
  Buffer definition_levels{};
  Buffer values{};
  /// In a repeated column, a bit for each entry that starts a row.
  std::vector<std::uint64_t> row_starts{};
  MemoryBudget::Charge charge{};

  /// Whether the page's first entries belong to the previous page's last row.
  bool continues_row() const { return !row_starts.empty() && (row_starts[0] & 1) == 0; }
};

/// A dictionary page's entries in their working form.
struct Dictionary {
  std::size_t size = 0;
  Buffer values{};
  /// Behind string views; empty if all are inline.
  Buffer heap{};
  /// Whether the entries are known to be valid text.
  bool is_utf8 = false;
  /// False if some entry has no working form, which is an error only for the rows that use it.
  /// The entries are then left as stored, and their codes never reach a sink.
  bool is_converted = true;
  MemoryBudget::Charge charge{};

  /// The entries as an Arrow array of the output's type, and as one over the buffers above. The
  /// first batch that needs either makes it for all.
  mutable std::optional<Array> array{};
  mutable std::optional<Array> working_array{};
  mutable std::mutex array_mutex{};
};

/// Both take a page from its header on, and ignore bytes after its end. A data page may be left
/// unreadable after its first `wanted_count` entries.
DataPage open_data_page(const Buffer& stored, std::uint64_t first_row, std::size_t wanted_count,
                        Codec codec, const LeafReading& leaf, const ReadEnvironment& environment);
std::shared_ptr<const Dictionary> open_dictionary_page(const Buffer& stored, Codec codec,
                                                       const LeafReading& leaf,
                                                       const ReadEnvironment& environment);

/// How many of the page's first `entry_count` entries have a value.
std::size_t count_values(const DataPage& page, std::size_t entry_count, const LeafReading& leaf);

/// Throws LimitExceeded if a page of this size could not be read within the memory limit.
void check_page_fits(std::uint64_t bytes, const ReadEnvironment& environment);

}  // namespace lamella
