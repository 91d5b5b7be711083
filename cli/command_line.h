// From arguments to a request.
#pragma once

#include "request.h"

namespace lamella::cli {

/// Throws Misuse.
Request parse_command_line(int argc, const char* const* argv);

}  // namespace lamella::cli
