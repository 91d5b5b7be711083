// Whether geometries are well formed, and lie where their file says.
#pragma once

#include <cstddef>
#include <optional>

#include "geo/statistics_builder.h"
#include "tools/input_file.h"
#include "tools/page_decoder.h"
#include "tools/progress.h"
#include "tools/verify/findings.h"

namespace lamella::internal::tools {

/// Compares the geometries of one column chunk with its geospatial statistics and with the file's
/// "geo" metadata.
class GeometryCheck {
 public:
  /// Returns whether Parquet or GeoParquet says that a chunk of a "geoarrow.wkb" field holds
  /// geometries. What only the Arrow schema says is a hint, and no claim of the file's.
  static bool is_claimed(const file::ParquetFile& file, std::size_t leaf,
                         const format::ColumnChunk& chunk);

  /// Borrows the file and the findings.
  GeometryCheck(const file::ParquetFile& file, std::size_t leaf, const format::ColumnChunk& chunk,
                geo::Edges edges, Findings& findings);

  /// Throws CorruptData for malformed WKB.
  void add(const StoredValues& values);
  void finish();

 private:
  void check_interval(char dimension, geo::Interval claimed, geo::Interval found);

  const file::ParquetFile& file_;
  const std::size_t leaf_;
  const geo::Edges edges_;
  const geo::Statistics claimed_;
  Findings& findings_;
  /// What scans take the claimed box to hold. It is reset once a geometry was found outside.
  std::optional<geo::Box> reach_;
  geo::StatisticsBuilder found_;
};

/// Checks that each row's box in a GeoParquet covering holds that row's geometry.
void check_coverings(const InputFile& file, std::size_t row_group, const ReadOptions& options,
                     Progress& progress, Findings& findings);

}  // namespace lamella::internal::tools
