
#include "write/write_plan.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <tuple>

#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "file/file_encryptor.h"
#include "format/file_values.h"
#include "format/geo_metadata.h"
#include "format/json_pair.h"
#include "format/leaf_type.h"
#include "format/legacy_calendar.h"
#include "format/pandas_metadata.h"
#include "format/spark_metadata.h"
#include "format/table_metadata.h"
#include "kernels/text.h"
#include "variant/type.h"
#include "write/created_by.h"
#include "write/plan_encryption.h"

namespace lamella::internal::write {
namespace {

/// In Parquet nodes. It also keeps levels within a byte.
constexpr std::size_t kMaxDepth = 98;

std::optional<std::int32_t> field_id_of(const Field& field) {
  const std::string_view text = find_value(field.metadata, kFieldIdKey).value_or("");
  std::int32_t id = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error != std::errc() || end != text.data() + text.size() || id < 0) return std::nullopt;
  return id;
}

/// Makes required what the specification requires. A Variant from a file keeps its `value` as is.
void require_variant_parts(std::vector<Field>& members, bool is_from_file) {
  const bool is_shredded = std::ranges::count(members, "typed_value", &Field::name) != 0;
  for (Field& member : members) {
    if (member.name != "metadata" && member.name != "value") continue;
    const TypeId id = value_type(member.type).id;
    if (!is_string_like(id) || is_text(id)) {
      fail<InvalidArgument>("a Variant's {} must be binary, not {}", member.name,
                            to_string(member.type));
    }
    if (member.name == "metadata" || (!is_shredded && !is_from_file)) member.nullable = false;
  }
}

/// Walks the fields depth first, changing each to what it is stored as.
class SchemaBuilder {
 public:
  SchemaBuilder(WritePlan& plan, std::optional<TimeUnit> timestamp_unit)
      : plan_(plan),
        timestamp_unit_(timestamp_unit),
        geo_(format::json_at(plan.stored.metadata, format::kGeoKey)) {}

  void add_root(std::vector<Field>& fields) {
    if (fields.empty()) fail<Unsupported>("a Parquet file needs at least one column");
    add_group({.name = "schema"}, fields.size(), format::LogicalKind::None);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      add_field(fields[i], i, fields[i].name, {.leaf = Leaf{.name = fields[i].name}});
    }
  }

 private:
  /// What the nodes above a field pass down to it.
  struct Position {
    Leaf leaf{};
    std::vector<std::string> parquet_path{};
    bool is_in_variant = false;
  };

  void add_field(Field& field, std::size_t index, const std::string& stored_name, Position at) {
    try {
      if (at.parquet_path.size() >= kMaxDepth) fail<Unsupported>("the type is nested too deeply");
      if (!kernels::is_utf8(stored_name)) fail<InvalidArgument>("the name is not UTF-8");
      if (field.type.id == TypeId::Null) field.nullable = true;
      at.leaf.path.push_back({index, field.nullable});
      at.leaf.max_definition += field.nullable ? 1 : 0;
      at.parquet_path.push_back(stored_name);
      const format::SchemaElement element{.name = stored_name,
                                          .repetition = field.nullable
                                                            ? format::Repetition::Optional
                                                            : format::Repetition::Required,
                                          .field_id = field_id_of(field)};
      at.leaf.edges = format::edges_of(field);
      const std::optional<format::CarriedAnnotation> carried = take_annotation(field, at);
      if (field.type.id == TypeId::Struct) return add_struct(field, element, carried, at);
      if (field.type.id == TypeId::Map) return add_map(field.type, element, at);
      if (is_list_like(field.type.id)) return add_list(field.type, element, at);
      add_leaf(field, element, carried, at);
    } catch (Error& error) {
      error.set_column(at.leaf.name);
      throw;
    }
  }

