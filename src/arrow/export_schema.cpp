// Schemas as the ArrowSchema of Arrow's C data interface.
#include <fmt/core.h>

#include <array>
#include <memory>
#include <string>

#include "arrow/exported_children.h"
#include "arrow/type_traits.h"
#include "base/bytes.h"
#include "lamella/batch.h"

namespace lamella {
namespace {

/// By TypeId: the whole format string, or the part before the type's parameters.
constexpr std::array kFormats = {"n",   "b",  "c",  "s",  "i",  "l",   "C",  "S",  "I",
                                 "L",   "e",  "f",  "g",  "d:", "d:",  "d:", "d:", "tdD",
                                 "tdm", "tt", "tt", "ts", "tD", "u",   "U",  "vu", "z",
                                 "Z",   "vz", "w:", "+l", "+L", "+w:", "+s", "+m"};
static_assert(kFormats.size() == static_cast<std::size_t>(TypeId::Dictionary));

std::string format_of(const Type& type) {
  const TypeId id = type.id == TypeId::Dictionary ? type.index : type.id;
  const char* stem = kFormats[static_cast<std::size_t>(id)];
  const char unit = std::array{'s', 'm', 'u', 'n'}[static_cast<std::size_t>(type.unit)];
  switch (id) {
    case TypeId::Decimal128: return fmt::format("{}{},{}", stem, type.precision, type.scale);
    case TypeId::Decimal32:
    case TypeId::Decimal64:
    case TypeId::Decimal256:
      return fmt::format("{}{},{},{}", stem, type.precision, type.scale, 8 * slot_width(type));
    case TypeId::Time32:
    case TypeId::Time64:
    case TypeId::Duration: return fmt::format("{}{}", stem, unit);
    case TypeId::Timestamp: return fmt::format("{}{}:{}", stem, unit, type.timezone);
    case TypeId::FixedBinary:
    case TypeId::FixedList: return fmt::format("{}{}", stem, type.fixed_size);
    default: return stem;
  }
}

/// The number of pairs, then each key and value after its length; all numbers are int32.
std::string pack(const Metadata& metadata) {
  std::string packed;
  const auto add_number = [&](std::size_t number) {
    packed.resize(packed.size() + sizeof(std::int32_t));
    store(&packed[packed.size() - sizeof(std::int32_t)], static_cast<std::int32_t>(number));
  };
  add_number(metadata.size());
  for (const auto& [key, value] : metadata) {
    add_number(key.size());
    packed += key;
    add_number(value.size());
    packed += value;
  }
  return packed;
}

struct ExportedSchema {
  std::string format;
  std::string name;
  std::string metadata;
  ExportedChildren<ArrowSchema> children;
};

void export_field(const Field& field, ArrowSchema* out) {
  const Type& type = field.type;
  auto held = std::make_unique<ExportedSchema>(
      ExportedSchema{format_of(type), field.name, pack(field.metadata),
                     ExportedChildren<ArrowSchema>(type.children.size())});
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    export_field(type.children[i], held->children[i]);
  }

  *out = {};
  out->format = held->format.c_str();
  out->name = held->name.c_str();
  out->metadata = field.metadata.empty() ? nullptr : held->metadata.data();
  out->flags = field.nullable ? ARROW_FLAG_NULLABLE : 0;
  if (type.ordered) {
    out->flags |=
        type.id == TypeId::Map ? ARROW_FLAG_MAP_KEYS_SORTED : ARROW_FLAG_DICTIONARY_ORDERED;
  }
  held->children.attach_to(*out, type.id == TypeId::Dictionary);
  hand_over(std::move(held), *out);
}

}  // namespace

void export_schema(const Schema& schema, ArrowSchema* out) {
  export_field({.type = Type{.id = TypeId::Struct, .children = schema.fields},
                .nullable = false,
                .metadata = schema.metadata},
               out);
}

}  // namespace lamella
