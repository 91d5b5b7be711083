#include "write_flags.h"

#include <array>
#include <string_view>

#include "flag_values.h"

namespace lamella::cli {
namespace {

using Text = const std::string&;

/// Each is in the order of its enumeration's members.
constexpr auto kCompressions =
    std::to_array<std::string_view>({"none", "snappy", "gzip", "lz4", "brotli", "zstd"});
constexpr auto kStrategies = std::to_array<std::string_view>({"single_pass", "two_pass"});
constexpr auto kEncodingSets = std::to_array<std::string_view>({"compatible", "modern"});
constexpr auto kEncodings = std::to_array<std::string_view>(
    {"plain", "dictionary", "rle", "delta_binary_packed", "delta_length_byte_array",
     "delta_byte_array", "byte_stream_split"});
/// From TimeUnit::Milli on.
constexpr auto kUnits = std::to_array<std::string_view>({"ms", "us", "ns"});

Flag flag(const char* name, const char* value_name, const char* help,
          void (*set)(Text, WriteOptions&), bool repeats = false) {
  const auto apply = [=](Text value, Request& request) {
    set(value, request.write ? *request.write : request.write.emplace());
  };
  return {name, value_name, help, apply, repeats};
}

void set_level(Text value, WriteOptions& options) {
  const bool is_negative = value.starts_with('-');
  const auto size = static_cast<int>(parse_count(value.substr(is_negative ? 1 : 0), 0, INT32_MAX));
  options.compression_level = is_negative ? -size : size;
}

void set_encodings(Text value, WriteOptions& options) {
  if (value.find('=') == std::string::npos) {
    options.encodings = static_cast<Encodings>(parse_choice(value, kEncodingSets));
    return;
  }
  ColumnEncodings by_column;
  for (const std::string& item : parse_list(value)) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos) throw Misuse("expected COLUMN=ENCODING, not '" + item + "'");
    by_column[item.substr(0, equals)] =
        static_cast<ColumnEncoding>(parse_choice(item.substr(equals + 1), kEncodings));
  }
  options.encodings = std::move(by_column);
}

void add_bloom_filters(Text value, WriteOptions& options) {
  for (std::string& name : parse_list(value)) options.bloom_filter.push_back(std::move(name));
}

void add_metadata(Text value, WriteOptions& options) {
  const std::size_t equals = value.find('=');
  if (equals == std::string::npos) throw Misuse("expected KEY=VALUE, not '" + value + "'");
  const std::string key = value.substr(0, equals);
  std::erase_if(options.metadata, [&](const auto& pair) { return pair.first == key; });
  options.metadata.emplace_back(key, value.substr(equals + 1));
}

}  // namespace

FlagGroup write_flags() {
  using To = WriteOptions&;
  return {
      "Parquet output",
      {flag("--compression", "NAME", "zstd, snappy, gzip, lz4, brotli or none (default: zstd)",
            [](Text value, To to) {
              to.compression = static_cast<Compression>(parse_choice(value, kCompressions));
            }),
       flag("--compression-level", "N", "For zstd, gzip, lz4 and brotli", set_level),
       flag("--write-strategy", "NAME", "single_pass or two_pass (default: single_pass)",
            [](Text value, To to) {
              to.strategy = static_cast<WriteStrategy>(parse_choice(value, kStrategies));
            }),
       flag("--encodings", "NAME", "compatible (the default), modern, or a=plain,b=dictionary",
            set_encodings),
       flag("--page-bytes", "SIZE", "Target size of a page before compression",
            [](Text value, To to) { to.page_bytes = parse_size(value); }),
       flag("--row-group-bytes", "SIZE", "Target stored size of a row group (default: 128MiB)",
            [](Text value, To to) { to.row_group_bytes = parse_size(value); }),
       flag("--row-group-rows", "N", "The most rows of a row group (default: 1048576)",
            [](Text value, To to) { to.row_group_rows = parse_count(value, 1); }),
       flag("--write-batch-rows", "N", "Rows between checks of a row group's size",
            [](Text value, To to) { to.batch_rows = parse_count(value, 1); }),
       flag("--sub-batch-rows", "N", "Rows between checks of a page's size",
            [](Text value, To to) { to.sub_batch_rows = parse_count(value, 1); }),
       flag("--max-rows-per-file", "N", "Write shards; -o is a directory or 'part-*.parquet'",
            [](Text value, To to) { to.max_rows_per_file = parse_count(value, 1); }),
       flag("--bloom-filter", "A,B", "Give these columns Bloom filters", add_bloom_filters, true),
       flag(
           "--page-version", "N", "1 or 2 (default: 1)",
           [](Text value, To to) { to.page_version = static_cast<int>(parse_count(value, 1, 2)); }),
       flag("--timestamp-unit", "NAME", "Convert timestamps to ms, us or ns, or fail on loss",
            [](Text value, To to) {
              to.timestamp_unit = static_cast<TimeUnit>(1 + parse_choice(value, kUnits));
            }),
       flag("--metadata", "KEY=VALUE", "Add a key-value to the footer", add_metadata, true)}};
}

}  // namespace lamella::cli
