// How a column was stored, where its Arrow type does not tell, on its way from a scan to a writer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/schema_element.h"

namespace lamella::internal::format {

/// The key of field metadata that carries the annotation. No Parquet file stores the key, since
/// only a file's own schema says how that file is stored.
inline constexpr std::string_view kAnnotationKey = "lamella:stored_as";

struct CarriedAnnotation {
  /// The kind is None for INT96, and for an extension type that was stored without an annotation.
  LogicalType logical{};
  /// For INT96, the type that readers see who heed the file's Arrow schema, as Polars does.
  std::optional<Type> int96_hint{};
};

/// The value for a leaf that has an extension type but no annotation.
inline constexpr std::string_view kUnannotated = "UNANNOTATED";
/// The value for computed text that is JSON. Results have it in the place of the extension type.
inline constexpr std::string_view kComputedJson = "JSON";
/// The value for a Variant whose files name different versions, which no one file can.
inline constexpr std::string_view kMixedVariant = "MIXED_VARIANT";

/// A key of an INT96 field in a stored Arrow schema. Its value, "us" or "ns", is the unit in which
/// the rows were written, where the field's type must name another to stay as it was.
inline constexpr std::string_view kInt96UnitKey = "lamella:int96_unit";

/// Marks an INT96 field that is known to hold a time beyond the reach of nanoseconds.
inline constexpr std::string_view kDistantTimesKey = "lamella:distant_times";
/// Marks a table's timestamps in UTC whose files name different zones, so that they have no one
/// local time.
inline constexpr std::string_view kMixedZonesKey = "lamella:mixed_zones";

/// Returns whether a field's key tells how it was read, and so is not handed on from file to file.
inline bool is_reading_key(std::string_view key) {
  return key == kAnnotationKey || key == kInt96UnitKey || key == kDistantTimesKey ||
         key == kMixedZonesKey;
}

/// Returns the value for INT96 that the Arrow schema gives this timestamp type.
std::string int96_annotation(const Type& hint);
/// Returns the value that carries the node's annotation, or std::nullopt if its Arrow type implies
/// it.
std::optional<std::string> annotation_to_carry(const SchemaElement& element);
/// Returns the annotation that a field's metadata carries, or std::nullopt if it has no known one.
std::optional<CarriedAnnotation> carried_annotation(const Metadata& metadata);
/// Returns the metadata of a result whose values are the field's: what `metadata_of_values` keeps,
/// how its timestamps are to be understood, and whether it is a FILE, a Variant or JSON.
Metadata metadata_of_result(const Field& field);

/// Returns whether the field is text that is known to be JSON.
bool is_json(const Field& field);

}  // namespace lamella::internal::format
