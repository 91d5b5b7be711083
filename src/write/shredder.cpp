#include "write/shredder.h"

#include <algorithm>

#include "arrow/splice.h"
#include "base/fail.h"
#include "kernels/bitmap.h"

namespace lamella::internal::write {
namespace {

void fill(MutableBuffer& levels, std::size_t count, std::uint8_t level) {
  levels.resize(count);
  std::memset(levels.data(), level, count);
}

/// A `memset` that is quick for short lists. Writes up to 16 bytes too many.
void fill_padded(std::uint8_t* levels, std::uint8_t level, std::size_t count) {
  std::memset(levels, level, 16);
  if (count > 16) std::memset(levels, level, count);
}

/// Adds bit i of `bits` to level i, eight at a time.
void add_bits(const std::uint64_t* bits, std::size_t count, std::uint8_t* levels) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (std::size_t i = 0; i < count; i += 8) {
    const std::uint64_t own_bit =
        (((bits[i / 64] >> (i % 64)) & 0xFF) * kOnes) & 0x8040201008040201;
    store(levels + i,
          load<std::uint64_t>(levels + i) + (((own_bit + (0x7F * kOnes)) >> 7) & kOnes));
  }
}

bool has_fixed_width(const Type& type) {
  return type.id != TypeId::Dictionary && !is_view(type.id) && slot_width(type) != 0;
}

}  // namespace

void SubBatch::clear() {
  row_count = entry_count = 0;
  repetition.clear();
  definition.clear();
  values.clear();
}

void Shredder::shred(const ArrayData& column, std::size_t first, std::size_t count, SubBatch& out) {
  const SlotRange rows{column.offset + first, column.offset + first + count};
  if (leaf_.max_repetition == 1 && count != 0 && shred_full_lists(column, rows, out)) return;
  live_definition_ = list_depth_ = 0;
  fill(definition_, count, 0);
  if (leaf_.max_repetition != 0) fill(repetition_, count, 0);
  slots_.assign(1, rows);

  const ArrayData* array = &column;
  for (std::size_t depth = 1; depth < leaf_.path.size(); ++depth) {
    if (apply_nulls(*array, leaf_.path[depth - 1].is_nullable)) drop_null_slots();
    if (array->type->id != TypeId::Struct) enter_list(*array);
    enter_child(*array, leaf_.path[depth].index);
    array = &array->children[leaf_.path[depth].index].data();
  }
  const bool has_nulls = apply_nulls(*array, leaf_.path.back().is_nullable);
  if (has_nulls && has_fixed_width(*array->type)) {
    gatherer_.gather_valid(*array, slots_, valid_.data(), out.values);
  } else {
    if (has_nulls) drop_null_slots();
    gatherer_.gather(*array, slots_, out.values);
  }

  out.row_count += count;
  out.entry_count += definition_.size();
  if (leaf_.max_definition != 0) out.definition.append(definition_.bytes());
  if (leaf_.max_repetition != 0) out.repetition.append(repetition_.bytes());
}

bool Shredder::shred_full_lists(const ArrayData& column, SlotRange rows, SubBatch& out) {
  const ArrayData* array = &column;
  const ArrayData* list = &column;
  SlotRange range = rows;
  for (const Leaf::PathPart& part : std::span(leaf_.path).subspan(1)) {
    if (array->null_count != 0) return false;
    if (array->type->id != TypeId::Struct) {
      list = array;
      rows = range;
    }
    range = child_slots(*array, part.index, range);
    array = &array->children[part.index].data();
  }
  if (array->null_count != 0 || array->type->id == TypeId::Dictionary) return false;

  const bool are_full = with_offsets(*list, [&](auto offset) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (offset(row + 1) <= offset(row)) return false;
    }
    std::uint8_t* const repetition = out.repetition.extend(range.size());
    std::memset(repetition, 1, range.size());
    const std::size_t start = offset(rows.begin);
    for (std::size_t row = rows.begin; row < rows.end; ++row) repetition[offset(row) - start] = 0;
    return true;
  });
  if (!are_full) return false;
  std::memset(out.definition.extend(range.size()), leaf_.max_definition, range.size());
  slots_.assign(1, range);
  gatherer_.gather(*array, slots_, out.values);
  out.row_count += rows.size();
  out.entry_count += range.size();
  return true;
}

/// Raises the level of the live entries that are not null. Returns whether any is null.
bool Shredder::apply_nulls(const ArrayData& array, bool is_nullable) {
  const std::size_t slot_count = count_slots(slots_);
  const bool has_nulls = collect_validity(array, slot_count);
  if (!is_nullable) {
    if (has_nulls) fail<InvalidArgument>("a value is null, but its field is not nullable");
    return false;
  }
  const std::uint8_t live = live_definition_++;
  const std::span levels(definition_.data(), definition_.size());
  if (!has_nulls) {
    for (std::uint8_t& level : levels) level += level == live ? 1 : 0;
  } else if (slot_count == levels.size()) {
    add_bits(valid_.data(), slot_count, levels.data());
  } else {
    std::size_t slot = 0;
    for (std::uint8_t& level : levels) {
      const bool is_live = level == live;
      level += static_cast<int>(is_live) & static_cast<int>(kernels::get_bit(valid_.data(), slot));
      slot += is_live ? 1 : 0;
    }
  }
  return has_nulls;
}

