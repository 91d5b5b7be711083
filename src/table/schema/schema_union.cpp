#include "table/schema/schema_union.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "arrow/polars_enum.h"
#include "arrow/trim.h"
#include "arrow/type_traits.h"
#include "format/carried_annotation.h"
#include "format/file_values.h"
#include "format/geo_metadata.h"
#include "format/leaf_type.h"
#include "format/widening.h"
#include "scan/spec/match_fields.h"
#include "text/time_zone.h"

namespace lamella::internal::table {
namespace {

enum class Rule : std::uint8_t { Union, United, Declared, Strict };

Type common_string_type(const Type& a, const Type& b) {
  const bool text = is_text(a.id) && is_text(b.id);
  if (offset_width(a.id) == 8 || offset_width(b.id) == 8) {
    return {.id = text ? TypeId::LargeString : TypeId::LargeBinary};
  }
  return {.id = text ? TypeId::String : TypeId::Binary};
}

std::optional<Type> common_decimal_type(const Type& a, const Type& b) {
  const auto whole_digits = [](const Type& type) -> std::int64_t {
    return is_integer(type.id) ? format::integer_digits(type)
                               : std::int64_t{type.precision} - type.scale;
  };
  const std::int32_t scale = std::max(a.scale, b.scale);
  const std::int64_t precision = std::max(whole_digits(a), whole_digits(b)) + scale;
  if (precision > 76) return std::nullopt;
  return Type{.id = precision > 38 ? TypeId::Decimal256 : TypeId::Decimal128,
              .precision = static_cast<std::int32_t>(precision),
              .scale = scale};
}

/// The narrowest type that holds every value of two different flat types.
std::optional<Type> common_type(const Type& first, const Type& second) {
  const Type& a = value_type(first);
  const Type& b = value_type(second);
  if (is_string_like(a.id) && is_string_like(b.id)) return common_string_type(a, b);
  const auto holds_both = [&](const Type& type) {
    return format::Widening::between(a, type) && format::Widening::between(b, type);
  };
  for (Type type : {a, b}) {
    if (a.timezone != b.timezone) type.timezone = "UTC";
    if (holds_both(type)) return type;
  }
  const auto is_exact = [](TypeId id) { return is_integer(id) || is_decimal(id); };
  const bool are_exact = is_exact(a.id) && is_exact(b.id);
  for (const TypeId id :
       {TypeId::Int16, TypeId::Int32, TypeId::Int64, TypeId::Float32, TypeId::Float64}) {
    if (is_integer(id) == are_exact && holds_both({.id = id})) return Type{.id = id};
  }
  return are_exact ? common_decimal_type(a, b) : std::nullopt;
}

bool is_list(TypeId id) { return is_list_like(id) && id != TypeId::Map; }

/// Spells what the field's values mean beyond their type. It is empty for a meaning that the plain
/// type has too, as text may be JSON, and that is merely forgotten if only some files state it.
std::string meaning_of(const Field& field) {
  if (std::optional<std::string> system = format::reference_system(field, {}))
    return std::move(*system);
  const std::string_view stored_as =
      find_value(field.metadata, format::kAnnotationKey).value_or("");
  if (stored_as == "INTERVAL" || stored_as == "FILE") return std::string(stored_as);
  const std::string_view name = find_value(field.metadata, kExtensionNameKey).value_or("");
  if (name.empty() || name == kUuidExtension || name == format::kJsonExtension) return {};
  const std::string_view parameters =
      find_value(field.metadata, kExtensionMetadataKey).value_or("");
  const std::optional<JsonValue> json = JsonValue::parse_object(parameters);
  if (parameters.empty() || (json && json->items.empty())) return std::string(name);
  return fmt::format("{} {}", name, json ? json->dump() : std::string(parameters));
}

bool are_other_versions(const Field& a, const Field& b) {
  const auto version = [](const Field& field) {
    return format::carried_annotation(field.metadata)
        .value_or(format::CarriedAnnotation())
        .logical.version;
  };
  return version(a) != version(b);
}

bool is_int96(const Field& field) {
  return format::carried_annotation(field.metadata)
      .value_or(format::CarriedAnnotation())
      .int96_hint.has_value();
}

bool is_marked(const Field& field, std::string_view key) {
  return find_value(field.metadata, key).has_value();
}

void mark(Field& field, std::string_view key) {
  if (!is_marked(field, key)) field.metadata.emplace_back(key, "");
}

bool are_other_zones(const std::string& a, const std::string& b) {
  return a != b && !a.empty() && !b.empty() &&
         !(text::TimeZone::is_utc(a) && text::TimeZone::is_utc(b));
}

bool lists_same_categories(const Field& a, const Field& b) {
  return has_same_enum_list(a, b) &&
         find_value(a.metadata, kCategoriesKey) == find_value(b.metadata, kCategoriesKey);
}

/// Keeps the pairs that the two fields share, and an extension type that they spell differently.
void unite_field_metadata(Field& table, const Field& file) {
  const auto is_extension = [](const auto& pair) {
    return pair.first == kExtensionNameKey || pair.first == kExtensionMetadataKey;
  };
  // Polygons are oriented if any file says so, which makes no extent too small.
  const bool is_files =
      meaning_of(table).empty() || format::edges_of(file) > format::edges_of(table);
  Metadata extension = is_files ? file.metadata : table.metadata;
  if (meaning_of(table).empty() && meaning_of(file).empty()) extension.clear();
  const bool are_int96 = is_int96(table) && is_int96(file);
  const bool has_one_name =
      find_value(table.metadata, kExtensionNameKey) == find_value(file.metadata, kExtensionNameKey);
  std::erase_if(table.metadata, [&](const auto& pair) {
    if (pair.first == format::kMixedZonesKey ||
        (pair.first == format::kDistantTimesKey && are_int96))
      return false;
    if (pair.first == format::kAnnotationKey && (are_int96 || pair.second == format::kMixedVariant))
      return false;
    return std::ranges::count(file.metadata, pair) == 0 || (is_extension(pair) && !has_one_name);
  });
  for (const auto& pair : extension) {
    if (is_extension(pair) && !find_value(table.metadata, pair.first))
      table.metadata.push_back(pair);
  }
}

class Reconciler {
 public:
  Reconciler(Rule rule, const format::OnConflict& on_conflict)
      : rule_(rule), on_conflict_(on_conflict) {}

