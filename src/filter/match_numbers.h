// Matching numbers, and whatever is stored as one, against ranges.
#pragma once

#include <vector>

#include "filter/key_domain.h"
#include "filter/matcher.h"

namespace lamella::internal::filter {

/// Returns every key of the set, if it looks like a list of values; neighbours in one have merged.
std::optional<std::vector<Int256>> listed_keys(const KeySet& keys, const NumberDomain& domain);

/// Returns a matcher of the numbers in the set, which leaves NaN out.
Matcher number_matcher(const KeySet& keys, const NumberDomain& domain);

}  // namespace lamella::internal::filter
