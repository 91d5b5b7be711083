#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace lamella {

/// The library's version, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace lamella
#pragma GCC visibility pop
