// Taking Arrow arrays apart into one leaf's levels and values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "write/value_gatherer.h"

namespace lamella::internal::write {

/// One leaf's part of some whole rows, copied out of their arrays.
struct SubBatch {
  explicit SubBatch(std::size_t width) : values(width) {}

  std::size_t row_count = 0;
  std::size_t entry_count = 0;
  /// A byte for each entry; empty if the leaf has no such levels.
  MutableBuffer repetition;
  MutableBuffer definition;
  encoding::PhysicalValues values;

  std::size_t bytes() const { return repetition.size() + definition.size() + values.plain_bytes(); }
  void clear();
};

/// Works from the column down to the leaf, an array at a time. At each array the entries whose
/// definition level is the highest so far are *live*: they stand, in order, for the slots in hand.
/// The others ended above, at a null or an empty list.
class Shredder {
 public:
  explicit Shredder(const Leaf& leaf) : leaf_(leaf), gatherer_(leaf.storage) {}

  /// Appends `count` rows of a batch's column from row `first`. Throws InvalidArgument for a null
  /// where the schema allows none.
  void shred(const ArrayData& column, std::size_t first, std::size_t count, SubBatch& out);

 private:
  /// Does `shred` for a leaf within one list, if no list is empty and nothing is null. The levels
  /// then say only where rows start. Returns false, and appends nothing, for any other rows.
  bool shred_full_lists(const ArrayData& column, SlotRange rows, SubBatch& out);
  bool apply_nulls(const ArrayData& array, bool is_nullable);
  bool collect_validity(const ArrayData& array, std::size_t slot_count);
  void drop_null_slots();
  void enter_list(const ArrayData& array);
  void enter_child(const ArrayData& array, std::size_t index);

  const Leaf& leaf_;
  ValueGatherer gatherer_;

  std::uint8_t live_definition_ = 0;
  std::uint8_t list_depth_ = 0;
  MutableBuffer repetition_;
  MutableBuffer definition_;
  Slots slots_;
  /// A bit for each of the slots.
  std::vector<std::uint64_t> valid_;

  MutableBuffer next_repetition_;
  MutableBuffer next_definition_;
  Slots next_slots_;
};

/// Returns an upper bound on the bytes of the levels and plain values that `shred` would make of
/// these rows.
std::uint64_t shredded_bytes(const Leaf& leaf, const ArrayData& column, std::size_t first,
                             std::size_t count);

/// Returns the array that holds the leaf's values.
const ArrayData& leaf_array(const Leaf& leaf, const ArrayData& column);

}  // namespace lamella::internal::write
