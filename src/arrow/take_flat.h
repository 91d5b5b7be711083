// The quick way of `take`, for the layouts that most columns have.
#pragma once

#include <optional>
#include <span>

#include "arrow/combine.h"

namespace lamella {

/// Nothing unless the arrays hold values of a fixed width or strings under offsets.
std::optional<Array> take_flat(std::span<const Array> arrays, std::span<const RowRef> rows);

}  // namespace lamella
