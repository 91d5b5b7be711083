#pragma once

#include "grammar.h"

namespace lamella::cli {

/// The write options, but for --threads and --memory-limit, which the scan and the writer share.
FlagGroup write_flags();

}  // namespace lamella::cli
