// An order in which geometries that lie together come together.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "geo/box.h"

namespace lamella::internal::geo {

/// A position along the curve, as bytes that compare in its order.
using HilbertKey = std::array<std::uint8_t, 16>;

/// Returns the position of the middle of a geometry's extent on a Hilbert curve, or std::nullopt
/// for a geometry that is empty or malformed. The curve is long and fine enough for degrees and for
/// metres alike, so the data's bounds need not be known.
std::optional<HilbertKey> hilbert_key(std::string_view wkb, Edges edges);

}  // namespace lamella::internal::geo
