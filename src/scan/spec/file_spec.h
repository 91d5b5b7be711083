// A scan's request, resolved to the leaves of one file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "scan/arrays/strand_builder.h"
#include "scan/column/leaf_reading.h"
#include "scan/spec/field_reading.h"
#include "scan/spec/scan_spec.h"

namespace lamella::internal::scan {

/// Mirrors a Predicate, with its fields resolved, and less the operands that are the same for every
/// row of the file.
struct FilterNode {
  static constexpr std::size_t kNoTest = SIZE_MAX;

  const expr::Predicate* predicate = nullptr;
  std::vector<FilterNode> children{};
  std::vector<FieldReading> fields{};
  /// The node's position in `FileSpec::tests`, if metadata can judge it.
  std::size_t test = kNoTest;
};

/// A test of one leaf's values.
struct LeafTest {
  std::size_t leaf = 0;
  /// Null for a test that has a box instead.
  const filter::ValueTest* test = nullptr;
  bool passes_null = false;
  /// Whether a row passes exactly when its value does. If not, the leaf is a list's element, and a
  /// row merely fails when all of its elements do.
  bool is_exact = true;
  /// The hashes of all that may pass, if those can be listed.
  const std::vector<std::uint64_t>* bloom_hashes = nullptr;

  /// The box that a leaf of geometries must meet, or with `passes_outside` must miss.
  const geo::BoxTest* box = nullptr;
  bool passes_outside = false;
  /// The leaves of xmin, ymin, xmax and ymax in the geometries' GeoParquet covering, if they have
  /// one to rely on. Only their metadata is read.
  std::vector<std::size_t> covering{};
  bool is_covering_of_points = false;
};

/// An operand of the filter's outermost AND.
struct Conjunct {
  FilterNode root;
  std::vector<std::size_t> leaves;
  std::vector<std::size_t> tests;
  /// Whether a value that it reads may be an error. Such conjuncts run last and in a fixed order,
  /// so that the strategy and timing cannot decide whether a scan fails.
  bool may_fail = false;
};

/// A FileSpec is immutable, and borrows from the scan's spec.
struct FileSpec {
  /// `entry` has its footer and the numbers of its rows. Throws Unsupported for a column that
  /// cannot be read.
  FileSpec(const ScanSpec& scan, std::size_t index, const TableFile& entry);
  FileSpec(const FileSpec&) = delete;
  FileSpec& operator=(const FileSpec&) = delete;

  /// Returns the number in the table of the first live row at or after a position in the file.
  std::uint64_t number_at(std::uint64_t position) const {
    return first_row + (live ? live->count_before(position) : position);
  }

  const ScanSpec& scan;
  /// The file's position among the table's.
  const std::size_t index;
  /// Keeps `file` open, since the table may not.
  const std::shared_ptr<const file::ParquetFile> owner;
  const file::ParquetFile& file;
  const std::uint64_t first_row;
  /// Null unless rows may have been deleted.
  const std::shared_ptr<const LiveRows> live;
  /// The file as a table with a log sees it. It has no schema for any other table.
  const MappedFile mapped;
  /// The rows of the whole table. If that is not counted, the files so far give an estimate.
  const std::uint64_t table_rows;

  /// The positions of the rows that the scan asks for. None is selected if the file's constants, or
  /// the columns that it lacks, rule it out.
  RowSelection rows;

  /// The leaves that are tested or returned, and those of coverings.
  std::vector<LeafReading> leaves;
  /// The first `output_strand_count` build the output; the others serve the filter.
  std::vector<Strand> strands;
  std::size_t output_strand_count = 0;
  std::vector<FieldReading> outputs;

  /// There is no conjunct if every row passes.
  std::vector<Conjunct> conjuncts;
  std::vector<LeafTest> tests;
  /// The predicates that stand for tests of Variants, as this file shreds those.
  std::list<expr::Predicate> shredded_predicates;
};

}  // namespace lamella::internal::scan
