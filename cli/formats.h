// The form of the output, from -f and from the extension of -o.
#pragma once

#include <optional>
#include <string>

#include "lamella/text.h"
#include "request.h"

namespace lamella::cli {

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

/// Nothing if the request leaves it open. Throws Misuse if the flags disagree, or if neither says
/// what a file should hold.
std::optional<TextFormat> chosen_format(const Request& request);

}  // namespace lamella::cli
