// How one of the table's fields is got from one file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "arrow/array_data.h"
#include "base/scheduler.h"
#include "scan/spec/column_mapping.h"
#include "variant/extraction.h"

namespace lamella::internal::scan {

/// How one extraction from a Variant is got.
struct ExtractReading {
  /// The strands, counted from the field's first, of the part of the Variant that it needs.
  std::size_t first = 0;
  std::size_t count = 0;
  /// The steps that lead on from that part.
  std::vector<variant::Step> steps{};
};

struct FieldReading {
  /// The table's type.
  std::shared_ptr<const Type> type{};
  /// The strands [first, first + count) of the file's. With none, every row has the same value.
  std::size_t first = 0;
  std::size_t count = 0;
  /// The value that every row has, as one row, if the field is not stored and is not null.
  std::optional<Array> constant{};
  /// Whether the strands build less than `type`, because the file lacks some nested fields.
  bool is_partial = false;
  /// If the file lacks a field within lists, the strands build all of the outermost list, for the
  /// lengths. These members are then that list's type, and the path from it to the field.
  std::shared_ptr<const Type> outer_type{};
  std::vector<std::size_t> below{};
  /// The mapping of what the strands build, if the table has a log. A field that has a default is
  /// also got from its `outer_type`, which is then a struct, for the nulls.
  const FieldMapping* mapping = nullptr;
  /// If the strands build Variants as the file shreds them, the type to unshred them to.
  std::shared_ptr<const Type> unshredded{};
  bool validates_variants = false;
  /// If `type` is an `extracts_type`, a reading for each of its fields.
  std::vector<ExtractReading> extracts{};

  bool is_stored() const { return count > 0; }
  /// Returns the bytes that each row takes if the field is not stored, and otherwise 0.
  std::uint64_t filler_bytes() const;

  /// Returns the array of `type`, from what the builders of the field's strands made.
  /// Variants are decoded on the threads of `scheduler`, if there is one.
  Array assemble(std::span<std::vector<ArrayData>> strands, std::size_t row_count,
                 const Scheduler* scheduler = nullptr) const;
  /// Returns what `assemble` does, but a constant as a dictionary of one entry.
  Array assemble_encoded(std::span<std::vector<ArrayData>> strands, std::size_t row_count) const;
};

}  // namespace lamella::internal::scan
