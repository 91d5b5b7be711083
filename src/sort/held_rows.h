// The form in which rows wait to be sorted, and the memory that they take.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lamella/batch.h"

namespace lamella {

/// `schema` with each dictionary column replaced by its values, unless its order has a meaning.
/// Gathering rows from many dictionaries would merge all of those anew for every batch.
std::shared_ptr<const Schema> held_schema(const Schema& schema);

/// About the bytes of each row, with a dictionary's entries counted wherever they are used.
std::vector<std::uint32_t> row_bytes(const Batch& batch);

}  // namespace lamella
