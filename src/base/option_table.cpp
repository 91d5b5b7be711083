// Declares every option. To add one, add its member to the aggregate and a line here.
#include "lamella/option_table.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/ascii.h"
#include "base/option_values.h"

namespace lamella {
namespace option_values {

using enum OptionKind;
using enum OptionGroup;

/// Adds to `info` what follows from the member's type: its choices and its largest value.
template <class T>
constexpr void describe_type(OptionInfo& info) {
  if constexpr (std::is_enum_v<T>) {
    if (info.choices.empty()) info.choices = kNames<T>;
  } else if constexpr (std::integral<T> && sizeof(T) == 4) {
    info.most = std::min<std::uint64_t>(info.most, INT32_MAX);
  } else if constexpr (requires { typename T::value_type; }) {
    describe_type<typename T::value_type>(info);
  }
}

/// Returns the bytes of a size that is given as text, and any other value as it is.
OptionValue as_bytes(const OptionValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return value;
  const std::optional<std::uint64_t> bytes = parse_size(*text);
  if (!bytes) fail<InvalidArgument>("the value is not a size such as 4096, 64KiB or 1.5GB");
  return *bytes;
}

template <auto Member>
constexpr auto option(std::string_view name, OptionKind kind, OptionGroup group,
                      std::string_view help, OptionInfo info = {}) {
  info.name = name;
  info.kind = kind;
  info.group = group;
  info.help = help;
  return [&]<class T, class Options>(T Options::*) {
    describe_type<T>(info);
    using Value = const OptionValue&;
    return Option<Options>{
        info, [](const Options& from) { return to_value(from.*Member); },
        kind == Size ? +[](Options& to, Value size) { to.*Member = from_value<T>(as_bytes(size)); }
                     : +[](Options& to, Value value) { to.*Member = from_value<T>(value); }};
  }(Member);
}

constexpr OptionInfo kPositive{.least = 1};

using Read = ReadOptions;
constexpr std::array kRead = {
    option<&Read::threads>("threads", Integer, Run, "Threads at work (default: all usable cores)"),
    option<&Read::memory_limit>("memory_limit", Size, Run,
                                "The most memory to hold, such as 256MiB"),
    option<&Read::temp_directory>("temp_directory", Path, Run,
                                  "For spills and standard input (default: TMPDIR)"),

    option<&Read::strings>("strings", Choice, Columns, "Layout of strings"),
    option<&Read::int96_unit>("int96_unit", Choice, Columns, "Unit of INT96 timestamps"),
    option<&Read::legacy_calendar>("legacy_calendar", Choice, Columns,
                                   "For Spark's and Hive's Julian dates"),
    option<&Read::text_as_binary>("text_as_binary", Switch, Columns,
                                  "Read text as binary, for text that is not UTF-8"),
    option<&Read::narrow_decimals>("narrow_decimals", Switch, Columns,
                                   "Read decimals of up to 18 digits into 32 or 64 bits"),
    option<&Read::row_number_column>("row_number_column", Text, Columns,
                                     "Add a column of row numbers"),
    option<&Read::filename_column>("filename_column", Text, Columns,
                                   "Add a column that names each row's file"),

    option<&Read::schema>("schema", TableSchema, Table,
                          "The table's columns (default: the union of the files')"),
    option<&Read::strict_schema>("strict_schema", Switch, Table,
                                 "Refuse files whose columns differ"),
    option<&Read::binary_as_text>("binary_as_text", Switch, Table,
                                  "Read binary without an annotation as text"),
    option<&Read::partition_types>("partition_types", Types, Table,
                                   "Types of partition columns, such as day=date,zip=text"),
    option<&Read::partition_null>("partition_null", Text, Table,
                                  "The value in a directory's name that means null",
                                  {.value_name = "TEXT"}),
    option<&Read::skip_damaged>("skip_damaged", Switch, Table,
                                "Leave out files with damaged footers, and warn"),
    option<&Read::require_encryption>("require_encryption", Switch, Table,
                                      "Refuse Parquet files that are not encrypted"),
    option<&Read::table_format>("table_format", Choice, Table,
                                "With none, read files whatever a log says"),
    option<&Read::version>("version", Integer, Table,
                           "Delta version or Iceberg snapshot id (default: the latest)",
                           {.flag = "table-version", .least = -INT64_MAX, .most = INT64_MAX}),
    option<&Read::as_of>("as_of", Text, Table, "Read a Delta or Iceberg table as it was then",
                         {.value_name = "TIME"}),

    option<&Read::batch_rows>("batch_rows", Integer, Tuning, "Rows in each batch", kPositive),
    option<&Read::cache_bytes>("cache_bytes", Size, Tuning,
                               "The most kept between testing a column and returning it"),
    option<&Read::page_cache_bytes>("page_cache_bytes", Size, Tuning,
                                    "The most kept between lookups of rows by number"),
    option<&Read::strategy>("strategy", Choice, Tuning, "Running of predicates"),
    option<&Read::selection>("selection", Choice, Tuning, "Decoding of selected rows"),
    option<&Read::pruning>("pruning", Choices, Tuning, "Which of these may rule rows out"),
    option<&Read::verify_checksums>("verify_checksums", Switch, Tuning,
                                    "Compare pages with their checksums (the default)",
                                    {.help_for_off = "Read pages without that comparison"}),

    option<&Read::request_bytes>("request_bytes", Size, Storage, "The most bytes of one request",
                                 kPositive),
    option<&Read::request_gap_bytes>("request_gap_bytes", Size, Storage,
                                     "Fetch ranges this close by one request"),
    option<&Read::concurrent_requests>("concurrent_requests", Integer, Storage,
                                       "The most requests in flight", kPositive),
};

using Write = WriteOptions;
constexpr std::array kWrite = {
    option<&Write::threads>("threads", Integer, Run, "Threads at work (default: all usable cores)"),
    option<&Write::memory_limit>("memory_limit", Size, Run, "The most memory to hold"),
    option<&Write::temp_directory>("temp_directory", Path, Run, "For sorts (default: TMPDIR)"),

    option<&Write::sort_by>("sort_by", ColumnNames, Layout,
                            "Sort the rows by these columns; 'a DESC' descends"),
    option<&Write::partition_by>("partition_by", ColumnNames, Layout,
                                 "Write Hive directories, such as day=2024-01-01"),
    option<&Write::mode>("mode", Choice, Layout, "For a directory"),
    option<&Write::compression>("compression", Choice, Layout,
                                "The codec; auto is zstd where it pays"),
    option<&Write::compression_level>("compression_level", Integer, Layout,
                                      "For zstd, gzip, lz4 and brotli", {.least = INT32_MIN}),
    option<&Write::strategy>("strategy", Choice, Layout, "Choice of encodings",
                             {.flag = "write-strategy"}),
    option<&Write::encodings>(
        "encodings", ColumnChoice, Layout, "By column, as in a=plain,b=dictionary, or for all",
        {.choices = kNames<Encodings>, .column_choices = kNames<ColumnEncoding>}),
    option<&Write::page_bytes>("page_bytes", Size, Layout,
                               "Target size of a page before compression", kPositive),
    option<&Write::row_group_bytes>("row_group_bytes", Size, Layout,
                                    "Target stored size of a row group", kPositive),
    option<&Write::row_group_rows>("row_group_rows", Integer, Layout,
                                   "The most rows of a row group", kPositive),
    option<&Write::batch_rows>("batch_rows", Integer, Layout,
                               "Rows between checks of a row group's size",
                               {.flag = "write-batch-rows", .least = 1}),
    option<&Write::sub_batch_rows>("sub_batch_rows", Integer, Layout,
                                   "Rows between checks of a page's size", kPositive),
    option<&Write::max_rows_per_file>("max_rows_per_file", Integer, Layout,
                                      "Write shards, to a directory or 'part-*.parquet'",
                                      kPositive),
    option<&Write::bloom_filter>("bloom_filter", ColumnNames, Layout,
                                 "Give these columns Bloom filters"),
    option<&Write::page_version>("page_version", Integer, Layout, "1 or 2",
                                 {.least = 1, .most = 2}),
    option<&Write::float_order>("float_order", Choice, Layout, "Order of the statistics of floats"),
    option<&Write::timestamp_unit>("timestamp_unit", Choice, Layout,
                                   "Convert timestamps, or fail on loss",
                                   {.choices = std::span(kNames<TimeUnit>).subspan(1)}),

    option<&Write::metadata>("metadata", KeyValues, Footer, "Add a key-value to the footer"),
    option<&Write::max_open_files>("max_open_files", Integer, Tuning,
                                   "The most partitions open at once", kPositive),
};

constexpr auto kDecimalMarks = names(".", ",");

using In = InputOptions;
constexpr std::array kInput = {
    option<&In::format>("input_format", Choice, Parsing, "The inputs' format"),
    option<&In::encoding>("encoding", Text, Parsing,
                          "The text's encoding, as iconv names it (default: utf-8)"),
    option<&In::separator>("separator", Character, Parsing,
                           "What stands between fields, such as ';' or tab"),
    option<&In::header>("header", Switch, Parsing, "The first row names the columns",
                        {.help_for_off = "The first row is data"}),
    option<&In::quotes>("quotes", Switch, Parsing, "Quotation marks enclose values",
                        {.help_for_off = "Quotation marks are ordinary characters"}),
    option<&In::skip_rows>("skip_rows", Integer, Parsing, "Lines to skip above the header"),
    option<&In::decimal>("decimal", Choice, Parsing, "The decimal mark",
                         {.value_name = "CHAR", .choices = kDecimalMarks}),
    option<&In::date_order>("date_order", Choice, Parsing, "Of dates such as 01/02/03"),
    option<&In::null_values>("null_values", Texts, Parsing, "A value that means null",
                             {.flag = "null"}),
    option<&In::keep_empty_rows>("keep_empty_rows", Switch, Parsing,
                                 "Keep rows of bare separators at the end of a file"),
    option<&In::types>("types", TypeNames, Parsing, "A column's SQL type, such as zip=text",
                       {.flag = "type"}),
    option<&In::all_text>("all_text", Switch, Parsing, "Every column without a given type is text"),
    option<&In::max_record_bytes>("max_record_bytes", Size, Parsing, "The longest row"),
    option<&In::rejects>("rejects", Path, Parsing,
                         "Set bad rows aside in this .csv or .jsonl file, and go on"),
};

using Remote = StorageOptions;
constexpr std::array kStorage = {
    option<&Remote::endpoint>("endpoint", Text, Storage, "A service that stands in for the cloud's",
                              {.value_name = "URL"}),
    option<&Remote::region>("region", Text, Storage, "The bucket's region"),
    option<&Remote::profile>("profile", Text, Storage, "A profile of the AWS configuration files"),
    option<&Remote::access_key>("access_key", Text, Storage, "Better given as AWS_ACCESS_KEY_ID",
                                {.value_name = "KEY"}),
    option<&Remote::secret_key>("secret_key", Text, Storage,
                                "Better given as AWS_SECRET_ACCESS_KEY", {.value_name = "KEY"}),
    option<&Remote::session_token>("session_token", Text, Storage,
                                   "Better given as AWS_SESSION_TOKEN", {.value_name = "TOKEN"}),
    option<&Remote::anonymous>("anonymous", Switch, Storage, "Send unsigned requests"),
    option<&Remote::headers>("headers", Headers, Storage, "Send this header too"),
    option<&Remote::ca_file>("ca_file", Path, Storage, "Trust these certificates, in PEM form"),
    option<&Remote::retries>("retries", Integer, Storage, "Repeats of a request that failed"),
    option<&Remote::timeout_seconds>("timeout_seconds", Seconds, Storage,
                                     "The longest wait without progress"),
    option<&Remote::origins>("origins", Texts, Storage,
                             "Who gets the headers (default: the first URL's host)",
                             {.value_name = "URL"}),
    option<&Remote::token>("token", Text, Storage, "A bearer token, better given as HF_TOKEN",
                           {.value_name = "TOKEN"}),
    option<&Remote::addressing>("addressing", Choice, Storage, "Where S3 is told the bucket"),
    option<&Remote::requester_pays>("requester_pays", Switch, Storage,
                                    "Accept the charges for another's bucket"),
    option<&Remote::server_side_encryption>("server_side_encryption", Text, Storage,
                                            "For S3, such as AES256 or aws:kms"),
    option<&Remote::kms_key>("kms_key", Text, Storage, "Encrypt new objects with this managed key",
                             {.value_name = "ID"}),
    option<&Remote::customer_key>("customer_key", Text, Storage, "Your own key for S3, in Base64",
                                  {.value_name = "KEY"}),
    option<&Remote::service_account>("service_account", Path, Storage,
                                     "A Google service account's JSON key"),
    option<&Remote::billing_project>("billing_project", Text, Storage,
                                     "The Google project that pays for requests"),
    option<&Remote::account_name>("account_name", Text, Storage, "The Azure storage account"),
    option<&Remote::account_key>("account_key", Text, Storage, "Better given as AZURE_STORAGE_KEY",
                                 {.value_name = "KEY"}),
    option<&Remote::sas_token>("sas_token", Text, Storage,
                               "Better given as AZURE_STORAGE_SAS_TOKEN", {.value_name = "TOKEN"}),
    option<&Remote::connection_string>("connection_string", Text, Storage,
                                       "Better given as AZURE_STORAGE_CONNECTION_STRING",
                                       {.value_name = "TEXT"}),
    option<&Remote::tenant_id>("tenant_id", Text, Storage, "The tenant of an Azure client",
                               {.value_name = "ID"}),
    option<&Remote::client_id>("client_id", Text, Storage, "An Azure client or managed identity",
                               {.value_name = "ID"}),
    option<&Remote::client_secret>("client_secret", Text, Storage,
                                   "Better given as AZURE_CLIENT_SECRET", {.value_name = "SECRET"}),
};

template <auto Member>
constexpr auto limit(std::string_view name, OptionKind kind, std::string_view help,
                     std::uint64_t most = UINT64_MAX) {
  return option<Member>(name, kind, Safety, help, {.least = 1, .most = most});
}

/// The depths keep recursion within any thread's stack, and a schema's levels within a byte.
constexpr std::array kLimits = {
    limit<&Limits::footer_bytes>("footer_bytes", Size, "A file's footer"),
    limit<&Limits::schema_depth>("schema_depth", Integer, "Nested types", Limits().schema_depth),
    limit<&Limits::schema_fields>("schema_fields", Integer, "A file's columns and groups"),
    limit<&Limits::values_per_byte>("values_per_byte", Integer, "Values for each byte of a file"),
    limit<&Limits::page_bytes>("page_bytes", Size, "A page, stored or decompressed"),
    limit<&Limits::compression_ratio>("compression_ratio", Integer, "A page's decompression"),
    limit<&Limits::value_bytes>("value_bytes", Size, "A string, binary value or list"),
    limit<&Limits::expression_depth>("expression_depth", Integer, "Nested expressions",
                                     Limits().expression_depth),
    limit<&Limits::expression_bytes>("expression_bytes", Size, "The text of SQL"),
    limit<&Limits::record_bytes>("record_bytes", Size, "A row of CSV or JSON", 1 << 30),
};

}  // namespace option_values

std::string OptionInfo::flag_name() const {
  std::string spelled = "--" + std::string(flag.empty() ? name : flag);
  std::ranges::replace(spelled, '_', '-');
  return spelled;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  double bytes = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, bytes, std::chars_format::fixed);
  if (const std::string unit = to_lower(trimmed({stop, end})); !unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || (rest != "b" && rest != "ib")) return std::nullopt;
    bytes *= std::pow(rest == "b" ? 1000 : 1024, power + 1);
  }
  const bool is_in_range = bytes >= 0 && bytes < 0x1p64;
  if (error != std::errc() || !is_in_range) return std::nullopt;
  return static_cast<std::uint64_t>(std::round(bytes));
}

std::span<const Option<ReadOptions>> option_table(const ReadOptions&) {
  return option_values::kRead;
}
std::span<const Option<WriteOptions>> option_table(const WriteOptions&) {
  return option_values::kWrite;
}
std::span<const Option<InputOptions>> option_table(const InputOptions&) {
  return option_values::kInput;
}
std::span<const Option<StorageOptions>> option_table(const StorageOptions&) {
  return option_values::kStorage;
}
std::span<const Option<Limits>> option_table(const Limits&) { return option_values::kLimits; }

}  // namespace lamella
