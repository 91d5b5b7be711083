// Taking Variants apart into typed leaves.
#pragma once

#include <memory>

#include "lamella/batch.h"

namespace lamella::internal::variant {

/// Returns unshredded Variants, in any layout, as `shredded`, which a Sample has chosen. Throws
/// CorruptData for a malformed value, and ArrayTooLarge.
Array shred(const Array& variants, const std::shared_ptr<const Type>& shredded);

}  // namespace lamella::internal::variant
