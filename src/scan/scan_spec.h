// A request for rows, checked against a file and resolved to its leaves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "expr/predicate.h"
#include "scan/column/leaf_reading.h"
#include "scan/output/strand_builder.h"
#include "scan/parquet_file.h"

namespace lamella {

/// A field to be read whole: the strands [first, first + count) of the scan's.
struct FieldStrands {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Mirrors a Predicate, with its fields resolved.
struct FilterNode {
  static constexpr std::size_t kNoTest = SIZE_MAX;

  const Predicate* predicate = nullptr;
  std::vector<FilterNode> children{};
  std::vector<FieldStrands> fields{};
  /// Its position in `ScanSpec::tests`, if metadata can judge it.
  std::size_t test = kNoTest;
};

/// A test of one leaf's values.
struct LeafTest {
  std::size_t leaf = 0;
  const ValueTest* test = nullptr;
  bool passes_null = false;
  /// Whether a row passes exactly when its value does. If not, the leaf is a list's element, and a
  /// row merely fails when all of its elements do.
  bool is_exact = true;
  /// The hashes of all that may pass, if those can be listed.
  std::optional<std::vector<std::uint64_t>> bloom_hashes{};
};

/// An operand of the filter's outermost AND.
struct FilterStep {
  FilterNode root;
  std::vector<std::size_t> leaves;
  std::vector<std::size_t> tests;
  /// Whether a value that it reads may be an error. Such steps run last and in a fixed order, so
  /// that the strategy and timing cannot decide whether a scan fails.
  bool may_fail = false;
};

/// A column to return, and its name there if that is not its own.
struct OutputColumn {
  FieldPath path;
  std::optional<std::string> alias{};
};

struct ScanRequest {
  std::vector<OutputColumn> columns{};
  std::optional<Expr> where{};
  std::optional<RowSelection> rows{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit{};
  /// Whether the footer was read for this scan, and so counts in its report.
  bool opened_file = false;
};

/// Immutable. Its members point into each other, so it stays where it was made.
struct ScanSpec {
  /// `table` is `file->schema(options)`. Throws InvalidArgument.
  ScanSpec(std::shared_ptr<const ParquetFile> file, std::shared_ptr<const Schema> table,
           const ScanRequest& request, ReadOptions options);
  ScanSpec(const ScanSpec&) = delete;
  ScanSpec& operator=(const ScanSpec&) = delete;

  bool prunes_by(Pruning evidence) const;

  std::shared_ptr<const ParquetFile> file;
  std::shared_ptr<const Schema> table;
  ReadOptions options;
  bool opened_file;

  /// Only those that are tested or returned.
  std::vector<LeafReading> leaves;
  /// The first `output_strand_count` build the output; the others serve the filter.
  std::vector<Strand> strands;
  std::size_t output_strand_count = 0;

  /// Ends with the row numbers, if those are asked for; `outputs` does not.
  std::shared_ptr<const Schema> output_schema;
  std::vector<FieldStrands> outputs;

  Predicate predicate;
  /// None if every row passes.
  std::vector<FilterStep> steps;
  std::vector<LeafTest> tests;

  /// Among all of the file's. Without a filter, the offset and limit are already applied to it.
  RowSelection rows;
  std::uint64_t offset;
  std::uint64_t limit;
};

/// Throws InvalidArgument if the row is past the end.
void check_row_exists(std::uint64_t row, std::uint64_t row_count);

/// Every top-level column.
std::vector<OutputColumn> all_columns(const Schema& table);

}  // namespace lamella
