// WriteOptions, checked and with their defaults filled in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/codec.h"
#include "lamella/write.h"

namespace lamella::internal::write {

/// Page headers hold 32-bit sizes. Keeping pages and dictionaries under this leaves room for one
/// more sub-batch and for a codec's worst case.
inline constexpr std::size_t kMaxPageBytes = std::size_t{1} << 30;

struct Settings {
  codec::Codec codec;
  int level;
  /// Whether a second pass may try other levels.
  bool may_vary_level;
  /// Whether a chunk that the codec hardly shrinks is stored without it.
  bool may_skip_codec;
  bool uses_v2_pages;
  bool is_two_pass;
  bool may_use_modern_encodings;
  /// Whether the rows are spread over partitions or shards.
  bool has_many_files;

  /// A page ends once it reaches any of these.
  std::size_t page_bytes;
  std::size_t page_rows;
  std::size_t page_entries;
  /// Stands in for `page_bytes` where byte arrays are compressed without a dictionary.
  std::size_t text_page_bytes;

  /// A row group ends once one of its chunks has this many pages.
  std::size_t chunk_pages;
  std::uint64_t row_group_bytes;
  std::uint64_t row_group_rows;
  std::uint64_t file_rows;
  std::size_t batch_rows;
  std::size_t sub_batch_rows;

  std::uint64_t memory_limit;
  /// The most input that is taken at once, unless one row has more.
  std::uint64_t slice_bytes;
  /// The most that a sub-batch gathers, unless one row has more. Choosing its encoding takes many
  /// times as much.
  std::uint64_t sub_batch_bytes;

  /// Returns these settings for a part of the writer that has only `bytes` of its memory.
  Settings within(std::uint64_t bytes) const;
};

/// Returns the settings of a writer that may hold at most `share` bytes, however many its options
/// allow. Throws InvalidArgument.
Settings check_options(const WriteOptions& options, std::uint64_t share = UINT64_MAX);

}  // namespace lamella::internal::write
