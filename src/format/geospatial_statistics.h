// The GeospatialStatistics of a column chunk, as Thrift.
#pragma once

#include "geo/statistics.h"

namespace lamella::internal::format {

class ThriftReader;
class ThriftWriter;

/// Leaves out a box or an interval that is incomplete, reversed or has a NaN.
geo::Statistics read_geospatial_statistics(ThriftReader& in);
/// Writes the fields of the struct.
void write_geospatial_statistics(const geo::Statistics& statistics, ThriftWriter& to);

}  // namespace lamella::internal::format
