#include "format/metadata_union.h"

#include <fmt/core.h>

#include <algorithm>

#include "arrow/type_traits.h"
#include "format/geo_metadata.h"
#include "format/json_pair.h"
#include "format/pandas_metadata.h"

namespace lamella::internal::format {
namespace {

/// pandas writes the index first, and its range often differs from file to file.
std::string_view after_index(std::string_view notes) {
  return notes.starts_with(R"({"index_columns")") ? notes.substr(notes.find(']') + 1) : notes;
}

void put_pair(Metadata& metadata, std::string_view key, std::string value) {
  const auto pair = std::ranges::find(metadata, key, &Metadata::value_type::first);
  if (pair == metadata.end()) {
    metadata.emplace_back(key, std::move(value));
  } else {
    pair->second = std::move(value);
  }
}

}  // namespace

void MetadataUnion::add(const Schema& file, const OnConflict& on_conflict) {
  if (file_count_++ == 0) first_ = file.metadata;
  const JsonValue geo = json_at(file.metadata, kGeoKey);
  if (!geo.is_null() || !geo_.is_null() || file.fields != last_fields_) {
    add_geometries(file, geo, on_conflict);
    last_fields_ = file.fields;
  }
  const std::optional<std::string_view> notes = find_value(file.metadata, kPandasKey);
  if (notes) add_pandas_notes(*notes);
  if (file.metadata == first_) return;

  Metadata ours = first_;
  Metadata theirs = file.metadata;
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  Metadata differing;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(differing));
  for (const auto& [key, value] : differing) {
    if (key != kPandasKey && (key != kGeoKey || geo_.is_null())) disputed_.insert(key);
  }
}

void MetadataUnion::add_geometries(const Schema& file, const JsonValue& geo,
                                   const OnConflict& on_conflict) {
  const bool is_first = systems_.empty();
  for (const Field& field : file.fields) {
    if (field.type.id == TypeId::Null) continue;
    const std::optional<std::string> system = reference_system(field, geo);
    const auto& known = systems_.try_emplace(field.name, system).first->second;
    if (known == system || is_first) continue;
    report_conflict(on_conflict, field.name,
                    fmt::format("this file has {}, where the table has {}",
                                system.value_or("no geometries"), known.value_or("no geometries")));
  }
  const bool is_first_geo = geo_.is_null();
  if (is_first_geo) geo_ = geo;
  if (!is_first_geo) {
    unite_geo(geo, file.fields, geo_);
  } else if (!is_first) {
    // The earlier files have no covering, and their rows may lie anywhere.
    unite_geo({}, file.fields, geo_);
  }
}

void MetadataUnion::add_pandas_notes(std::string_view text) {
  if (!last_notes_.empty() && after_index(text) != after_index(last_notes_)) {
    if (notes_.is_null()) notes_ = json_at(first_, kPandasKey);
    if (!notes_.is_null())
      unite_pandas_notes(JsonValue::parse_object(text).value_or(JsonValue()), notes_);
  }
  last_notes_ = text;
}

Metadata MetadataUnion::result() const {
  Metadata metadata = first_;
  if (file_count_ <= 1) return metadata;
  std::erase_if(metadata, [&](const auto& pair) { return disputed_.contains(pair.first); });
  if (geo_ != json_at(metadata, kGeoKey)) put_pair(metadata, kGeoKey, geo_.dump());
  if (!notes_.is_null()) put_pair(metadata, kPandasKey, notes_.dump());
  drop_range_index(metadata);
  drop_categorical_notes(metadata, [](std::string_view /*name*/) { return true; });
  return metadata;
}

}  // namespace lamella::internal::format
