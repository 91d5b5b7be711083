// The C API's options, and the C++ aggregates that each call makes of them. Every function accepts
// null, and throws InvalidArgument for an option that its call does not take.
#pragma once

#include "lamella/c.h"
#include "lamella/scan.h"

namespace lamella::c {

struct ScanRequest {
  ScanOptions what;
  ReadOptions how;
};

ReadOptions options_to_open(const lamella_options* options);
/// Returns what a scan is to read, and how. If the scan is of a dataset, `opened` holds the options
/// that the dataset was opened with.
ScanRequest options_to_scan(const lamella_options* options, const ReadOptions* opened = nullptr);
/// Returns how a statement is to run. The result's `what` holds only the statement's parameters.
ScanRequest options_to_query(const lamella_options* options);
WriteOptions options_to_write(const lamella_options* options);

}  // namespace lamella::c
