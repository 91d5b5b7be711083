#include "scan/run/file_metrics.h"

#include <fmt/core.h>

#include <algorithm>

namespace lamella::internal::scan {
namespace {

constexpr std::size_t kStripSlices = 64;

/// In the order of Obstacle; each follows a column's name.
constexpr std::array kObstacleNotes = {
    "has no usable min and max statistics, so they cannot skip its row groups.",
    "has no page index, so its pages can be skipped only by statistics in their headers.",
    "has no Bloom filter, which could rule out the values looked for.",
    "is not known to be wholly dictionary-coded, so its dictionary cannot skip row groups.",
    "is not sorted or clustered for this filter: every min-max range overlaps it.",
    "has neither geospatial statistics nor a covering, so a box cannot skip its row groups.",
};

bool has_general_leaf(const FilterNode& node) {
  if (node.children.empty()) return node.test == FilterNode::kNoTest;
  return std::ranges::any_of(node.children, has_general_leaf);
}

}  // namespace

FileMetrics::FileMetrics(const FileSpec& spec)
    : spec_(spec),
      columns_(spec.leaves.size()),
      known_pages_(spec.leaves.size()),
      tests_(spec.tests.size()) {
  totals_.predicates.resize(spec.conjuncts.size());
}

void FileMetrics::add_read(Stage stage, std::size_t leaf, std::uint64_t first_row,
                           const ReadTally& tally, double seconds) {
  const std::scoped_lock lock(mutex_);
  auto& [counts, row_groups] = columns_[leaf][static_cast<std::size_t>(stage)];
  counts.pages_read += tally.pages.size();
  counts.bytes_read += tally.bytes_read;
  counts.values_decoded += tally.values_decoded;
  counts.windows_whole += tally.windows_whole;
  counts.windows_runs += tally.windows_runs;
  counts.windows_bitmap += tally.windows_bitmap;
  counts.cache_hits += tally.cache_hits;
  counts.cache_misses += tally.cache_misses;
  counts.seconds += seconds;
  if (const auto at = std::ranges::lower_bound(row_groups, first_row);
      at == row_groups.end() || *at != first_row) {
    row_groups.insert(at, first_row);
  }
  for (const RowRange& page : tally.pages) {
    add_to_strip({first_row + page.begin, first_row + page.end}, counts.strip);
  }
}

void FileMetrics::add_to_strip(RowRange rows, std::vector<double>& strip) const {
  strip.resize(kStripSlices);
  const double scale = kStripSlices / static_cast<double>(spec_.scan.table.row_count());
  const double begin = static_cast<double>(rows.begin) * scale;
  const double end = std::min<double>(static_cast<double>(rows.end) * scale, kStripSlices);
  for (auto slice = static_cast<std::size_t>(begin); static_cast<double>(slice) < end; ++slice) {
    const auto left = static_cast<double>(slice);
    strip[slice] = std::min(1.0, strip[slice] + std::min(end, left + 1) - std::max(begin, left));
  }
}

void FileMetrics::add_known_pages(std::size_t leaf, std::size_t count) {
  const std::scoped_lock lock(mutex_);
  known_pages_[leaf] += count;
}

void FileMetrics::add_obstacle(std::size_t test, Obstacle obstacle) {
  const std::scoped_lock lock(mutex_);
  tests_[test].obstacles |= 1U << static_cast<unsigned>(obstacle);
}

void FileMetrics::add_useful_bounds(std::size_t test) {
  const std::scoped_lock lock(mutex_);
  tests_[test].has_useful_bounds = true;
}

void FileMetrics::add_conjunct(std::size_t conjunct, const Report::Predicate& work) {
  const std::scoped_lock lock(mutex_);
  Report::Predicate& total = totals_.predicates[conjunct];
  total.rows_tested += work.rows_tested;
  total.rows_passed += work.rows_passed;
  total.rows_proven += work.rows_proven;
  total.seconds += work.seconds;
}

void FileMetrics::add_morsel(Strategy strategy) {
  const std::scoped_lock lock(mutex_);
  if (strategy == Strategy::Pipelined) ++totals_.morsels_pipelined;
  if (strategy == Strategy::Parallel) ++totals_.morsels_parallel;
  if (strategy == Strategy::Eager) ++totals_.morsels_eager;
}

Report FileMetrics::report(const std::vector<std::size_t>& conjunct_order) const {
  const std::scoped_lock lock(mutex_);
  Report report = totals_;

  for (std::size_t i = 0; i < conjunct_order.size(); ++i) {
    report.predicates[i] = totals_.predicates[conjunct_order[i]];
    report.predicates[i].text = spec_.conjuncts[conjunct_order[i]].root.predicate->text;
  }
  for (const Stage stage : {Stage::Filter, Stage::Output}) {
    for (std::size_t leaf = 0; leaf < spec_.leaves.size(); ++leaf) {
      const LeafReading& reading = spec_.leaves[leaf];
      const bool is_wanted = stage == Stage::Filter ? reading.test_count > 0 : reading.is_returned;
      if (!is_wanted && columns_[leaf][static_cast<std::size_t>(stage)].row_groups.empty())
        continue;
      report.columns.push_back(finish_column(stage, leaf));
    }
  }
  add_notes(report);
  return report;
}

Report::Column FileMetrics::finish_column(Stage stage, std::size_t leaf) const {
  const ColumnWork& work = columns_[leaf][static_cast<std::size_t>(stage)];
  Report::Column column = work.counts;
  column.name = spec_.leaves[leaf].column->name;
  column.stage = stage == Stage::Filter ? "filter" : "output";
  column.row_groups_read = work.row_groups.size();
  column.strip.resize(kStripSlices);

  const format::Footer& footer = spec_.file.footer();

  for (std::size_t i = 0; i < footer.row_groups().size(); ++i) {
    if (footer.row_groups()[i].row_count == 0) continue;
    const format::ColumnChunk chunk =
        spec_.file.naming_errors([&] { return footer.column_chunk(i, spec_.leaves[leaf].index); });
    column.bytes_skipped += chunk.pages.length;
    column.values_skipped += chunk.entry_count;
  }
  column.pages_skipped = known_pages_[leaf];
  return column;
}

void FileMetrics::add_notes(Report& report) const {
  for (std::size_t test = 0; test < tests_.size(); ++test) {
    const std::string& name = spec_.leaves[spec_.tests[test].leaf].column->name;
    for (std::size_t i = 0; i < kObstacleNotes.size(); ++i) {
      const bool is_refuted =
          static_cast<Obstacle>(i) == Obstacle::BoundsOverlap && tests_[test].has_useful_bounds;
      if ((tests_[test].obstacles >> i & 1) == 0 || is_refuted) continue;
      report.notes.push_back(fmt::format("Column \"{}\" {}", name, kObstacleNotes[i]));
    }
  }
  for (const Conjunct& conjunct : spec_.conjuncts) {
    if (!has_general_leaf(conjunct.root)) continue;
    report.notes.push_back(
        fmt::format("Metadata cannot judge all of {}, which does more than compare "
                    "columns with constants.",
                    conjunct.root.predicate->text));
  }
}

}  // namespace lamella::internal::scan
