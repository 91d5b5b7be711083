#include "scan/spec/field_reading.h"

#include "arrow/constant.h"
#include "arrow/projection.h"
#include "arrow/type_limits.h"
#include "arrow/type_traits.h"
#include "scan/arrays/strand_builder.h"
#include "scan/spec/conform.h"

namespace lamella::internal::scan {

std::uint64_t FieldReading::filler_bytes() const {
  if (is_stored()) return 0;
  const bool repeats_text = constant && is_string_like(type->id) && offset_width(type->id) != 0;
  return null_bytes(*type) + (repeats_text ? constant->bytes(0).size() : 0);
}

Array FieldReading::assemble(std::span<std::vector<ArrayData>> strands,
                             std::size_t row_count) const {
  if (!is_stored()) {
    return constant ? repeat_value(*constant, 0, type, row_count) : null_array(type, row_count);
  }
  const Array array = assemble_field(strands);
  if (outer_type) return project_array(conform(array, outer_type, false, mapping), below);
  return is_partial ? conform(array, type, false, mapping) : array;
}

Array FieldReading::assemble_encoded(std::span<std::vector<ArrayData>> strands,
                                     std::size_t row_count) const {
  return constant && !is_nested(type->id)
             ? repeat_value(*constant, 0, dictionary_of(value_type(*type)), row_count)
             : assemble(strands, row_count);
}

}  // namespace lamella::internal::scan