  /// Returns how the field is to be stored, if not as its type implies, and removes that from it.
  std::optional<format::CarriedAnnotation> take_annotation(Field& field, const Position& at) const {
    if (find_value(field.metadata, format::kAnnotationKey) == format::kMixedVariant) {
      fail<Unsupported>("the files name different versions of Variant, so no one file can hold it");
    }
    std::optional<format::CarriedAnnotation> carried = format::carried_annotation(field.metadata);
    const bool is_typed_by_geo =
        find_value(field.metadata, format::kAnnotationKey) == format::kTypedByGeo;
    std::erase_if(field.metadata,
                  [](const auto& pair) { return format::is_reading_key(pair.first); });
    if (!carried && at.parquet_path.size() == 1 && format::is_plain_geoparquet(geo_, field.name)) {
      // Readers that heed the Arrow schema must not see an extension type where they saw none.
      if (is_typed_by_geo) {
        erase_key(field.metadata, kExtensionNameKey);
        erase_key(field.metadata, kExtensionMetadataKey);
      }
      return format::CarriedAnnotation();
    }
    // The extension type has the definition of a CRS whose key is gone.
    const auto key = carried ? format::crs_key(carried->logical) : std::nullopt;
    if (key && !find_value(plan_.stored.metadata, *key)) return std::nullopt;
    return carried;
  }

  void add_group(format::SchemaElement element, std::size_t child_count, format::LogicalKind kind) {
    element.child_count = static_cast<std::int32_t>(child_count);
    element.logical.kind = kind;
    plan_.record.schema.push_back(std::move(element));
  }

  void add_repeated_group(const char* name, std::size_t child_count, Position& at) {
    add_group({.name = name, .repetition = format::Repetition::Repeated}, child_count,
              format::LogicalKind::None);
    at.parquet_path.emplace_back(name);
    ++at.leaf.max_definition;
    ++at.leaf.max_repetition;
  }

  void add_member(Field& field, std::size_t index, const std::string& name, Position at) {
    at.leaf.name += "." + name;
    add_field(field, index, name, std::move(at));
  }

  void add_struct(Field& field, format::SchemaElement element,
                  const std::optional<format::CarriedAnnotation>& carried, Position at) {
    std::vector<Field>& members = field.type.children;
    if (members.empty()) fail<Unsupported>("Parquet cannot hold a struct without fields");
    format::LogicalKind kind = format::LogicalKind::None;
    if (carried && carried->logical.kind == format::LogicalKind::File) {
      kind = format::LogicalKind::File;
    } else if (variant::is_variant(field) &&
               (!carried || carried->logical.kind == format::LogicalKind::Variant)) {
      kind = format::LogicalKind::Variant;
      if (carried) element.logical.version = carried->logical.version;
      require_variant_parts(members, carried.has_value());
      at.is_in_variant = true;
    }
    add_group(std::move(element), members.size(), kind);
    for (std::size_t i = 0; i < members.size(); ++i) add_member(members[i], i, members[i].name, at);
  }

  void add_list(Type& type, const format::SchemaElement& element, Position at) {
    if (type.children.size() != 1) fail<InvalidArgument>("a list type needs one child");
    add_group(element, 1, format::LogicalKind::List);
    add_repeated_group("list", 1, at);
    add_field(type.children[0], 0, "element", std::move(at));
  }

  void add_map(Type& type, const format::SchemaElement& element, Position at) {
    if (type.children.size() != 1 || type.children[0].type.children.size() != 2) {
      fail<InvalidArgument>("a map type needs one child, a struct of key and value");
    }
    add_group(element, 1, format::LogicalKind::Map);
    add_repeated_group("key_value", 2, at);
    Field& entries = type.children[0];
    Field& key = entries.type.children[0];
    if (key.type.id == TypeId::Null) fail<Unsupported>("a map's keys cannot be null");
    entries.nullable = key.nullable = false;
    at.leaf.path.push_back({0, false});
    add_member(key, 0, "key", at);
    add_member(entries.type.children[1], 1, "value", at);
  }

  void add_leaf(Field& field, format::SchemaElement element,
                const std::optional<format::CarriedAnnotation>& carried, Position at) {
    const bool is_dictionary = field.type.id == TypeId::Dictionary;
    if (is_dictionary && field.type.children.size() != 1) {
      fail<InvalidArgument>("a dictionary type needs one child");
    }
    Type& values = is_dictionary ? field.type.children[0].type : field.type;
    // The unit of a shredded timestamp is part of the Variant's value.
    at.leaf.storage = choose_storage(values, field.metadata, carried,
                                     at.is_in_variant ? std::nullopt : timestamp_unit_);
    if (at.leaf.storage.type == format::PhysicalType::Int96)
      at.leaf.int96_hint = carried->int96_hint;
    at.leaf.is_categorical = is_dictionary;
    if (!at.leaf.edges) at.leaf.edges = format::edges_of(at.leaf.storage.logical);
    if (at.leaf.edges) at.leaf.storage.order = format::SortOrder::None;
    element.type = at.leaf.storage.type;
    element.type_length = static_cast<std::int32_t>(at.leaf.storage.width);
    element.logical = at.leaf.storage.logical;
    plan_.record.leaves.push_back({*element.type, std::move(at.parquet_path)});
    plan_.record.schema.push_back(std::move(element));
    plan_.leaves.push_back(std::move(at.leaf));
  }

