#include "table/writing/partition_keys.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <string_view>

#include "arrow/array_data.h"
#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "base/secrets.h"
#include "io/listing/hive_names.h"
#include "lamella/text.h"
#include "sql/field_path.h"
#include "table/directory/partition_value.h"
#include "text/value_writer.h"

namespace lamella::internal::table {
namespace {

/// The limit of the usual file systems. It holds in S3 too, so that a dataset can be copied.
constexpr std::size_t kMaxNameBytes = 255;

Field key_field(const Schema& schema, const sql::FieldPath& path) {
  Field field = sql::field_at(schema, path);
  field.type = Type(value_type(field.type));
  const bool is_flat = path.size() == 1 && !is_nested(field.type.id);
  if (!is_flat || field.type.id == TypeId::Duration) {
    fail<Unsupported>(
        "cannot partition by \"{}\": a key is a column that is neither nested nor a "
        "duration",
        sql::dotted_name(schema, path));
  }
  if (field.name.empty()) fail<InvalidArgument>("cannot partition by a column without a name");
  return field;
}

/// Numbers and times are spelled so that Spark takes them for what they are.
std::string text_of(const Field& field, const Array& column, std::size_t row) {
  if (column.type().id == TypeId::Dictionary) {
    return text_of(field, column.data().children[0], column.dictionary_index(row));
  }
  if (text::notation_of(field) >= text::Notation::Text) return std::string(column.bytes(row));
  TextBuffer buffer;
  text::ValueWriter(field, column).put_plain(row, buffer);
  std::string text(buffer.text());
  if (is_floating(field.type.id)) {
    std::erase(text, '+');
    const std::string word = to_lower(text);
    if (word.ends_with("nan")) return "NaN";
    if (word.find("inf") != std::string::npos)
      return text.starts_with('-') ? "-Infinity" : "Infinity";
    // Spark takes 1e20 for a decimal if one can hold it, and then the whole column for text.
    double number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (word.find('e') != std::string::npos && number == std::trunc(number) &&
        std::abs(number) < 1e38) {
      return fmt::format("{:.1f}", number);
    }
  } else if (field.type.id == TypeId::Timestamp) {
    std::ranges::replace(text, 'T', ' ');
    // Spark takes a time with a zone for text, and one without for a time in its session's zone.
    if (field.type.timezone == "UTC" && text.ends_with('Z')) text.pop_back();
    const std::size_t point = text.rfind('.');
    if (point != std::string::npos && is_digit(text.back())) {
      text.resize(text.find_last_not_of('0') + 1);
      if (text.ends_with('.')) text.pop_back();
    }
  }
  return text;
}

io::PartitionSegment segment_of(const Field& field, const Array& column, std::size_t row) {
  const std::optional<std::string_view> bytes = partition_bytes(column, row);
  if (!bytes) return {field.name, std::string(io::kHiveNull)};
  std::string text = text_of(field, column, row);
  const auto refuse = [&](const char* why) {
    fail<InvalidArgument>("the value \"{}\" of \"{}\" cannot name a directory: {}",
                          printable(clipped(text)), field.name, why);
  };
  if (text == io::kHiveNull) refuse("it stands for null");
  if (!is_floating(field.type.id) && parse_partition_value(text, field) != bytes) {
    refuse("it would not be read back the same");
  }
  if (io::partition_name(field.name, text).size() > kMaxNameBytes) {
    refuse("the name would be longer than 255 bytes");
  }
  return {field.name, std::move(text)};
}

}  // namespace

PartitionKeys::PartitionKeys(const Schema& schema, std::span<const std::string> partition_by) {
  for (const std::string& name : partition_by) {
    const sql::FieldPath path = sql::resolve_name(schema, name);
    if (std::ranges::count(key_columns_, path[0]) != 0) {
      fail<InvalidArgument>("partition_by names \"{}\" twice", name);
    }
    fields_.push_back(key_field(schema, path));
    key_columns_.push_back(path[0]);
  }
  stored_.metadata = schema.metadata;
  for (std::size_t column = 0; column < schema.fields.size(); ++column) {
    if (std::ranges::count(key_columns_, column) != 0) continue;
    stored_columns_.push_back(column);
    stored_.fields.push_back(schema.fields[column]);
  }
  // Rows that were read from partitions may bring the record of those.
  std::erase_if(stored_.metadata, [](const auto& pair) { return pair.first == kPartitionsKey; });
  if (!fields_.empty()) {
    if (stored_.fields.empty())
      fail<InvalidArgument>("partition_by leaves no column for the files");
    stored_.metadata.emplace_back(kPartitionsKey, encode_stored_schema({.fields = fields_}));
  }
}

std::optional<std::size_t> PartitionKeys::stored_position(std::size_t column) const {
  const auto found = std::ranges::find(stored_columns_, column);
  if (found == stored_columns_.end()) return std::nullopt;
  return found - stored_columns_.begin();
}

std::vector<Array> PartitionKeys::keys_of(const Batch& batch) const {
  std::vector<Array> keys;
  keys.reserve(key_columns_.size());
  for (const std::size_t column : key_columns_) keys.push_back(batch.columns()[column]);
  return keys;
}

/// The batch's own fields go along, since its types may differ in layout from the table's.
Batch PartitionKeys::stored_part(const Batch& batch) const {
  auto schema = std::make_shared<Schema>();
  std::vector<Array> columns;
  for (const std::size_t column : stored_columns_) {
    schema->fields.push_back(batch.schema().fields[column]);
    columns.push_back(batch.columns()[column]);
  }
  return {std::move(schema), std::move(columns), batch.row_count()};
}

std::string PartitionDirectories::path_of_nulls() const {
  std::string path;
  for (const Field& field : fields_) path += io::partition_name(field.name, io::kHiveNull) + '/';
  return path;
}

std::uint32_t PartitionDirectories::find(std::span<const Array> keys, std::size_t row) {
  bytes_.clear();
  for (const Array& key : keys) {
    const std::optional<std::string_view> bytes = partition_bytes(key, row);
    const std::size_t size = bytes ? bytes->size() : SIZE_MAX;
    bytes_.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(bytes.value_or(""));
  }
  if (const auto known = by_bytes_.find(bytes_); known != by_bytes_.end()) return known->second;

  std::vector<io::PartitionSegment> segments;
  segments.reserve(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    segments.push_back(segment_of(fields_[i], keys[i], row));
  std::string path = io::partition_path(segments);
  const auto [named, is_new] = by_path_.emplace(path, static_cast<std::uint32_t>(paths_.size()));
  if (is_new) paths_.push_back(std::move(path));
  by_bytes_.emplace(bytes_, named->second);
  return named->second;
}

}  // namespace lamella::internal::table