  void join_fields(std::vector<Field>& table, const std::vector<Field>& file,
                   const std::vector<std::size_t>& matches, const std::string& prefix) const {
    std::vector<bool> is_matched(file.size());
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i] != scan::kNoMatch) {
        is_matched[matches[i]] = true;
        join_field(table[i], file[matches[i]], prefix + table[i].name,
                   prefix.empty() ? Place::Top : Place::Within);
      } else if (rule_ == Rule::Strict) {
        refuse(prefix + table[i].name, "this file lacks a column that the table has");
      } else {
        table[i].nullable = true;
      }
    }
    for (std::size_t i = 0; i < file.size() && !is_fixed(); ++i) {
      if (is_matched[i]) continue;
      if (rule_ == Rule::Strict)
        refuse(prefix + file[i].name, "this file has a column that the table lacks");
      table.emplace_back(file[i]).nullable = true;
    }
  }

 private:
  enum class Place : std::uint8_t { Top, Within, MapEntry };

  /// Whether the table's names and types are settled.
  bool is_fixed() const { return rule_ == Rule::United || rule_ == Rule::Declared; }

  void refuse(const std::string& column, const std::string& reason) const {
    format::report_conflict(on_conflict_, column, reason);
  }

  void check_meaning(const Field& table, const Field& file, const std::string& name,
                     Place place) const {
    const std::string ours = meaning_of(table);
    const std::string theirs = meaning_of(file);
    const bool is_one_sided = ours.empty() || theirs.empty();
    if (ours == theirs || (is_fixed() && is_one_sided)) return;
    // A column may be a geometry by its file's metadata alone, so MetadataUnion compares those.
    if (place == Place::Top && is_one_sided &&
        format::reference_system(ours.empty() ? file : table, {})) {
      return;
    }
    refuse(name, fmt::format("this file has {}, where the table has {}",
                             theirs.empty() ? "plain " + to_string(file.type) : theirs,
                             ours.empty() ? "plain " + to_string(table.type) : ours));
  }

  void join_field(Field& table, const Field& file, const std::string& name, Place place) const {
    table.nullable |= file.nullable;
    if (rule_ == Rule::Union && table.type.id == TypeId::Null) {
      table = {table.name, file.type, true, file.metadata};
      return;
    }
    if (file.type.id == TypeId::Null && rule_ != Rule::Strict) {
      table.nullable = true;
      return;
    }
    if (table.metadata != file.metadata) check_meaning(table, file, name, place);
    if (find_value(table.metadata, kExtensionNameKey) == format::kVariantExtension &&
        are_other_versions(table, file)) {
      std::erase_if(table.metadata,
                    [](const auto& pair) { return pair.first == format::kAnnotationKey; });
      table.metadata.emplace_back(format::kAnnotationKey, format::kMixedVariant);
    }
    // A writer must know of offsets into the file, whatever the schema calls their struct.
    if (rule_ == Rule::Declared && format::is_file_type(file) && may_declare_file(table.type) &&
        !is_marked(table, format::kAnnotationKey)) {
      table.metadata.emplace_back(format::kAnnotationKey, "FILE");
    }
    const bool is_map_entry = place == Place::MapEntry;
    const bool is_joined = is_nested(table.type.id) || is_nested(file.type.id)
                               ? join_nested(table.type, file.type, name, is_map_entry)
                               : join_flat(table.type, type_to_join(table, file));
    if (!is_joined) {
      refuse(name, fmt::format("this file has {}, where the table has {}{}", to_string(file.type),
                               to_string(table.type),
                               is_int96(table) != is_int96(file) && table.type.id == file.type.id
                                   ? "; INT96 has no zone, and takes that of a declared schema"
                               : rule_ == Rule::Union ? ", and no type holds both without loss"
                               : is_fixed()           ? ", which cannot hold it without loss"
                                                      : ""));
    }
    if (!is_fixed() && table.metadata != file.metadata) {
      if (table.type.id == TypeId::Dictionary && !lists_same_categories(table, file)) {
        table.type.ordered = false;
      }
      unite_field_metadata(table, file);
    }
  }

  /// Notes in `table` what the file's timestamps say of it, and returns the type to join it with.
  /// INT96 can be read in any unit, so the need of one file for range settles that of the others.
  Type type_to_join(Field& table, const Field& file) const {
    Type type = file.type;
    if (rule_ == Rule::Union && are_other_zones(table.type.timezone, type.timezone)) {
      mark(table, format::kMixedZonesKey);
    }
    if (rule_ != Rule::Declared && is_int96(table) && is_int96(file) &&
        (is_marked(table, format::kDistantTimesKey) || is_marked(file, format::kDistantTimesKey))) {
      mark(table, format::kDistantTimesKey);
      table.type.unit = type.unit = std::min(table.type.unit, type.unit);
    }
    return type;
  }

  bool join_flat(Type& table, const Type& file) const {
    if (table == file || rule_ == Rule::Strict) return table == file;
    if (is_fixed()) {
      // Only strings are built as dictionaries.
      const bool can_build = table.id != TypeId::Dictionary || is_string_like(value_type(table).id);
      return can_build && (rule_ == Rule::Declared ? format::Widening::or_exact_cast(file, table)
                                                   : format::Widening::between(file, table));
    }
    if (table.id == TypeId::Dictionary && file.id == TypeId::Dictionary &&
        table.index == file.index && table.children == file.children) {
      table.ordered = false;
      return true;
    }
    const std::optional<Type> common = common_type(table, file);
    if (common) table = *common;
    return common.has_value();
  }

  bool join_nested(Type& table, const Type& file, const std::string& name,
                   bool is_map_entry) const {
    if (table.id != file.id || table.fixed_size != file.fixed_size) {
      if (!is_list(table.id) || !is_list(file.id) || rule_ == Rule::Strict) return false;
      if (rule_ == Rule::Union) {
        table.id = table.id == TypeId::LargeList || file.id == TypeId::LargeList ? TypeId::LargeList
                                                                                 : TypeId::List;
        table.fixed_size = 0;
      }
    }
    if (table.id == TypeId::Struct && !is_map_entry) {
      join_fields(table.children, file.children, scan::match_fields(table.children, file.children),
                  name + ".");
      return true;
    }
    if (table.children.size() != file.children.size()) return false;
    table.ordered &= file.ordered;
    for (std::size_t i = 0; i < table.children.size(); ++i) {
      join_field(table.children[i], file.children[i], name,
                 table.id == TypeId::Map ? Place::MapEntry : Place::Within);
    }
    return true;
  }

  Rule rule_;
  const format::OnConflict& on_conflict_;
};

}  // namespace

