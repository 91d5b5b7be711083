// What a file's metadata says of geometries and a box. It can tell that they miss the box, but
// never that they meet it, since bounds leave empty geometries out.
#pragma once

#include <cstdint>
#include <optional>

#include "scan/run/row_group_scan.h"

namespace lamella::internal::scan {

// Each function takes a test that has a box. It returns the rows whose geometries are null or miss
// that box, as far as one kind of evidence tells, or std::nullopt if there is no such evidence.

/// Goes by the chunk's geospatial statistics, and by the statistics of its covering.
std::optional<RowSelection> outside_by_statistics(RowGroupScan& group, const LeafTest& test);
/// Goes by the page index of the covering.
std::optional<RowSelection> outside_by_page_index(RowGroupScan& group, const LeafTest& test,
                                                  std::uint64_t& tally);
/// Goes by the page headers of the covering, unless those would have to be fetched one by one.
std::optional<RowSelection> outside_by_page_headers(RowGroupScan& group, const LeafTest& test,
                                                    std::uint64_t& tally);

}  // namespace lamella::internal::scan
