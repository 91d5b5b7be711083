// Geometries as well-known text.
#pragma once

#include <string_view>

#include "base/text_buffer.h"
#include "geo/wkb.h"

namespace lamella::internal::geo {

/// Appends the geometry as DuckDB spells it, with the fewest digits that read back as the same
/// doubles. Appends nothing if it is malformed.
[[nodiscard]] WkbFault put_wkt(std::string_view wkb, TextBuffer& out);

}  // namespace lamella::internal::geo
