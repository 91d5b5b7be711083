// From a layout and its filters to what is wrong, and to the options that mend it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lamella/inspect.h"
#include "lamella/optimize.h"
#include "tools/optimize/workload.h"

namespace lamella::internal::tools {

/// Returns whether a filter is selective: at most one of the table's rows in four passes it.
inline bool is_selective(std::uint64_t rows_passed, const Layout& layout) {
  return rows_passed * 4 <= layout.row_count;
}

/// Returns a sentence for each flaw of `layout`, which lists chunks and the pages of some.
std::vector<std::string> diagnose(const Layout& layout, std::span<const FilterProfile> filters,
                                  bool serves_take);

/// Sets the members of `options` that are not `kept`, and says why.
std::vector<OptimizeReport::Choice> choose_options(const Layout& layout, const Schema& schema,
                                                   std::span<const FilterProfile> filters,
                                                   bool serves_take,
                                                   std::span<const std::string> kept,
                                                   WriteOptions& options);

}  // namespace lamella::internal::tools
