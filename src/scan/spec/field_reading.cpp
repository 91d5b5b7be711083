#include "scan/spec/field_reading.h"

#include "arrow/combine.h"
#include "arrow/constant.h"
#include "arrow/projection.h"
#include "arrow/type_limits.h"
#include "arrow/type_traits.h"
#include "scan/arrays/strand_builder.h"
#include "scan/spec/conform.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::scan {
namespace {

/// Returns `decode(variants)`, which works row by row, from slices that run side by side.
Array decode_in_slices(const Array& variants, const Scheduler* scheduler,
                       const std::function<Array(const Array&)>& decode) {
  constexpr std::size_t kSliceRows = 4096;
  if (scheduler == nullptr || variants.size() < 2 * kSliceRows) return decode(variants);
  std::vector<Array> slices(divide_up(variants.size(), kSliceRows), variants);
  scheduler->for_each(slices.size(), [&](std::size_t i) {
    const std::size_t first = i * kSliceRows;
    slices[i] = decode(variants.slice(first, std::min(kSliceRows, variants.size() - first)));
  });
  return concatenate(slices);
}

/// A struct that was built with another type than its parent gives it is a Variant as stored.
Array unshred_within(const Array& array, const std::shared_ptr<const Type>& type, bool is_strict,
                     const Scheduler* scheduler) {
  if (!is_nested(type->id)) return array;
  if (array.type() != *type) {
    const bool is_shredded = variant::find_child(array.type(), variant::kTypedName).has_value();
    const auto unshred = [&](const Array& slice) { return variant::unshred(slice, is_strict); };
    return conform(decode_in_slices(array, is_shredded ? scheduler : nullptr, unshred), type);
  }
  ArrayData data = array.data();
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    data.children[i] = unshred_within(data.children[i], child_type(type, i), is_strict, scheduler);
  }
  return make_array(std::move(data));
}

Array assemble_extracts(const FieldReading& field, std::span<std::vector<ArrayData>> strands,
                        std::size_t row_count, const Scheduler* scheduler) {
  ArrayData all{.type = field.type, .length = row_count};
  for (const ExtractReading& reading : field.extracts) {
    const std::shared_ptr<const Type> type = child_type(field.type, all.children.size());
    const auto extract = [&](const Array& slice) {
      return variant::extract(slice, reading.steps, type);
    };
    all.children.push_back(
        reading.count == 0
            ? null_array(type, row_count)
            : decode_in_slices(assemble_field(strands.subspan(reading.first, reading.count)),
                               reading.steps.empty() ? nullptr : scheduler, extract));
  }
  return make_array(std::move(all));
}

}  // namespace

std::uint64_t FieldReading::filler_bytes() const {
  if (is_stored()) return 0;
  const bool repeats_text = constant && is_string_like(type->id) && offset_width(type->id) != 0;
  return null_bytes(*type) + (repeats_text ? constant->bytes(0).size() : 0);
}

Array FieldReading::assemble(std::span<std::vector<ArrayData>> strands, std::size_t row_count,
                             const Scheduler* scheduler) const {
  if (!is_stored()) {
    return constant ? repeat_value(*constant, 0, type, row_count) : null_array(type, row_count);
  }
  if (!extracts.empty()) return assemble_extracts(*this, strands, row_count, scheduler);
  Array array = assemble_field(strands);
  if (unshredded) array = unshred_within(array, unshredded, validates_variants, scheduler);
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
