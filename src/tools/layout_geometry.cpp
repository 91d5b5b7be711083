#include "tools/layout_geometry.h"

#include <tuple>

#include "format/covering.h"
#include "format/geo_metadata.h"
#include "geo/wkb.h"

namespace lamella::internal::tools {

void describe_geometry(const file::ParquetFile& file, std::size_t leaf, Layout::Column& column) {
  const Field& field = file.field(leaf);
  if (!format::edges_of(field)) return;
  column.crs = format::crs_name(field);
  column.edges = format::edges_name(field);
  if (const auto covering = format::find_covering(file.schema(), column.name)) {
    column.covering = file.schema().fields[covering->column].name;
  }
}

Layout::Geospatial describe_geospatial(const geo::Statistics& statistics) {
  Layout::Geospatial described;
  if (const std::optional<geo::Box>& box = statistics.box) {
    std::tie(described.xmin, described.xmax) = std::pair(box->xmin, box->xmax);
    std::tie(described.ymin, described.ymax) = std::pair(box->ymin, box->ymax);
  }
  if (!statistics.z.is_empty()) {
    std::tie(described.zmin, described.zmax) = std::pair(statistics.z.min, statistics.z.max);
  }
  if (!statistics.m.is_empty()) {
    std::tie(described.mmin, described.mmax) = std::pair(statistics.m.min, statistics.m.max);
  }
  for (const std::int32_t code : statistics.types) {
    const std::optional<geo::GeometryType> type = geo::GeometryType::of(code);
    described.types.push_back(type ? type->name() : std::to_string(code));
  }
  return described;
}

void GeospatialTotal::add(const std::optional<geo::Statistics>& statistics, geo::Edges edges) {
  lacks_statistics_ |= !statistics;
  if (!statistics) return;
  lacks_types_ |= statistics->box && statistics->types.empty();
  if (!total_) total_.emplace();
  total_->unite(*statistics, edges);
}

std::optional<Layout::Geospatial> GeospatialTotal::result() const {
  if (!total_ || lacks_statistics_) return std::nullopt;
  Layout::Geospatial described = describe_geospatial(*total_);
  if (lacks_types_) described.types.clear();
  return described;
}

}  // namespace lamella::internal::tools
