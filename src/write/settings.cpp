#include "write/settings.h"

#include <algorithm>

#include "arrow/ipc_schema.h"
#include "base/fail.h"

namespace lamella::internal::write {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;
/// Finding one row costs a whole page of each column. Below this size, scans slow down.
constexpr std::size_t kDefaultPageBytes = 32 << 10;
/// Text compresses by what it has in common with earlier text, so it loses more to small pages.
constexpr std::size_t kDefaultTextPageBytes = 128 << 10;
/// Well-packed columns would otherwise have too few pages for their index to rule any out.
constexpr std::size_t kDefaultPageRows = 65536;
/// An encrypted chunk can have twice as many pages, which leaves room for the rows of one slice.
constexpr std::size_t kEncryptedChunkPages = 16384;

codec::Codec codec_of(Compression compression) {
  switch (compression) {
    case Compression::None: return codec::Codec::Uncompressed;
    case Compression::Snappy: return codec::Codec::Snappy;
    case Compression::Gzip: return codec::Codec::Gzip;
    case Compression::Lz4: return codec::Codec::Lz4Raw;
    case Compression::Brotli: return codec::Codec::Brotli;
    case Compression::Zstd:
    case Compression::Auto: return codec::Codec::Zstd;
  }
  fail<InvalidArgument>("unknown compression {}", static_cast<int>(compression));
}

template <class T>
T within(const char* option, T value, T lowest, T highest) {
  if (value < lowest || value > highest) {
    fail<InvalidArgument>("{} must be from {} to {}, not {}", option, lowest, highest, value);
  }
  return value;
}

std::uint64_t at_least(const char* option, std::uint64_t value, std::uint64_t lowest = 1) {
  if (value < lowest)
    fail<InvalidArgument>("{} must be at least {}, not {}", option, lowest, value);
  // Nothing is this large, and sums of sizes cannot overflow.
  return std::min(value, std::uint64_t{1} << 60);
}

int level_for(codec::Codec codec, std::optional<int> level) {
  const std::optional<codec::CompressionLevels> levels = codec::compression_levels(codec);
  if (levels) {
    return within("compression_level", level.value_or(levels->usual), levels->lowest,
                  levels->highest);
  }
  if (level) fail<InvalidArgument>("compression_level is only for zstd, gzip, brotli and lz4");
  return 0;
}

std::uint64_t slice_bytes_for(std::uint64_t memory) { return std::min(64 * kMiB, memory / 8); }

}  // namespace

Settings Settings::within(std::uint64_t bytes) const {
  Settings share = *this;
  share.memory_limit = bytes;
  share.slice_bytes = slice_bytes_for(bytes);
  share.sub_batch_bytes = std::min(sub_batch_bytes, share.slice_bytes);
  return share;
}

Settings check_options(const WriteOptions& options, std::uint64_t share) {
  if (options.timestamp_unit == TimeUnit::Second) {
    fail<InvalidArgument>("timestamp_unit cannot be seconds, which Parquet lacks");
  }
  for (const auto& pair : options.metadata) {
    if (pair.first != kArrowSchemaKey) continue;
    fail<InvalidArgument>("the metadata key \"{}\" is reserved", kArrowSchemaKey);
  }
  if (options.mode == WriteMode::ReplacePartitions && options.partition_by.empty()) {
    fail<InvalidArgument>("the mode replace_partitions needs partition_by");
  }
  at_least("max_open_files", options.max_open_files);
  const codec::Codec codec = codec_of(options.compression);
  const auto* choice = std::get_if<Encodings>(&options.encodings);
  const std::uint64_t row_group_bytes = at_least("row_group_bytes", options.row_group_bytes);
  const std::uint64_t batch_rows = at_least("batch_rows", options.batch_rows);
  const std::uint64_t own_limit =
      at_least("memory_limit",
               options.memory_limit.value_or(std::max(2048 * kMiB, 4 * row_group_bytes)), kMiB);
  const std::uint64_t memory_limit = std::clamp(share, kMiB, own_limit);
  return {
      .codec = codec,
      .level = level_for(codec, options.compression_level),
      .may_vary_level = codec == codec::Codec::Zstd && !options.compression_level,
      .may_skip_codec = options.compression == Compression::Auto && !options.compression_level &&
                        options.strategy != WriteStrategy::TwoPass,
      .uses_v2_pages = within("page_version", options.page_version, 1, 2) == 2,
      .is_two_pass = options.strategy == WriteStrategy::TwoPass,
      .may_use_modern_encodings = choice != nullptr && *choice == Encodings::Modern,
      .has_many_files = !options.partition_by.empty() || options.max_rows_per_file.has_value(),
      .page_bytes = within<std::uint64_t>(
          "page_bytes", options.page_bytes.value_or(kDefaultPageBytes), 1, kMaxPageBytes),
      .page_rows = options.page_bytes ? SIZE_MAX : kDefaultPageRows,
      .page_entries = std::size_t{1} << (options.page_bytes ? 26 : 20),
      .text_page_bytes = options.page_bytes.value_or(kDefaultTextPageBytes),
      .chunk_pages =
          std::holds_alternative<Encryption>(options.encrypt) ? kEncryptedChunkPages : SIZE_MAX,
      .row_group_bytes = row_group_bytes,
      .row_group_rows = at_least("row_group_rows", options.row_group_rows),
      .file_rows = at_least("max_rows_per_file", options.max_rows_per_file.value_or(UINT64_MAX)),
      .batch_rows = batch_rows,
      .sub_batch_rows = std::min(batch_rows, at_least("sub_batch_rows", options.sub_batch_rows)),
      .memory_limit = memory_limit,
      .slice_bytes = slice_bytes_for(memory_limit),
      .sub_batch_bytes = std::min(slice_bytes_for(memory_limit), std::max(kMiB, memory_limit / 32)),
  };
}

}  // namespace lamella::internal::write
