// The form of the output, from -f and from -o. These throw Misuse if the flags disagree, if they
// do not say what a file should hold, or if the verb has no such form.
#pragma once

#include <optional>
#include <string>

#include "request.h"

namespace lamella::cli {

/// What the extension says, if anything.
std::optional<Format> format_named_by(const std::string& path);
/// Nothing if the request leaves it open.
std::optional<Format> row_format(const Request& request);
/// Table, which is text for people; Json; or, if it is allowed, Html.
Format report_format(const Request& request, bool allows_html = false);

/// The form of Arrow IPC for this path: a stream, unless its extension is that of a file.
FileFormat arrow_form(const std::string& path);
bool is_url(const std::string& path);
/// -o, with a final slash if it is a directory.
std::string parquet_destination(const Request& request);
/// The flags for Parquet output, with those that reading and writing share.
WriteOptions write_options(const Request& request);

}  // namespace lamella::cli
