// Rows as Parquet files.
#pragma once

#include "lamella/scan.h"
#include "request.h"

namespace lamella::cli {

/// Whether -o names Parquet output. Throws Misuse if other flags disagree.
bool wants_parquet(const Request& request);

/// Writes the rows of `scan_for(request)`. A signal that would end the process still does, after
/// the unfinished files are removed.
void write_parquet(Request request, Scan (*scan_for)(const Request&));

}  // namespace lamella::cli
