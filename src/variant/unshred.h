// Putting values together again from arrays of shredded Variants.
//
// Each function takes a Variant's array in any shredding and any layouts. It throws CorruptData
// if its parts contradict each other, and Unsupported for a leaf that no Variant has.
#pragma once

#include <memory>
#include <span>

#include "lamella/batch.h"
#include "variant/extraction.h"

namespace lamella::internal::variant {

/// Returns the Variants in the unshredded type, with the metadata that they have. With `is_strict`,
/// every value is validated, and so are the rules of shredding on which a reader of paths relies.
Array unshred(const Array& variants, bool is_strict = false);

/// Returns the values at the end of `steps`, as `result`, which is an Extraction's `result_type`.
/// The array may lack any field that those values do not need, even `metadata`.
Array extract(const Array& variants, std::span<const Step> steps,
              const std::shared_ptr<const Type>& result);

/// Returns a column with each Variant in it, at any depth, unshredded and in normal form, so that
/// the bytes of its values are equal where the values are.
Array normalized(const Field& field, const Array& column);

}  // namespace lamella::internal::variant