/// Fills `valid_` and returns true if any of the slots is null.
bool Shredder::collect_validity(const ArrayData& array, std::size_t slot_count) {
  const bool has_null_entries =
      array.type->id == TypeId::Dictionary && array.children[0].null_count() != 0;
  if (array.null_count == 0 && !has_null_entries) return false;
  // The word more is for reading one bit past the last.
  valid_.assign(kernels::words_for(slot_count) + 1, 0);
  if (array.null_count == array.length) return slot_count != 0;
  std::size_t at = 0;
  for (const auto [begin, end] : slots_) {
    if (!has_null_entries) {
      kernels::append_bits(valid_.data(), at, array.validity.data(), begin, end - begin);
      at += end - begin;
      continue;
    }
    for (std::size_t slot = begin; slot < end; ++slot, ++at) {
      if (is_valid_slot(array, slot) &&
          is_valid_slot(array.children[0].data(), entry_slot(array, slot))) {
        kernels::set_bit(valid_.data(), at);
      }
    }
  }
  return kernels::count_bits(valid_.data(), 0, slot_count) != slot_count;
}

void Shredder::drop_null_slots() {
  next_slots_.clear();
  std::size_t first_bit = 0;
  for (const SlotRange& range : slots_) {
    const std::size_t end_bit = first_bit + range.size();
    for (std::size_t bit = first_bit; bit < end_bit;) {
      const std::size_t start = kernels::find_bit(valid_.data(), bit, end_bit, true);
      bit = kernels::find_bit(valid_.data(), start, end_bit, false);
      if (start == bit) break;
      next_slots_.push_back({range.begin + start - first_bit, range.begin + bit - first_bit});
    }
    first_bit = end_bit;
  }
  slots_.swap(next_slots_);
}

/// Replaces each live entry by one for each element of its list, if that has any.
void Shredder::enter_list(const ArrayData& array) {
  std::size_t elements = 0;
  for (const SlotRange& range : slots_) elements += child_slots(array, 0, range).size();
  next_repetition_.resize(definition_.size() + elements);
  next_definition_.resize(definition_.size() + elements);

  const std::uint8_t live = live_definition_++;
  const std::uint8_t depth = ++list_depth_;
  const std::size_t count = with_offsets(array, [&, live, depth](auto offset) {
    const std::uint8_t* const old_repetition = repetition_.data();
    const std::uint8_t* const old_definition = definition_.data();
    std::uint8_t* const repetition = next_repetition_.data();
    std::uint8_t* const definition = next_definition_.data();
    std::size_t from = 0;
    std::size_t to = 0;
    const auto keep_entry = [&] {
      repetition[to] = old_repetition[from];
      definition[to++] = old_definition[from++];
    };
    for (const auto [begin, end] : slots_) {
      const std::size_t last = offset(end);
      for (std::size_t slot = begin; slot < end; ++slot) {
        while (old_definition[from] != live) keep_entry();
        const std::size_t start = offset(slot);
        const std::size_t length = offset(slot + 1) - start;
        if (length > last - start) fail<InvalidArgument>("the offsets of a list do not rise");
        fill_padded(repetition + to, depth, length);
        fill_padded(definition + to, live + 1, length);
        repetition[to] = old_repetition[from++];
        definition[to] = live + (length != 0 ? 1 : 0);
        to += length + (length == 0 ? 1 : 0);
      }
    }
    while (from < definition_.size()) keep_entry();
    return to;
  });
  std::swap(repetition_, next_repetition_);
  std::swap(definition_, next_definition_);
  repetition_.resize(count);
  definition_.resize(count);
}

void Shredder::enter_child(const ArrayData& array, std::size_t index) {
  next_slots_.clear();
  for (const SlotRange& range : slots_) {
    const SlotRange inner = child_slots(array, index, range);
    if (!next_slots_.empty() && next_slots_.back().end == inner.begin) {
      next_slots_.back().end = inner.end;
    } else if (inner.size() != 0) {
      next_slots_.push_back(inner);
    }
  }
  slots_.swap(next_slots_);
}

std::uint64_t shredded_bytes(const Leaf& leaf, const ArrayData& column, std::size_t first,
                             std::size_t count) {
  SlotRange range{column.offset + first, column.offset + first + count};
  std::uint64_t entries = count;
  const ArrayData* array = &column;
  for (const Leaf::PathPart& part : std::span(leaf.path).subspan(1)) {
    range = child_slots(*array, part.index, range);
    if (array->type->id != TypeId::Struct) entries += range.size();
    array = &array->children[part.index].data();
  }
  const std::uint64_t level_bytes = entries * (leaf.max_repetition == 0 ? 1 : 2);
  if (leaf.storage.width != 0) return level_bytes + (range.size() * leaf.storage.width);
  return level_bytes + (range.size() * 4) + byte_array_bytes(*array, range);
}

const ArrayData& leaf_array(const Leaf& leaf, const ArrayData& column) {
  const ArrayData* array = &column;
  for (const Leaf::PathPart& part : std::span(leaf.path).subspan(1)) {
    array = &array->children[part.index].data();
  }
  return *array;
}

}  // namespace lamella::internal::write
