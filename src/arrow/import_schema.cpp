// Schemas from the ArrowSchema of Arrow's C data interface.
#include <algorithm>
#include <array>
#include <charconv>

#include "arrow/imported.h"
#include "arrow/type_traits.h"
#include "base/bytes.h"
#include "base/fail.h"
#include "lamella/batch.h"

namespace lamella {
namespace {

constexpr int kMaxDepth = 200;

struct Format {
  std::string_view text;
  TypeId id;
  TimeUnit unit = TimeUnit::Second;
};

/// Those that end in a colon are followed by parameters.
constexpr auto kPlainFormats = [] {
  using enum TypeId;
  using enum TimeUnit;
  return std::to_array<Format>({
      {"n", Null},
      {"b", Boolean},
      {"c", Int8},
      {"s", Int16},
      {"i", Int32},
      {"l", Int64},
      {"C", UInt8},
      {"S", UInt16},
      {"I", UInt32},
      {"L", UInt64},
      {"e", Float16},
      {"f", Float32},
      {"g", Float64},
      {"d:", Decimal128},
      {"tdD", Date32},
      {"tdm", Date64},
      {"tts", Time32},
      {"ttm", Time32, Milli},
      {"ttu", Time64, Micro},
      {"ttn", Time64, Nano},
      {"tss:", Timestamp},
      {"tsm:", Timestamp, Milli},
      {"tsu:", Timestamp, Micro},
      {"tsn:", Timestamp, Nano},
      {"tDs", Duration},
      {"tDm", Duration, Milli},
      {"tDu", Duration, Micro},
      {"tDn", Duration, Nano},
      {"u", String},
      {"U", LargeString},
      {"vu", StringView},
      {"z", Binary},
      {"Z", LargeBinary},
      {"vz", BinaryView},
      {"w:", FixedBinary},
      {"+l", List},
      {"+L", LargeList},
      {"+w:", FixedList},
      {"+s", Struct},
      {"+m", Map},
  });
}();

[[noreturn]] void refuse(std::string_view format) {
  const char* family = "";
  if (format.starts_with("+u")) family = " (a union)";
  if (format.starts_with("+v")) family = " (a list view)";
  if (format.starts_with("+r")) family = " (run-end encoded)";
  if (format.starts_with("ti")) family = " (an interval)";
  fail<Unsupported>("the Arrow type \"{}\"{} is not supported", format, family);
}

/// Takes a number, and the comma after it, off the front of `text`.
std::int32_t take_number(std::string_view& text) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) fail<InvalidArgument>("an Arrow type lacks a parameter");
  text.remove_prefix(end - text.data());
  if (text.starts_with(',')) text.remove_prefix(1);
  return number;
}

Type parse_format(std::string_view format) {
  const auto* known = std::ranges::find_if(kPlainFormats, [&](const Format& entry) {
    return entry.text.ends_with(':') ? format.starts_with(entry.text) : format == entry.text;
  });
  if (known == kPlainFormats.end()) refuse(format);
  std::string_view parameters = format.substr(known->text.size());
  Type type{.id = known->id, .unit = known->unit};
  if (type.id == TypeId::Timestamp) {
    type.timezone = parameters;
  } else if (type.id == TypeId::FixedBinary || type.id == TypeId::FixedList) {
    type.fixed_size = take_number(parameters);
    if (type.fixed_size < 0) refuse(format);
  } else if (type.id == TypeId::Decimal128) {
    type.precision = take_number(parameters);
    type.scale = take_number(parameters);
    // Text and arithmetic take time and room in proportion to these.
    if (type.precision < 1 || type.precision > 76 || type.scale < -76 || type.scale > 76)
      refuse(format);
    switch (parameters.empty() ? 128 : take_number(parameters)) {
      case 32: type.id = TypeId::Decimal32; break;
      case 64: type.id = TypeId::Decimal64; break;
      case 128: break;
      case 256: type.id = TypeId::Decimal256; break;
      default: refuse(format);
    }
  }
  return type;
}

/// The number of pairs, then each key and value after its length; all numbers are int32.
Metadata unpack(const char* packed) {
  if (packed == nullptr) return {};
  const auto take_size = [&] { return load<std::uint32_t>(std::exchange(packed, packed + 4)); };
  const auto take_text = [&] {
    const std::size_t size = take_size();
    return std::string(std::exchange(packed, packed + size), size);
  };
  Metadata metadata(take_size());
  for (auto& [key, value] : metadata) {
    key = take_text();
    value = take_text();
  }
  return metadata;
}

bool has_fitting_children(const Type& type) {
  if (type.id == TypeId::Struct) return true;
  if (type.children.size() != (is_list_like(type.id) ? 1U : 0U)) return false;
  if (type.id != TypeId::Map) return true;
  const Type& entry = type.children[0].type;
  return entry.id == TypeId::Struct && entry.children.size() == 2;
}

Field import_field(const ArrowSchema& schema, int depth);

Type import_type(const ArrowSchema& schema, int depth) {
  if (depth > kMaxDepth) fail<Unsupported>("the type is nested over {} deep", kMaxDepth);
  Type type = parse_format(schema.format);
  if (schema.dictionary != nullptr) {
    if (!is_integer(type.id)) fail<InvalidArgument>("a dictionary's indices must be integers");
    return {.id = TypeId::Dictionary,
            .index = type.id,
            .ordered = (schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0,
            .children = {{.type = import_type(*schema.dictionary, depth + 1)}}};
  }
  for (std::int64_t i = 0; i < schema.n_children; ++i) {
    type.children.push_back(import_field(*schema.children[i], depth + 1));
  }
  if (!has_fitting_children(type)) {
    fail<InvalidArgument>("the Arrow type \"{}\" has the wrong children", schema.format);
  }
  type.ordered = type.id == TypeId::Map && (schema.flags & ARROW_FLAG_MAP_KEYS_SORTED) != 0;
  return type;
}

Field import_field(const ArrowSchema& schema, int depth) {
  const char* name = schema.name == nullptr ? "" : schema.name;
  try {
    return {name, import_type(schema, depth), (schema.flags & ARROW_FLAG_NULLABLE) != 0,
            unpack(schema.metadata)};
  } catch (Error& error) {
    if (depth == 1) error.set_column(name);
    throw;
  }
}

}  // namespace

Schema import_schema(ArrowSchema* schema) {
  const Imported<ArrowSchema> owner(schema);
  Field root = import_field(*owner, 0);
  if (root.type.id != TypeId::Struct) {
    fail<InvalidArgument>("expected a table, but got a single column of {}", to_string(root.type));
  }
  return {std::move(root.type.children), std::move(root.metadata)};
}

}  // namespace lamella