  WritePlan& plan_;
  std::optional<TimeUnit> timestamp_unit_;
  const JsonValue geo_;
};

/// Whether a pair describes the file that the rows came from, by its columns, calendar or Bloom
/// filters, and would make readers misread another.
bool is_stale(const Metadata::value_type& pair) {
  const std::string& key = pair.first;
  return key == kArrowSchemaKey || (format::is_calendar_key(key) && key != format::kHiveZoneKey) ||
         key == "parquet.avro.schema" || key == "avro.schema" || key == "iceberg.schema" ||
         key == "duckdb.interval_bloom_filter";
}

/// Returns what is still true, in each new file, of the metadata that came with the rows.
Metadata inherited_metadata(const Schema& schema, const WriteOptions& options) {
  std::vector<format::DerivedColumn> columns;
  columns.reserve(schema.fields.size());
  for (const Field& field : schema.fields) columns.push_back({field.name, field.name, &field.type});
  for (const std::string& key : options.partition_by) columns.push_back({key, key});
  Metadata metadata = schema.metadata;
  format::fit_descriptions(columns, metadata);
  if (!options.partition_by.empty() || options.max_rows_per_file) {
    format::drop_row_summaries(metadata);
    // Only an ordered dictionary is the same in every file.
    format::drop_categorical_notes(metadata, [&](std::string_view name) {
      const auto field = std::ranges::find(schema.fields, name, &Field::name);
      return field != schema.fields.end() && !field->type.ordered;
    });
  }

  const Metadata sparks = format::spark_schema_pairs(metadata);
  std::erase_if(metadata, is_stale);
  metadata.insert(metadata.end(), sparks.begin(), sparks.end());
  return metadata;
}

Metadata merge_metadata(const Schema& schema, const WriteOptions& options) {
  Metadata merged = inherited_metadata(schema, options);
  std::erase_if(merged, [&](const auto& pair) {
    return find_value(options.metadata, pair.first).has_value();
  });
  merged.insert(merged.end(), options.metadata.begin(), options.metadata.end());
  return merged;
}

void declare_total_order(WritePlan& plan) {
  for (std::size_t i = 0; i < plan.leaves.size(); ++i) {
    if (plan.leaves[i].storage.order != format::SortOrder::Float) continue;
    plan.leaves[i].storage.has_total_order = true;
    plan.record.leaves[i].order = format::ColumnOrder::Ieee754Total;
  }
}

/// Keeps the extents in "geo" only if they hold the rows written, and tell nothing that is secret.
void check_geo_extents(const WritePlan& plan, const GeometriesByLeaf& geometries,
                       Metadata& metadata) {
  format::edit_json_pair(metadata, format::kGeoKey, [&](JsonValue& geo) {
    for (const auto& [leaf, found] : geometries) {
      format::drop_false_geo_extents(plan.leaves[leaf].name, found, *plan.leaves[leaf].edges, geo);
    }
    for (std::size_t leaf = 0; plan.encryption && leaf < plan.leaves.size(); ++leaf) {
      const std::string& column = plan.stored.fields[plan.leaves[leaf].path.front().index].name;
      if (plan.encryption->leaf_keys[leaf] && !geo["columns"][column].is_null())
        format::drop_geo_extents(geo);
    }
    return true;
  });
}

void hint_int96(const Type& hint, Field& field) {
  const bool has_nanoseconds = value_type(field.type).unit == TimeUnit::Nano;
  if (has_nanoseconds != (hint.unit == TimeUnit::Nano)) {
    field.metadata.emplace_back(format::kInt96UnitKey, has_nanoseconds ? "ns" : "us");
  }
  field.type = hint;
}

