// What expressions ask of the Variants that they read, so that a scan can read less of those.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expr/predicate.h"
#include "variant/extraction.h"

namespace lamella::internal::expr {

/// Returns all that the values extract from the field at `path`, without repeats. The result is
/// empty if one of them uses the field in any other way.
std::vector<variant::Extraction> extractions_of(std::span<const BoundPtr> values,
                                                const sql::FieldPath& path);

/// The one typed path of a Variant column that a condition reads.
struct TypedPath {
  /// The extraction has a leaf.
  variant::Extraction extraction;
  /// The type that the condition casts the leaf's values to, which may be a narrower integer.
  Type target;
};

/// The form that a predicate has in the rows where its path is held by a leaf, or is null.
struct ShreddedTest {
  TypedPath path;
  /// A Column predicate on values of the extraction's leaf that fit the target.
  Predicate on_leaf;
};

/// If the condition reads nothing but one typed path, returns that path, and the same condition on
/// a column of the path's leaf.
std::optional<std::pair<TypedPath, BoundPtr>> as_test_of_leaf(const BoundPtr& condition);

}  // namespace lamella::internal::expr
