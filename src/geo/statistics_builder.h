// Gathering the geospatial statistics of a column chunk.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "geo/extent.h"
#include "geo/statistics.h"

namespace lamella::internal::geo {

class StatisticsBuilder final : private WkbVisitor {
 public:
  explicit StatisticsBuilder(Edges edges) : edges_(edges), hull_(edges) {}

  /// Adds a geometry, and returns what is wrong with it.
  WkbFault add(std::string_view wkb);

  /// Returns std::nullopt if any geometry was malformed, since another program may yet read it.
  std::optional<Statistics> result() const;

 private:
  void begin(GeometryType type) override;
  void add(GeometryType type, const Vertices& vertices) override;

  Edges edges_;
  /// On the globe, `hull_` takes the place of `x_` and `y_`.
  Hull hull_;
  Interval x_;
  Interval y_;
  Interval z_;
  Interval m_;
  /// Has bit 8 * (code / 1000) + code % 1000 for each ISO code.
  std::uint32_t types_ = 0;
  bool is_at_root_ = false;
  bool has_fault_ = false;
};

}  // namespace lamella::internal::geo
