// Throwing a formatted error without growing the function that throws it.
#pragma once

#include <fmt/core.h>

#include "lamella/error.h"

namespace lamella {

/// Takes its arguments by value, so that a hot loop's variables can stay in registers.
template <class Failure, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args&...> reason,
                                                 Args... args) {
  throw Failure(fmt::vformat(reason, fmt::make_format_args(args...)));
}

}  // namespace lamella
