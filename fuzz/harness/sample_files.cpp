#include "harness/sample_files.h"

#include <algorithm>
#include <array>
#include <bit>

#include "arrow/sample_arrays.h"
#include "harness/checks.h"

namespace lamella::fuzz {
namespace {

/// An arithmetic progression, whose terms are taken in runs and in or out of order.
class Numbers {
 public:
  explicit Numbers(Choices& choices)
      : first_(choices.number()),
        step_(choices.one_in(2) ? choices.number() : 1),
        distinct_(choices.pick({1 << 20, 300, 17, 5, 2, 1})),
        run_(choices.pick({1, 1, 3, 9, 70})),
        shuffle_(choices.one_in(2) ? choices.byte() : 0) {}

  std::uint64_t operator[](std::size_t row) const {
    const std::uint64_t term = row / run_;
    return first_ +
           (step_ * ((shuffle_ == 0 ? term : Choices::scramble(term + shuffle_)) % distinct_));
  }

 private:
  std::uint64_t first_;
  std::uint64_t step_;
  std::size_t distinct_;
  std::size_t run_;
  std::size_t shuffle_;
};

std::vector<bool> choose_validity(const Field& field, std::size_t length, Choices& choices) {
  std::vector<bool> valid(length, field.type.id != TypeId::Null);
  if (!field.nullable || field.type.id == TypeId::Null || choices.one_in(3)) return valid;
  const Numbers numbers(choices);
  const std::size_t nulls_in_eight = choices.pick({1, 1, 4, 7});
  for (std::size_t row = 0; row < length; ++row) valid[row] = numbers[row] % 8 >= nulls_in_eight;
  return valid;
}

/// Floats are either quarters or any bits, NaNs among them.
std::string fixed_value(const Type& type, std::uint64_t number, bool is_quarters) {
  const double quarters = static_cast<double>(static_cast<std::int64_t>(number)) / 4;
  if (type.id == TypeId::Float64 && is_quarters) number = std::bit_cast<std::uint64_t>(quarters);
  if (type.id == TypeId::Float32 && is_quarters) {
    number = std::bit_cast<std::uint32_t>(static_cast<float>(quarters));
  }
  if (type.id == TypeId::Time32 || type.id == TypeId::Time64) {
    number %= 86'400 * ticks_per_second(type.unit);
  }
  // Each decimal digit has room for 0.415 bytes.
  const std::size_t size = is_decimal(type.id) ? type.precision * 415 / 1000 : slot_width(type);
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(number >> (i % 8 * 8));
  bytes.resize(slot_width(type), (bytes.back() & 0x80) != 0 ? '\xFF' : '\0');
  return bytes;
}

Buffer choose_fixed_values(const Type& type, std::size_t length, Choices& choices) {
  const Numbers numbers(choices);
  if (type.id == TypeId::Boolean) {
    std::vector<bool> bits(length);
    for (std::size_t row = 0; row < length; ++row) bits[row] = numbers[row] % 2 == 1;
    return samples::bits_of(bits);
  }
  const bool is_quarters = choices.one_in(2);
  std::string bytes;
  for (std::size_t row = 0; row < length; ++row)
    bytes += fixed_value(type, numbers[row], is_quarters);
  return Buffer::copy_of(bytes_of(bytes));
}

Array choose_strings(TypeId id, const std::vector<bool>& valid, Choices& choices) {
  const std::string_view piece = is_text(id)
                                     ? choices.pick({"a", "é", "日", "\U0010FFFF", "\x7F", " "})
                                     : choices.pick({"a", "\xFF", "\x80"});
  std::string stem;
  for (int left = choices.pick({0, 0, 1, 4, 11, 43, 130}); left > 0; --left) stem += piece;
  const Numbers numbers(choices);
  std::vector<std::optional<std::string>> values(valid.size());
  for (std::size_t row = 0; row < valid.size(); ++row) {
    const auto number = static_cast<std::int64_t>(numbers[row]);
    if (valid[row]) values[row] = number % 7 == 0 ? stem : stem + std::to_string(number);
  }
  return samples::strings(id, values);
}

void fill_nested(ArrayData& data, Choices& choices) {
  const Type& type = *data.type;
  std::size_t child_length = data.length * (type.id == TypeId::FixedList ? type.fixed_size : 1);
  if (type.id != TypeId::Struct && type.id != TypeId::FixedList) {
    const Numbers numbers(choices);
    const bool is_list = is_list_like(type.id);
    const std::size_t limit = is_list ? choices.pick({2, 3, 5}) : choices.pick({1, 3, 100});
    std::vector<std::size_t> slots(data.length + 1);
    for (std::size_t row = 1; row <= data.length; ++row) {
      slots[row] = (is_list ? slots[row - 1] : 0) + (numbers[row] % limit);
    }
    data.values = samples::numbers_of(slots, is_list ? offset_width(type.id) : slot_width(type));
    child_length = is_list ? slots.back() : limit;
  }
  for (Field child : type.children) {
    child.nullable &= type.id != TypeId::Dictionary;
    data.children.push_back(choose_array(child, child_length, choices));
  }
}

Type choose_flat_type(Choices& choices) {
  Type type{.id = static_cast<TypeId>(choices.below(static_cast<int>(TypeId::FixedBinary) + 1))};
  if (choices.one_in(5)) type.id = TypeId::String;
  if (type.id == TypeId::Date64) type.id = TypeId::Date32;
  if (is_decimal(type.id)) {
    const int most = std::array{9, 18, 38, 76}[std::countr_zero(slot_width(type) / 4)];
    type.precision = most - static_cast<int>(choices.below(most - 2));
    type.scale = static_cast<int>(choices.below(type.precision + 1));
  }
  if (type.id == TypeId::Time32) type.unit = TimeUnit::Milli;
  if (type.id == TypeId::Time64) type.unit = choices.pick({TimeUnit::Micro, TimeUnit::Nano});
  if (type.id == TypeId::Timestamp || type.id == TypeId::Duration) {
    type.unit = choices.pick({TimeUnit::Milli, TimeUnit::Micro, TimeUnit::Nano});
  }
  if (type.id == TypeId::Timestamp) type.timezone = choices.pick({"", "UTC", "Asia/Tokyo"});
  if (type.id == TypeId::FixedBinary)
    type.fixed_size = choices.pick({1, 2, 3, 4, 8, 12, 16, 37, 140});
  return type;
}

Field choose_field(std::string name, std::size_t depth, Choices& choices) {
  Field field{.name = std::move(name), .nullable = !choices.one_in(4)};
  Type& type = field.type;
  const auto child = [&](const char* child_name) {
    return choose_field(child_name, choices.below(depth), choices);
  };
  if (depth == 0) {
    type = choose_flat_type(choices);
    if (type.id == TypeId::Null) field.nullable = true;
    if (type.id > TypeId::Boolean && choices.one_in(8)) {
      type = samples::dictionary_of(type, choices.pick({TypeId::Int32, TypeId::Int8}));
    }
    return field;
  }
  type.id = choices.pick(
      {TypeId::List, TypeId::Struct, TypeId::Map, TypeId::LargeList, TypeId::FixedList});
  if (type.id == TypeId::Map) {
    const Type key{.id = choices.pick({TypeId::String, TypeId::Int32})};
    type = samples::map_of(key, child("value").type);
  } else if (type.id == TypeId::Struct) {
    type.children = {child("x"), child("y")};
  } else {
    type.children = {child("element")};
    if (type.id == TypeId::FixedList) type.fixed_size = choices.pick({1, 2, 3});
  }
  return field;
}

void list_leaves(const Type& type, std::vector<TypeId>& leaves) {
  if (type.children.empty()) leaves.push_back(type.id);
  for (const Field& child : type.children) list_leaves(child.type, leaves);
}

bool can_have_bloom_filter(const Type& type) {
  std::vector<TypeId> leaves;
  list_leaves(type, leaves);
  return std::ranges::none_of(
      leaves, [](TypeId id) { return id <= TypeId::Boolean || id == TypeId::Float16; });
}

ColumnEncoding choose_encoding(const Type& type, Choices& choices) {
  using enum ColumnEncoding;
  if (type.id == TypeId::Boolean) return choices.pick({Plain, Rle});
  if (is_integer(type.id)) return choices.pick({DeltaBinaryPacked, ByteStreamSplit, Dictionary});
  if (type.id == TypeId::Float16) return choices.pick({ByteStreamSplit, Dictionary});
  if (is_floating(type.id)) return choices.pick({ByteStreamSplit, Alp, Dictionary});
  if (is_string_like(type.id))
    return choices.pick({DeltaByteArray, DeltaLengthByteArray, Dictionary});
  if (type.id == TypeId::FixedBinary) return choices.pick({DeltaByteArray, ByteStreamSplit});
  return Plain;
}

}  // namespace

Array choose_array(const Field& field, std::size_t length, Choices& choices) {
  const std::size_t offset = choices.one_in(4) ? choices.below(11) : 0;
  const std::vector<bool> valid = choose_validity(field, offset + length, choices);
  const Type& type = field.type;
  if (is_string_like(type.id)) return choose_strings(type.id, valid, choices).slice(offset, length);
  ArrayData data = samples::shell(type, valid);
  if (!type.children.empty()) {
    fill_nested(data, choices);
  } else if (type.id != TypeId::Null) {
    data.values = choose_fixed_values(type, data.length, choices);
  }
  return make_array(std::move(data)).slice(offset, length);
}

Batch choose_table(std::size_t row_count, Choices& choices) {
  const auto schema = std::make_shared<Schema>();
  std::vector<Array> columns;
  for (std::size_t left = 1 + choices.below(4); left > 0; --left) {
    const std::string name(1, static_cast<char>('a' + columns.size()));
    schema->fields.push_back(choose_field(name, choices.pick({0, 0, 0, 0, 1, 1, 2, 3}), choices));
    columns.push_back(choose_array(schema->fields.back(), row_count, choices));
  }
  return {schema, std::move(columns), row_count};
}

WriteOptions choose_write_options(const Batch& table, Choices& choices) {
  using enum Compression;
  WriteOptions options{
      .compression = choices.pick({None, None, None, Snappy, Snappy, Zstd, Lz4, Gzip, Brotli}),
      .threads = 1};
  if (options.compression > Snappy) options.compression_level = 1;
  options.row_group_rows = 1 + (table.row_count() / choices.pick({1, 1, 2, 3}));
  options.sub_batch_rows = 1 + (table.row_count() / choices.pick({1, 3, 8}));
  options.page_bytes = choices.pick({1, 64, 1000, 1 << 20});
  options.page_version = choices.pick({1, 2});
  if (choices.one_in(4)) options.strategy = WriteStrategy::TwoPass;

  ColumnEncodings encodings;
  for (const Field& field : table.schema().fields) {
    if (choices.one_in(2)) encodings[field.name] = choose_encoding(field.type, choices);
    if (choices.one_in(3) && can_have_bloom_filter(field.type)) {
      options.bloom_filter.push_back(field.name);
    }
  }
  options.encodings = encodings;
  if (choices.one_in(3)) options.encodings = Encodings::Modern;
  return options;
}

std::string file_of(const Batch& table, const WriteOptions& options) {
  const ScratchFile file;
  Writer writer(file.path(), table.schema(), options);
  const std::size_t cut = table.row_count() / 3;
  writer.write(table.slice(0, cut));
  writer.write(table.slice(cut, table.row_count() - cut));
  writer.close();
  return read_whole_file(file.path());
}

}  // namespace lamella::fuzz
