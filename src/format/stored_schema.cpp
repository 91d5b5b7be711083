#include "format/stored_schema.h"

#include <algorithm>
#include <set>
#include <string>

#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "format/carried_annotation.h"
#include "format/geo_metadata.h"
#include "format/leaf_type.h"
#include "kernels/text.h"

namespace lamella::internal::format {
namespace {

bool is_plain_list(TypeId id) { return is_list_like(id) && id != TypeId::Map; }

bool same_names(const std::vector<Field>& fields, const std::vector<Field>& hints) {
  return std::ranges::equal(fields, hints, {}, &Field::name, &Field::name);
}

void add_missing(const Metadata& more, Metadata& metadata) {
  if (more.empty()) return;
  std::set<std::string> keys;
  for (const auto& pair : metadata) keys.insert(pair.first);
  for (const auto& pair : more) {
    if (keys.insert(pair.first).second) metadata.push_back(pair);
  }
}

bool apply_hint(const Field& hint, Field& field);

bool apply_to_children(const Type& hint, Type& type) {
  bool fits = true;
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    fits &= apply_hint(hint.children[i], type.children[i]);
  }
  return fits;
}

bool apply_to_nested(const Type& hint, Type& type) {
  if (hint.children.size() != type.children.size()) return false;
  if (type.id == TypeId::List && is_plain_list(hint.id)) {
    type.id = hint.id;
    type.fixed_size = hint.fixed_size;
    return apply_to_children(hint, type);
  }
  if (type.id != hint.id) return false;
  if (type.id == TypeId::Struct) {
    return same_names(type.children, hint.children) && apply_to_children(hint, type);
  }
  // A map's key and value may be named differently in the two schemas.
  const Type& hinted_entry = hint.children[0].type;
  type.ordered = hint.ordered;
  return hinted_entry.children.size() == 2 &&
         apply_to_children(hinted_entry, type.children[0].type);
}

/// Returns whether the type is now the hinted one.
bool apply_to_type(const Type& hint, Type& type) {
  if (is_nested(type.id)) return apply_to_nested(hint, type);
  if (hint.id == TypeId::Dictionary) {
    // As in pyarrow, only strings come back as dictionaries.
    if (is_string_like(type.id) && is_string_like(value_type(hint).id) && is_integer(hint.index)) {
      type = {.id = TypeId::Dictionary,
              .index = hint.index,
              .ordered = hint.ordered,
              .children = {{.type = type}}};
    }
  } else if (is_string_like(type.id) && is_string_like(hint.id)) {
    if (is_text(type.id) == is_text(hint.id)) type = hint;
  } else if (is_decimal(type.id) && is_decimal(hint.id)) {
    if (type.precision <= max_precision(hint.id)) type.id = hint.id;
  } else if (type.id == TypeId::Timestamp && hint.id == TypeId::Timestamp) {
    if (!type.timezone.empty() && !hint.timezone.empty() && kernels::is_utf8(hint.timezone)) {
      type.timezone = hint.timezone;
    }
  } else if (type.id == TypeId::Int64 && hint.id == TypeId::Duration) {
    type = hint;
  }
  return type == hint;
}

bool apply_hint(const Field& hint, Field& field) {
  const bool fits = apply_to_type(hint.type, field.type);
  const auto is_extension_key = [](const auto& pair) {
    return pair.first == kExtensionNameKey || pair.first == kExtensionMetadataKey;
  };
  Metadata hinted = hint.metadata;
  // An extension type is valid only on the storage type that it was recorded with.
  // The annotation decides a geometry's CRS and edges, to which the hint may merely refer.
  const std::optional<CarriedAnnotation> carried = carried_annotation(field.metadata);
  const bool is_overruled = carried && edges_of(carried->logical) &&
                            reference_system(hint, {}) != reference_system(field, {});
  if (!fits || is_overruled) std::erase_if(hinted, is_extension_key);
  std::erase_if(hinted, [](const auto& pair) { return is_reading_key(pair.first); });
  if (carried && carried->int96_hint && value_type(hint.type).id == TypeId::Timestamp) {
    std::ranges::find(field.metadata, kAnnotationKey, &Metadata::value_type::first)->second =
        int96_annotation(value_type(hint.type));
  }
  if (const auto extension = find_value(hinted, kExtensionNameKey)) {
    const bool implies_annotation = extension == kWkbExtension || extension == kJsonExtension ||
                                    extension == kUuidExtension || extension == kVariantExtension;
    const bool is_annotated = std::erase_if(field.metadata, is_extension_key) != 0;
    if (implies_annotation && !is_annotated) hinted.emplace_back(kAnnotationKey, kUnannotated);
  }
  add_missing(hinted, field.metadata);
  return fits;
}

}  // namespace

void apply_key_values(const Metadata& key_values, Schema& schema) {
  for (const auto& pair : key_values) {
    if (pair.first != kArrowSchemaKey) schema.metadata.push_back(pair);
  }
  const std::optional<std::string_view> stored = find_value(key_values, kArrowSchemaKey);
  const std::optional<Schema> hint = stored ? decode_stored_schema(*stored) : std::nullopt;
  if (hint && same_names(schema.fields, hint->fields)) {
    for (std::size_t i = 0; i < schema.fields.size(); ++i) {
      apply_hint(hint->fields[i], schema.fields[i]);
    }
    add_missing(hint->metadata, schema.metadata);
  }
  apply_geo(schema);
}

}  // namespace lamella::internal::format
