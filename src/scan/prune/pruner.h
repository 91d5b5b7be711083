// Ruling rows of a row group out, or in, by what the file says of them.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "scan/run/file_metrics.h"
#include "scan/run/row_group_scan.h"

namespace lamella::internal::scan {

/// Prunes one row group. Call the stages in order, cheapest first; a remote file's bytes are
/// fetched between them. Any stage after the first may be left out.
class Pruner {
 public:
  explicit Pruner(RowGroupScan& group);

  /// Consults the chunks' statistics, which needs no bytes.
  void by_footer();
  /// Adds the bytes of the next stage, and the offset indexes by which pages will then be found.
  void add_index_ranges(std::vector<ByteRange>& ranges) const;
  /// Consults Bloom filters and the page index.
  void by_indexes();
  /// Consults page headers and dictionaries, which lie among the tested columns' pages.
  void by_contents();

  /// Returns what the stages so far have left.
  const PrunedRows& rows() const { return rows_; }
  /// Returns the result. If any row is left, it first opens the chunks that the scan returns, so
  /// that the group may be shared.
  PrunedRows finish();

 private:
  using Evidence = std::optional<RowVerdicts> (Pruner::*)(std::size_t test, ReadTally& tally);

  void guess_costs();
  void consult(Pruning kind, Evidence evidence);
  void rule_out(Pruning kind, const RowSelection& may_pass);
  std::uint64_t rows_in_doubt(std::size_t conjunct, std::size_t test) const;
  void learn(std::size_t test, const RowVerdicts& found);
  RowVerdicts combine(const FilterNode& node) const;

  const LeafReading& leaf_of(std::size_t test) const;
  ChunkReader& chunk_of(std::size_t test) const;
  std::optional<RowVerdicts> whole_group(filter::Verdict verdict) const;
  std::optional<RowVerdicts> from_values(std::size_t test, filter::Verdict values) const;
  /// Returns the verdicts on a test with a box, given rows that are known to be null or to miss it.
  std::optional<RowVerdicts> from_outside(std::size_t test, const RowSelection& outside) const;
  std::nullopt_t hindered(std::size_t test, Obstacle obstacle) const;

  std::optional<RowVerdicts> by_statistics(std::size_t test, ReadTally& tally);
  std::optional<RowVerdicts> by_bloom_filter(std::size_t test, ReadTally& tally);
  std::optional<RowVerdicts> by_page_index(std::size_t test, ReadTally& tally);
  std::optional<RowVerdicts> by_page_headers(std::size_t test, ReadTally& tally);
  std::optional<RowVerdicts> by_pages(std::size_t test,
                                      std::span<const format::PageStatistics> pages);
  std::optional<RowVerdicts> by_dictionary(std::size_t test, ReadTally& tally);

  RowGroupScan& group_;
  FileRun& run_;
  const FileSpec& spec_;
  PrunedRows rows_;
};

/// Runs all the stages.
PrunedRows prune_row_group(RowGroupScan& group);

}  // namespace lamella::internal::scan
