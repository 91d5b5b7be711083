#include "geo/hilbert.h"

#include <algorithm>

#include "geo/extent.h"

namespace lamella::internal::geo {
namespace {

/// In each square the curve may be mirrored in either diagonal. These bits say in which.
constexpr unsigned kSwapped = 1;
constexpr unsigned kInverted = 2;

/// Descends four levels at once. The index is the square's mirroring and four bits each of x and y.
/// An entry is the mirroring of the innermost square and eight bits of the position.
constexpr auto kHilbertSteps = [] {
  std::array<std::uint16_t, 1024> steps{};
  for (unsigned index = 0; index < steps.size(); ++index) {
    unsigned mirroring = index >> 8;
    unsigned position = 0;
    for (int level = 3; level >= 0; --level) {
      const unsigned flip = (mirroring & kInverted) != 0 ? 1 : 0;
      unsigned right = (index >> (4 + level) & 1) ^ flip;
      unsigned up = (index >> level & 1) ^ flip;
      if ((mirroring & kSwapped) != 0) std::swap(right, up);
      position = (position << 2) | ((3 * right) ^ up);
      if (up == 0) mirroring ^= kSwapped | (right != 0 ? kInverted : 0);
    }
    steps[index] = static_cast<std::uint16_t>((mirroring << 8) | position);
  }
  return steps;
}();

/// Returns a coordinate in fixed point. All from `-half` to `half` falls within one square of the
/// curve, which therefore never leaves the map of longitudes and latitudes to come back elsewhere.
std::uint64_t grid_coordinate(double value, double half) {
  constexpr double kMostSquares = 0x1p23 - 1;
  const double squares =
      std::clamp((value + half) / (2.000001 * half), -kMostSquares, kMostSquares);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(squares * 0x1p40)) ^ (1ULL << 63);
}

}  // namespace

std::optional<HilbertKey> hilbert_key(std::string_view wkb, Edges edges) {
  Hull hull(edges);
  if (hull.add(wkb) != nullptr) return std::nullopt;
  const std::optional<Box> box = hull.box();
  if (!box) return std::nullopt;
  double middle_x = (box->xmin / 2) + (box->xmax / 2);
  const double middle_y = (box->ymin / 2) + (box->ymax / 2);
  if (box->wraps()) middle_x = canonical_longitude(middle_x + 180);
  if (std::isnan(middle_x) || std::isnan(middle_y)) return std::nullopt;

  const std::uint64_t x = grid_coordinate(middle_x, 180);
  const std::uint64_t y = grid_coordinate(middle_y, 90);
  HilbertKey key;
  unsigned step = 0;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const std::size_t shift = 60 - (4 * i);
    step = kHilbertSteps[(step & 0x300) | ((x >> shift & 15) << 4) | (y >> shift & 15)];
    key[i] = static_cast<std::uint8_t>(step);
  }
  return key;
}

}  // namespace lamella::internal::geo
