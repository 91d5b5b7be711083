// Batches under the schema that their own was united into.
#pragma once

#include <memory>

#include "lamella/batch.h"

namespace lamella {

/// Matches columns and struct fields by name, fills in nulls and widens values. `schema` is what
/// `unite_fields` made of the batch's fields and others.
Batch conform(const Batch& batch, const std::shared_ptr<const Schema>& schema);

}  // namespace lamella
