#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/schema_element.h"

namespace lamella::writing {

/// GEOMETRY or GEOGRAPHY, for the JSON metadata of a "geoarrow.wkb" field. Throws InvalidArgument.
LogicalType geoarrow_logical_type(std::string_view metadata);

/// The column that GeoParquet's "geo" metadata names as primary, if it is JSON that names one.
std::optional<std::string> primary_geometry_column(std::string_view geo);

}  // namespace lamella::writing
