// Rebuilding structs, lists and maps from the levels of their leaves.
//
// Every leaf's levels describe all of its ancestors, so a field is built in strands, one for each
// leaf, which threads can work on apart. The first leaf below an ancestor builds that ancestor.
// The others build the lists among them again, to show that they give each list the same length.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "arrow/array_data.h"
#include "format/file_schema.h"
#include "scan/arrays/value_builder.h"

namespace lamella::internal::scan {

struct Strand {
  struct Part {
    std::shared_ptr<const Type> type;
    format::FieldLevels levels;
  };

  /// The leaf's position among those that the scan reads.
  std::size_t leaf = 0;
  /// The lists above it that earlier strands build; then the parts that it adds, each the first
  /// child of the one before. The last is the leaf.
  std::vector<Part> parts{};
};

class StrandBuilder final : public WindowSink {
 public:
  StrandBuilder(const Strand& strand, std::size_t row_count, const BuildLimits& limits);

  void consume(const Window& window) override;
  /// Returns an array for each part, without its children.
  std::vector<ArrayData> finish();

 private:
  struct Ancestor {
    ValidityBuilder validity;
    /// The offsets, if the ancestor is a list.
    MutableBuffer offsets;
    std::size_t element_count = 0;
    /// Whether the last entry lay in one of its slots.
    bool is_inside = false;
    /// What each null will take to fill in, if this is a fixed-size list.
    std::uint64_t bytes_per_null = 0;
  };

  void check_size(const Ancestor& list) const;

  const Strand& strand_;
  BuildLimits limits_;
  std::vector<Ancestor> ancestors_;
  std::unique_ptr<ValueBuilder> values_;
};

/// Returns the bytes of the values and heaps that a builder made.
std::uint64_t bytes_of_parts(std::span<const ArrayData> parts);

/// Joins what the builders of a field's strands made, in order. Throws CorruptData if the leaves
/// disagree on the field's shape.
Array assemble_field(std::span<std::vector<ArrayData>> strands);

}  // namespace lamella::internal::scan