/// `index`, or the first wider type that can number `count` entries.
TypeId index_for(TypeId index, std::uint64_t count) {
  if (index == TypeId::Int8 && count > 0x80) index = TypeId::Int16;
  if (index == TypeId::UInt8 && count > 0x100) index = TypeId::UInt16;
  if (index == TypeId::Int16 && count > 0x8000) index = TypeId::Int32;
  if (index == TypeId::UInt16 && count > 0x10000) index = TypeId::UInt32;
  return index;
}

bool same_values(const Type& a, const Type& b) {
  const auto parameters = [](const Type& type) {
    return std::tie(type.id, type.precision, type.scale, type.unit, type.timezone, type.fixed_size);
  };
  // The two fields of a map's entries go by position.
  return parameters(a) == parameters(b) &&
         std::ranges::equal(
             shown_children(a), shown_children(b), [&](const Field& x, const Field& y) {
               return (a.id != TypeId::Struct || x.name == y.name) && same_values(x.type, y.type);
             });
}

}  // namespace

Field& leaf_field(Schema& schema, const Leaf& leaf) {
  Field* field = &schema.fields[leaf.path.front().index];
  for (const Leaf::PathPart& part : std::span(leaf.path).subspan(1)) {
    field = &field->type.children[part.index];
  }
  return *field;
}

WritePlan plan_write(const Schema& schema, const WriteOptions& options) {
  WritePlan plan{.record = format::TableRecord{.created_by = created_by()},
                 .stored = Schema{schema.fields, merge_metadata(schema, options)}};
  plan.left_out = take_left_out_note(plan.stored.metadata);
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    if (format::holds_file_type(schema.fields[i]))
      plan.file_columns.emplace_back(i, schema.fields[i]);
  }
  format::apply_geo(plan.stored);
  SchemaBuilder(plan, options.timestamp_unit).add_root(plan.stored.fields);
  apply_column_options(options, plan.leaves);
  plan.encryption = plan_encryption(options, plan.stored, plan.leaves);
  if (options.float_order == FloatOrder::Total) declare_total_order(plan);
  return plan;
}

Metadata file_key_values(const WritePlan& plan, std::span<const Categories> categories,
                         const GeometriesByLeaf& geometries, std::uint64_t row_count) {
  Schema stored = plan.stored;
  check_geo_extents(plan, geometries, stored.metadata);
  format::drop_range_index(stored.metadata, row_count);
  std::set<std::string_view> recoded;
  for (std::size_t i = 0; i < plan.leaves.size(); ++i) {
    Field& field = leaf_field(stored, plan.leaves[i]);
    Type& type = field.type;
    if (categories[i].do_dictionaries_differ || plan.leaves[i].has_lost_order) {
      recoded.insert(plan.leaves[i].name);
    }
    if (const std::optional<Type>& hint = plan.leaves[i].int96_hint) hint_int96(*hint, field);
    // A reader that heeds the Arrow schema must not see a zone where it saw none before.
    if (plan.leaves[i].storage.logical.is_converted_only && type.timezone == "UTC") {
      type.timezone.clear();
    }
    if (type.id != TypeId::Dictionary) continue;
    type.index = index_for(type.index, categories[i].most_entries);
    // Readers restore only dictionaries of strings, and take no hint from any other.
    if (!is_string_like(value_type(type).id)) type = Type(value_type(type));
  }
  if (!recoded.empty()) {
    format::drop_categorical_notes(stored.metadata,
                                   [&](std::string_view name) { return recoded.contains(name); });
  }
  // The footer's strings must be text. Other pairs are kept by the Arrow schema alone.
  Metadata pairs = stored.metadata;
  std::erase_if(pairs, [](const auto& pair) {
    return !kernels::is_utf8(pair.first) || !kernels::is_utf8(pair.second);
  });
  pairs.emplace_back(kArrowSchemaKey, encode_stored_schema(stored));
  return pairs;
}

void check_batch_schema(const Schema& batch, const Schema& schema) {
  if (batch.fields.size() != schema.fields.size()) {
    fail<InvalidArgument>("the batch has {} columns, but the file has {}", batch.fields.size(),
                          schema.fields.size());
  }
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& given = batch.fields[i];
    const Field& wanted = schema.fields[i];
    if (given.name == wanted.name && same_values(given.type, wanted.type)) continue;
    fail<InvalidArgument>("the batch has column \"{}\" of {} where the file has \"{}\" of {}",
                          given.name, to_string(given.type), wanted.name, to_string(wanted.type));
  }
}

}  // namespace lamella::internal::write