bool may_declare_file(const Type& type) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(type.children, name, &Field::name) != 0;
  };
  return type.id == TypeId::Struct && has("offset") && has("size");
}

void unite_fields(std::vector<Field>& table, const std::vector<Field>& file,
                  const format::OnConflict& on_conflict) {
  Reconciler(Rule::Union, on_conflict)
      .join_fields(table, file, scan::match_fields(table, file), "");
}

void fit_united_fields(std::vector<Field>& table, const std::vector<Field>& file,
                       const format::OnConflict& on_conflict) {
  Reconciler(Rule::United, on_conflict)
      .join_fields(table, file, scan::match_fields(table, file), "");
}

void fit_declared_fields(std::vector<Field>& table, const std::vector<Field>& file,
                         const format::OnConflict& on_conflict) {
  Reconciler(Rule::Declared, on_conflict)
      .join_fields(table, file, scan::match_fields(table, file), "");
}

void require_same_fields(std::vector<Field>& table, const std::vector<Field>& file,
                         const format::OnConflict& on_conflict) {
  Reconciler(Rule::Strict, on_conflict)
      .join_fields(table, file, scan::match_fields(table, file), "");
}

std::vector<Field> without_fields(std::vector<Field> fields, std::span<const Field> others) {
  std::erase_if(fields, [&](const Field& field) {
    return std::ranges::count(others, field.name, &Field::name) != 0;
  });
  return fields;
}

}  // namespace lamella::internal::table
