// From a layout and its filters to what is wrong, and to the options that mend it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lamella/inspect.h"
#include "lamella/optimize.h"
#include "tools/optimize/workload.h"

namespace lamella::tools {

/// A filter is selective if at most one row in this many passes.
inline constexpr std::uint64_t kSelectiveRatio = 4;

/// `layout` has chunks, some of which list their pages.
std::vector<std::string> diagnose(const Layout& layout, std::span<const FilterProfile> filters);

/// Sets the members of `options` that are not `kept`, and says why.
std::vector<OptimizeReport::Choice> choose_options(const Layout& layout, const Schema& schema,
                                                   std::span<const FilterProfile> filters,
                                                   std::span<const std::string> kept,
                                                   WriteOptions& options);

}  // namespace lamella::tools
