#pragma once

#include <string_view>

#include "format/schema_element.h"

namespace lamella::writing {

/// GEOMETRY or GEOGRAPHY, for the JSON metadata of a "geoarrow.wkb" field. Throws InvalidArgument.
LogicalType geoarrow_logical_type(std::string_view metadata);

}  // namespace lamella::writing
