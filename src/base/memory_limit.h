// How much memory an operation may hold when the caller sets no limit.
#pragma once

#include <cstdint>

namespace lamella {

/// Half of the machine's memory, or of the limit of this process's control group if that is less.
std::uint64_t default_memory_limit();

}  // namespace lamella
