// The filter that reads only the rows of some groups.
#pragma once

#include <cstddef>
#include <span>

#include "expr/bound/bound_expr.h"
#include "lamella/batch.h"

namespace lamella::internal::query {

/// Returns the test that `key` has one of the values in its column of `groups`, null included.
/// There is at least one group.
expr::BoundPtr is_key_of(std::span<const Batch> groups, std::size_t column,
                         const expr::BoundPtr& key);

}  // namespace lamella::internal::query
