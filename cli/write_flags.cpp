// The flags for WriteOptions.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "flag_values.h"
#include "flags.h"

namespace lamella::cli {
namespace {

/// Each is in the order of its enumeration's members.
constexpr auto kEncodingSets = std::to_array<std::string_view>({"compatible", "modern"});
constexpr auto kEncodings = std::to_array<std::string_view>(
    {"plain", "dictionary", "rle", "delta_binary_packed", "delta_length_byte_array",
     "delta_byte_array", "byte_stream_split"});

using To = WriteOptions&;

/// Makes the flag note its option's name in the request.
Flag noting(Flag flag) {
  std::string option = flag.names.substr(flag.names.starts_with("--write-") ? 8 : 2);
  std::ranges::replace(option, '-', '_');
  flag.apply = [option, apply = flag.apply](Text value, Request& request) {
    apply(value, request);
    request.write_options_given.push_back(option);
  };
  return flag;
}

Flag flag(const char* name, const char* value_name, const char* help, void (*set)(Text, To),
          bool repeats = false) {
  return noting({name, value_name, help,
                 [=](Text value, Request& request) { set(value, request.write); }, repeats});
}

/// `names` are in the order of an enumeration's members.
Flag choice(const char* name, const char* help, const Words& names, std::string_view usual,
            void (*set)(std::size_t, To)) {
  return noting(choice_flag(name, help, names, usual,
                            [=](std::size_t i, Request& request) { set(i, request.write); }));
}

template <std::vector<std::string> WriteOptions::* Member>
void add_names(Text value, To to) {
  for (std::string& name : parse_list(value)) (to.*Member).push_back(std::move(name));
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

void add_metadata(Text value, WriteOptions& options) {
  const auto added = parse_pair(value, "KEY=VALUE");
  std::erase_if(options.metadata, [&](const auto& pair) { return pair.first == added.first; });
  options.metadata.push_back(added);
}

}  // namespace

FlagGroup write_flags() {
  return {
      "Parquet output",
      {flag("--sort-by", "A,B", "Sort the rows by these columns; 'a DESC' descends",
            add_names<&WriteOptions::sort_by>, true),
       flag("--partition-by", "A,B", "Write Hive directories, such as day=2024-01-01",
            add_names<&WriteOptions::partition_by>, true),
       choice("--mode", "For a directory", {"create", "append", "replace_partitions", "overwrite"},
              "create", [](std::size_t i, To to) { to.mode = static_cast<WriteMode>(i); }),
       flag("--max-open-files", "N", "The most partitions open at once (default: 128)",
            [](Text value, To to) {
              to.max_open_files = static_cast<unsigned>(parse_count(value, 1, UINT32_MAX));
            }),
       choice("--compression", "The codec", {"none", "snappy", "gzip", "lz4", "brotli", "zstd"},
              "zstd", [](std::size_t i, To to) { to.compression = static_cast<Compression>(i); }),
       flag("--compression-level", "N", "For zstd, gzip, lz4 and brotli", set_level),
       choice("--write-strategy", "Choice of encodings", {"single_pass", "two_pass"}, "single_pass",
              [](std::size_t i, To to) { to.strategy = static_cast<WriteStrategy>(i); }),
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
       flag("--bloom-filter", "A,B", "Give these columns Bloom filters",
            add_names<&WriteOptions::bloom_filter>, true),
       flag(
           "--page-version", "N", "1 or 2 (default: 1)",
           [](Text value, To to) { to.page_version = static_cast<int>(parse_count(value, 1, 2)); }),
       choice("--timestamp-unit", "Convert timestamps, or fail on loss", {"ms", "us", "ns"}, "",
              [](std::size_t i, To to) { to.timestamp_unit = static_cast<TimeUnit>(1 + i); }),
       flag("--metadata", "KEY=VALUE", "Add a key-value to the footer", add_metadata, true)}};
}

}  // namespace lamella::cli
