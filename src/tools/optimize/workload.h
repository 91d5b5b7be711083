// What the filters ask of each column, as measured on the table.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "table/table.h"

namespace lamella::internal::tools {

/// A column has few values if it has at most this many.
inline constexpr std::uint64_t kFewValues = 1024;

/// A part of a filter that tests one column.
struct Condition {
  /// The column, as options and layouts name it.
  std::string column{};
  /// Whether every row that passes the filter passes this too.
  bool is_required = true;
  /// Whether it looks for particular values, and a Bloom filter can hold them.
  bool is_lookup = false;
  /// Whether sorting by the column is possible, and would bring the rows that pass together.
  bool favours_order = false;
  /// Whether it is a box on geometries without a covering, whose pages have no bounds.
  bool skips_only_row_groups = false;
  /// Whether the column is a path into a Variant.
  bool is_variant_path = false;
  /// The rows that pass it, and those that statistics and page indexes leave to be read for it.
  std::uint64_t rows_passed = 0;
  std::uint64_t rows_in_bounds = 0;
  /// The column's distinct values, counted only until they are more than few.
  std::uint64_t distinct_values = 0;

  bool has_few_values() const { return distinct_values <= kFewValues; }
};

struct FilterProfile {
  std::string text{};
  std::uint64_t rows_passed = 0;
  std::vector<Condition> conditions{};
};

FilterProfile profile_filter(const std::shared_ptr<const table::Table>& table,
                             const ReadOptions& options, const std::string& filter);

}  // namespace lamella::internal::tools
