// The three ways to say that a column holds geometries: Parquet's annotations, GeoArrow's extension
// types and GeoParquet's "geo" metadata.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json_value.h"
#include "format/derived_column.h"
#include "format/schema_element.h"
#include "geo/statistics.h"

namespace lamella::internal::format {

inline constexpr std::string_view kGeoKey = "geo";
/// The value of `kAnnotationKey` for a column that has its extension type from "geo" alone.
inline constexpr std::string_view kTypedByGeo = "GEOPARQUET";

/// Returns the metadata of the "geoarrow.wkb" field for a GEOMETRY or GEOGRAPHY. A CRS that refers
/// to one of the file's `key_values` is replaced by its definition.
std::string geoarrow_metadata(const LogicalType& logical, const Metadata& key_values);
/// Returns the GEOMETRY or GEOGRAPHY for the metadata of a "geoarrow.wkb" field. Throws
/// InvalidArgument.
LogicalType geoarrow_logical_type(std::string_view metadata);
/// Returns the key of the file's metadata that defines the CRS, if the CRS refers to one.
std::optional<std::string_view> crs_key(const LogicalType& logical);

/// Gives the "geoarrow.wkb" type to each column that the schema's "geo" lists as WKB, with the CRS
/// and the edges that are stated there. A column that is annotated keeps its own. A geography also
/// gets its "orientation".
void apply_geo(Schema& schema);

/// Returns the edges of a field that holds WKB, and std::nullopt for any other.
std::optional<geo::Edges> edges_of(const Field& field);
/// Returns the edges of a GEOMETRY or GEOGRAPHY, and std::nullopt for any other annotation.
std::optional<geo::Edges> edges_of(const LogicalType& logical);
/// `edges_name` and `crs_name` describe a field that holds WKB, as in "planar" and "EPSG:5070". The
/// name of an unknown CRS is "unknown".
std::string edges_name(const Field& field);
std::string crs_name(const Field& field);

/// Returns a text that is equal for geometries whose coordinates mean the same: it has their
/// encoding, CRS, edges and epoch. `geo` may be null. Returns std::nullopt for other columns.
std::optional<std::string> reference_system(const Field& field, const JsonValue& geo);

/// Returns whether `geo` is of version 1 and lists the column, which is then stored without an
/// annotation.
bool is_plain_geoparquet(const JsonValue& geo, std::string_view column);

/// Makes `geo` describe these columns and no others. Returns false if no geometry is left.
bool fit_geo(std::span<const DerivedColumn> columns, JsonValue& geo);
/// Removes what holds only for one set of rows: the bounding boxes and the types of geometry.
void drop_geo_extents(JsonValue& geo);
/// Removes a column's bounding box or types of geometry if they leave out some that were `found`.
/// Returns whether it removed either.
bool drop_false_geo_extents(std::string_view column, const geo::Statistics& found, geo::Edges edges,
                            JsonValue& geo);
/// Makes `geo` true of another file's rows too, whose geometries are in the same reference systems.
/// `other` is that file's "geo", which may be null, and `fields` are its columns.
void unite_geo(const JsonValue& other, std::span<const Field> fields, JsonValue& geo);

}  // namespace lamella::internal::format
