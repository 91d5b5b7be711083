#include "scan/arrays/strand_builder.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "arrow/type_limits.h"
#include "base/fail.h"
#include "kernels/bitmap.h"
#include "kernels/compare.h"

namespace lamella::internal::scan {
namespace {

/// Answers questions about a window's levels with bitmaps, where null stands for all ones.
class LevelBitmaps {
 public:
  LevelBitmaps(const Window& window, format::FieldLevels max) : window_(window), max_(max) {}

  /// The entries that open a slot of the field.
  const std::uint64_t* slots(format::FieldLevels field, WindowBits& out) const {
    WindowBits spare;
    const std::uint64_t* deep_enough = defined_to(field.slot, out);
    const std::uint64_t* new_enough =
        repeated_to(field.repetition, deep_enough == nullptr ? out : spare);
    if (deep_enough == nullptr) return new_enough;
    if (new_enough == nullptr) return deep_enough;
    for (std::size_t i = 0; i < kernels::words_for(window_.size); ++i) {
      out[i] = deep_enough[i] & new_enough[i];
    }
    return out.data();
  }

  /// How many those entries are, and which of them are not null.
  Slots validity(format::FieldLevels field, const std::uint64_t* slots, WindowBits& out) const {
    const std::size_t count =
        slots == nullptr ? window_.size : kernels::count_bits(slots, 0, window_.size);
    if (field.defined == field.slot) return {count};
    if (slots == nullptr) return {count, defined_to(field.defined, out)};
    WindowBits spare;
    const std::uint64_t* valid = defined_to(field.defined, spare);
    if (valid == nullptr) return {count};
    kernels::extract_bits(valid, slots, window_.size, out.data());
    return {count, out.data()};
  }

  const std::uint64_t* or_ones(const std::uint64_t* bits, WindowBits& out) const {
    if (bits != nullptr) return bits;
    kernels::append_bits(out.data(), 0, true, window_.size);
    return out.data();
  }

  /// Throws CorruptData if one of the list's `members` neither starts it nor follows an entry that
  /// is inside it, and so would join an earlier row's. `is_inside` tells of the entry before the
  /// window.
  void check_members(format::FieldLevels list, const std::uint64_t* starts,
                     const std::uint64_t* members, bool& is_inside) const {
    if (window_.size == 0) return;
    WindowBits spare;
    const std::uint64_t* inside = or_ones(defined_to(list.slot, spare), spare);
    std::uint64_t carry = is_inside ? 1 : 0;
    for (std::size_t i = 0; starts != nullptr && i < kernels::words_for(window_.size); ++i) {
      if ((members[i] & ~starts[i] & ~((inside[i] << 1) | carry)) != 0) {
        fail<CorruptData>("a repetition level continues a list that has not begun");
      }
      carry = inside[i] >> 63;
    }
    is_inside = kernels::get_bit(inside, window_.size - 1);
  }

 private:
  const std::uint64_t* defined_to(unsigned level, WindowBits& out) const {
    if (level == 0) return nullptr;
    if (level == max_.defined || window_.definition_levels == nullptr) return window_.present;
    kernels::in_range(window_.definition_levels, 1, window_.size, level, max_.defined, out.data());
    return out.data();
  }

  const std::uint64_t* repeated_to(unsigned level, WindowBits& out) const {
    if (level == max_.repetition) return nullptr;
    if (level == 0) return window_.row_starts;
    kernels::in_range(window_.repetition_levels, 1, window_.size, 0, level, out.data());
    return out.data();
  }

  const Window& window_;
  format::FieldLevels max_;
};

}  // namespace

StrandBuilder::StrandBuilder(const Strand& strand, std::size_t row_count, const BuildLimits& limits)
    : strand_(strand),
      limits_(limits),
      ancestors_(strand.parts.size() - 1),
      values_(make_value_builder(strand.parts.back().type, limits)) {
  for (std::size_t i = 0; i < ancestors_.size(); ++i) {
    if (!is_list_like(strand.parts[i].type->id)) continue;
    ancestors_[i].offsets.reserve((row_count + 1) * sizeof(std::uint32_t));
    if (const Type& type = *strand.parts[i].type; type.id == TypeId::FixedList) {
      ancestors_[i].bytes_per_null = std::max(null_bytes(type), type.fixed_size * sizeof(RowRef));
    }
  }
}

/// Empty lists, and null ones of a fixed size, take memory that no leaf's builder sees.
void StrandBuilder::check_size(const Ancestor& list) const {
  std::uint64_t filling = 0;
  if (__builtin_mul_overflow(list.validity.null_count(), list.bytes_per_null, &filling))
    filling = UINT64_MAX;
  limits_.check(std::max<std::uint64_t>(list.offsets.size(), filling));
}

void StrandBuilder::consume(const Window& window) {
  const format::FieldLevels leaf = strand_.parts.back().levels;
  const LevelBitmaps levels(window, leaf);
  std::array<WindowBits, 2> slot_bits;  // a child's, and its parent's
  WindowBits valid_bits;

  const std::uint64_t* members = levels.slots(leaf, slot_bits[ancestors_.size() % 2]);
  Slots below = levels.validity(leaf, members, valid_bits);
  if (below.count == window.value_count) below.valid = nullptr;
  if (below.count > 0) values_->append(window, below);

  for (std::size_t i = ancestors_.size(); i-- > 0;) {
    const Strand::Part& part = strand_.parts[i];
    Ancestor& ancestor = ancestors_[i];
    const std::uint64_t* starts = levels.slots(part.levels, slot_bits[i % 2]);
    const Slots here = levels.validity(part.levels, starts, valid_bits);
    ancestor.validity.append(here.valid, here.count);
    if (part.type->id != TypeId::Struct) {
      if (ancestor.element_count + below.count > INT32_MAX) {
        fail<ArrayTooLarge>("the lists have over {} elements", INT32_MAX);
      }
      members = levels.or_ones(members, valid_bits);
      // Every row starts an outermost list.
      if (part.levels.repetition > 0) {
        levels.check_members(part.levels, starts, members, ancestor.is_inside);
      }
      kernels::rank_set_bits(starts, members, window.size, ancestor.element_count,
                             ancestor.offsets.extend<std::uint32_t>(here.count));
      ancestor.element_count += below.count;
      check_size(ancestor);
    }
    members = starts;
    below = here;
  }
}

std::vector<ArrayData> StrandBuilder::finish() {
  std::vector<ArrayData> parts;
  parts.reserve(strand_.parts.size());
  for (Ancestor& ancestor : ancestors_) {
    ArrayData& array = parts.emplace_back(ArrayData{.type = strand_.parts[parts.size()].type});
    ancestor.validity.finish(array);
    if (array.type->id == TypeId::Struct) continue;
    *ancestor.offsets.extend<std::uint32_t>(1) = ancestor.element_count;
    array.values = std::move(ancestor.offsets).freeze();
  }
  parts.push_back(values_->finish());
  return parts;
}

std::uint64_t bytes_of_parts(std::span<const ArrayData> parts) {
  std::uint64_t bytes = 0;
  for (const ArrayData& part : parts) {
    bytes += part.values.size();
    for (const Buffer& heap : part.heaps) bytes += heap.size();
  }
  return bytes;
}

}  // namespace lamella::internal::scan
