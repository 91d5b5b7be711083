// The order that `sort_by` asks for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/records.h"
#include "sql/field_path.h"
#include "write/leaf.h"
#include "write/shredded_variants.h"

namespace lamella::internal::write {

struct SortTerm {
  sql::FieldPath path;
  bool is_descending = false;
  bool nulls_first = false;
  /// Set for geometries, which are ordered along a Hilbert curve.
  std::optional<geo::Edges> edges{};
};

/// Throws InvalidArgument for an unknown name, and Unsupported for a nested column. A path into a
/// Variant, such as "v.user.id", stands for its shredded leaf.
std::vector<SortTerm> parse_sort_by(const Schema& schema, std::span<const std::string> sort_by,
                                    UnshreddedPaths unshredded = UnshreddedPaths::LeftOut);

/// Returns as many of the terms as Parquet has an order for.
std::vector<format::SortingColumn> sorting_columns(std::span<const SortTerm> terms,
                                                   std::span<const Leaf> leaves);

}  // namespace lamella::internal::write
