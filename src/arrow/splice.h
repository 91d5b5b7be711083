// The work behind combine.h: an array put together from runs of other arrays' rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/combine.h"

namespace lamella {

/// The recipe for one array. A nested array derives a recipe for each child from its own.
struct Splice {
  /// Row r of an input is slot `offset + r` of its buffers. Beyond the array's own offset, that
  /// includes those of the structs around it.
  struct Input {
    const ArrayData* data;
    std::size_t offset;
  };

  /// Consecutive rows of one input, or filler that no input holds.
  struct Piece {
    static constexpr std::size_t kFiller = SIZE_MAX;

    std::size_t input;
    std::size_t first;
    std::size_t count;

    bool is_filler() const { return input == kFiller; }
  };

  std::shared_ptr<const Type> type{};
  std::vector<Input> inputs{};
  /// No piece is empty.
  std::span<const Piece> pieces{};
  /// The sum of the pieces' counts.
  std::size_t length = 0;
  /// Whether filler is null. If not, it is zero or empty.
  bool nullable = true;

  const ArrayData& data_of(const Piece& piece) const { return *inputs[piece.input].data; }
  std::size_t slot_of(const Piece& piece) const { return inputs[piece.input].offset + piece.first; }
};

/// Adds a piece, joining it to the last if it continues that.
void append_piece(std::vector<Splice::Piece>& pieces, Splice::Piece piece);

Array splice(const Splice& recipe);

/// Returns the child at this position of each array, whole, whatever the array's offset.
std::vector<Array> children_at(std::span<const Array> arrays, std::size_t position);

/// Does `take` quickly for values of a fixed width, for strings under offsets, and for structs and
/// short lists if no row is filler. Returns std::nullopt for everything else.
std::optional<Array> take_scattered(std::span<const Array> arrays, std::span<const RowRef> rows);

// The next three functions fill in a result that already has its type, length and validity.

/// Copies fixed-width slots as they are.
void splice_slots(const Splice& recipe, ArrayData& out);
/// Shares every heap of the inputs that the pieces come from.
void splice_views(const Splice& recipe, ArrayData& out);
void splice_dictionary(const Splice& recipe, ArrayData& out);

/// Returns the validity of `array` moved to offset 0, with its type and length.
ArrayData validity_of(const Array& array);

/// Returns whether a slot of an array's buffers, counted from their start, holds a value.
inline bool is_valid_slot(const ArrayData& data, std::size_t slot) {
  return data.null_count == 0 || (data.null_count != data.length && bit_at(data.validity, slot));
}

}  // namespace lamella
