#pragma once

#include <string_view>

namespace lamella {

/// The library's version, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace lamella
