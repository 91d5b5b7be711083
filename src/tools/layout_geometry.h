// What a Layout says of geometries.
#pragma once

#include <cstddef>
#include <optional>

#include "file/parquet_file.h"
#include "geo/statistics.h"
#include "lamella/inspect.h"

namespace lamella::internal::tools {

/// Sets the `crs`, `edges` and `covering` of a leaf that holds geometries.
void describe_geometry(const file::ParquetFile& file, std::size_t leaf, Layout::Column& column);
Layout::Geospatial describe_geospatial(const geo::Statistics& statistics);

/// The geospatial statistics of one column's chunks, added up.
class GeospatialTotal {
 public:
  /// `statistics` is empty for a chunk that has none.
  void add(const std::optional<geo::Statistics>& statistics, geo::Edges edges);
  /// Returns std::nullopt unless there were chunks, and each had statistics.
  std::optional<Layout::Geospatial> result() const;

 private:
  std::optional<geo::Statistics> total_;
  bool lacks_statistics_ = false;
  bool lacks_types_ = false;
};

}  // namespace lamella::internal::tools
