// What each verb of the command does. All throw on failure.
#pragma once

#include "request.h"

namespace lamella::cli {

void print_message(const Request& request);
/// `scan` and `query`.
void print_rows(const Request& request);
void print_count(const Request& request);
void print_schema(const Request& request);
void print_report(const Request& request);

}  // namespace lamella::cli
