// Where one file keeps the values at a path of a Variant.
#pragma once

#include <functional>
#include <span>

#include "expr/variant_uses.h"
#include "file/parquet_file.h"

namespace lamella::internal::scan {

/// The deepest group of a Variant that a path reaches by keys, with only the fields that the path's
/// values need. The file's statistics are consulted only if it `is_trusted`.
class ShreddedPath {
 public:
  /// `node` and `stored` are the Variant as the file has it. The extraction outlives the path.
  /// Throws Unsupported for a shredding that the specification does not list.
  ShreddedPath(const file::ParquetFile& file, const format::SchemaNode& node, const Type& stored,
               const variant::Extraction& extraction, bool is_trusted);

  /// A field of the group.
  struct Part {
    const format::SchemaNode* node = nullptr;
    Type type{};

    explicit operator bool() const { return node != nullptr; }
  };

  /// A struct of the parts, which is never null, as it is stored and as it is read.
  struct Narrowed {
    format::SchemaNode node{};
    Type stored{.id = TypeId::Struct};
    Type read{.id = TypeId::Struct};
  };

  /// Returns the fields to read. There is none if the path is null in every row.
  Narrowed narrowed() const;

  /// Returns whether every value of `typed` can be read as the extraction's leaf, and fits
  /// `target`.
  bool is_read_as_leaf(const Type& target) const;

  /// The steps that lead on from the group.
  std::span<const variant::Step> steps;
  /// The group's `typed_value`, unless the path cannot lead through it.
  Part typed;
  /// The group's `value`, which is the remainder that was not shredded.
  Part remainder;
  /// Whether the remainder is proven to hold nothing but nulls throughout the file.
  bool is_remainder_empty = true;

 private:
  /// Returns whether the statistics of each of the leaf's chunks pass a test.
  bool all_chunks(const Part& leaf, const std::function<bool(const format::Summary&)>& test) const;

  const file::ParquetFile& file_;
  const variant::Extraction& extraction_;
  const bool is_trusted_;
  Part metadata_;
};

/// Returns the Column predicate that a remainder passes if it holds a value other than a Variant's
/// null, or else the opposite one.
const expr::Predicate& remainder_test(bool holds_value);

}  // namespace lamella::internal::scan
