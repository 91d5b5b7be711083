// From arguments to what the library reads. A pipe among them is read when these are called.
#pragma once

#include <vector>

#include "lamella/convert.h"
#include "lamella/scan.h"
#include "request.h"

namespace lamella::cli {

/// For verbs that look at Parquet files themselves.
Source files_of(const Request& request);
/// For verbs that want only rows, which may also come as Arrow IPC.
Source table_of(const Request& request);
QueryOptions statement_inputs(const Request& request);
std::vector<Input> inputs_of(const Request& request);

/// `request.how`, with the schema of --schema-from.
ReadOptions read_options(const Request& request);

/// Of the statement or of the table.
Scan scan_for(const Request& request);

}  // namespace lamella::cli
