// Variants in expressions: their paths, and casts to and from them.
//
// A chain of steps is one node, which reads the Variant at its root and has an Extraction. A cast
// or a function of that path takes the node's place, so that a scan can see all that is asked.
#pragma once

#include <span>

#include "expr/functions/functions.h"
#include "variant/extraction.h"

namespace lamella::internal::expr {

bool is_variant(const BoundExpr& value);

/// Returns a path's value as a Variant in normal form, or null if it is missing or a Variant's
/// null. The path is that of `value`, and then `steps`.
BoundPtr variant_path(const sql::ExprNode& source, const BoundPtr& value,
                      std::span<const variant::Step> steps = {});

/// Binds `variant['key']` or `variant[position]`.
BoundPtr bind_variant_subscript(const Site& site);

/// Returns a Variant as JSON text.
BoundPtr variant_as_json(const sql::ExprNode& source, const BoundPtr& value);

/// Returns a Variant's primitive, cast to a flat type as a column of its own type would be.
BoundPtr cast_from_variant(const sql::ExprNode& source, const BoundPtr& value, const Field& target,
                           Failure failure);

/// Returns a flat value that equals one of the constants exactly where the Variant does. Throws
/// Unsupported unless those are all text, all integers or one boolean.
BoundPtr variant_beside(const sql::ExprNode& source, const BoundPtr& value,
                        std::span<const Value* const> constants);

/// Returns any value as a Variant. JSON text is parsed, and other text stays a string.
BoundPtr cast_to_variant(const sql::ExprNode& source, const BoundPtr& value, Failure failure);

}  // namespace lamella::internal::expr
