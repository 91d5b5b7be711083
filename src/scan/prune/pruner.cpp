#include "scan/prune/pruner.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"
#include "scan/prune/box_evidence.h"
#include "scan/prune/judge.h"
#include "scan/run/scan_recorder.h"

namespace lamella::internal::scan {
namespace {

/// A larger dictionary is read for pruning only if there is a candidate row for every 4 bytes.
constexpr std::uint64_t kSmallDictionaryBytes = 16 << 10;

RowVerdicts for_all_rows(filter::Verdict verdict, std::uint64_t rows) {
  return {verdict == filter::Verdict::Never ? RowSelection::none(rows) : RowSelection::all(rows),
          verdict == filter::Verdict::Always ? RowSelection::all(rows) : RowSelection::none(rows)};
}

}  // namespace

Pruner::Pruner(RowGroupScan& group) : group_(group), run_(group.run()), spec_(run_.spec) {
  rows_.tests.assign(spec_.tests.size(), for_all_rows(filter::Verdict::Maybe, group.row_count()));
  rows_.candidates = group.wanted_rows();
  rows_.proven.assign(spec_.conjuncts.size(), RowSelection::none(group.row_count()));
  rows_.is_tested.resize(spec_.conjuncts.size());
}

void Pruner::by_footer() {
  guess_costs();
  consult(Pruning::Statistics, &Pruner::by_statistics);
}

void Pruner::add_index_ranges(std::vector<ByteRange>& ranges) const {
  for (std::size_t leaf = 0; leaf < spec_.leaves.size() && run_.environment.is_selective; ++leaf) {
    if (run_.reads(leaf)) ranges.push_back(group_.chunk(leaf).metadata().offset_index);
  }
  for (std::size_t conjunct = 0; conjunct < spec_.conjuncts.size(); ++conjunct) {
    for (const std::size_t test : spec_.conjuncts[conjunct].tests) {
      if (rows_in_doubt(conjunct, test) == 0) continue;
      const format::ColumnChunk& chunk = chunk_of(test).metadata();
      const std::vector<std::uint64_t>* hashes = spec_.tests[test].bloom_hashes;
      if (hashes != nullptr && spec_.scan.prunes_by(Pruning::Bloom)) {
        file::add_bloom_filter_ranges(chunk, *hashes, ranges);
      }
      if (!spec_.scan.prunes_by(Pruning::PageIndex)) continue;
      if (spec_.tests[test].box == nullptr) ranges.push_back(chunk.column_index);
      for (const std::size_t leaf : spec_.tests[test].covering) {
        const format::ColumnChunk& bounds = group_.chunk(leaf).metadata();
        ranges.insert(ranges.end(), {bounds.offset_index, bounds.column_index});
      }
    }
  }
}

void Pruner::by_indexes() {
  consult(Pruning::Bloom, &Pruner::by_bloom_filter);
  consult(Pruning::PageIndex, &Pruner::by_page_index);
}

void Pruner::by_contents() {
  consult(Pruning::PageIndex, &Pruner::by_page_headers);
  consult(Pruning::Dictionary, &Pruner::by_dictionary);
}

PrunedRows Pruner::finish() {
  if (rows_.is_empty()) return std::move(rows_);
  if (ScanRecorder* recorder = run_.scan.recorder) {
    recorder->add_surviving_row_group(spec_.index, group_.index(),
                                      rows_.candidates.selected_count());
  }
  for (std::size_t leaf = 0; leaf < spec_.leaves.size(); ++leaf) {
    if (run_.returns(leaf)) group_.chunk(leaf);
  }
  return std::move(rows_);
}

void Pruner::guess_costs() {
  for (std::size_t conjunct = 0; conjunct < spec_.conjuncts.size(); ++conjunct) {
    std::vector<const format::ColumnChunk*> chunks;
    for (const std::size_t leaf : spec_.conjuncts[conjunct].leaves) {
      chunks.push_back(&group_.chunk(leaf).metadata());
    }
    run_.conjunct_order.guess(conjunct, chunks, group_.row_count());
  }
}

void Pruner::consult(Pruning kind, Evidence evidence) {
  const std::uint64_t before = rows_.candidates.selected_count();
  if (before == 0 || spec_.tests.empty() || !spec_.scan.prunes_by(kind)) return;
  const Stopwatch stopwatch;
  ReadTally tally;
  for (const std::size_t conjunct : run_.conjunct_order.current()) {
    bool learned = false;
    for (const std::size_t test : spec_.conjuncts[conjunct].tests) {
      if (rows_in_doubt(conjunct, test) == 0) continue;
      const auto found =
          group_.at_leaf(spec_.tests[test].leaf, [&] { return (this->*evidence)(test, tally); });
      if (found) learn(test, *found);
      learned |= found.has_value();
    }
    if (!learned) continue;
    RowVerdicts known = combine(spec_.conjuncts[conjunct].root);
    rule_out(kind, known.may_pass);
    rows_.proven[conjunct] = std::move(known.must_pass);
  }
  if (run_.scan.recorder == nullptr) return;
  const std::uint64_t after = rows_.candidates.selected_count();
  run_.scan.recorder->add_pruning(kind, {.row_groups_skipped = after == 0 ? 1U : 0U,
                                         .rows_skipped = before - after,
                                         .bytes_read = tally.bytes_read,
                                         .seconds = stopwatch.seconds()});
}

void Pruner::rule_out(Pruning kind, const RowSelection& may_pass) {
  RowSelection before = std::exchange(rows_.candidates, rows_.candidates.intersection(may_pass));
  if (before.selected_count() == rows_.candidates.selected_count()) return;
  rows_.skips.push_back(
      {kind, rows_.is_empty() ? std::move(before) : before.intersection(may_pass.complement())});
}

std::uint64_t Pruner::rows_in_doubt(std::size_t conjunct, std::size_t test) const {
  const RowSelection settled = rows_.tests[test].must_pass.union_with(rows_.proven[conjunct]);
  return rows_.tests[test]
      .may_pass.intersection(settled.complement())
      .intersection(rows_.candidates)
      .selected_count();
}

/// Where two pieces of evidence contradict each other, neither is believed.
void Pruner::learn(std::size_t test, const RowVerdicts& found) {
  RowVerdicts& known = rows_.tests[test];
  const RowSelection may = known.may_pass.intersection(found.may_pass);
  const RowSelection must = known.must_pass.union_with(found.must_pass);
  known = {may.union_with(must), must.intersection(may)};
}

RowVerdicts Pruner::combine(const FilterNode& node) const {
  if (node.test != FilterNode::kNoTest) return rows_.tests[node.test];
  if (node.children.empty()) return for_all_rows(filter::Verdict::Maybe, group_.row_count());
  const auto join = node.predicate->kind == expr::Predicate::Kind::And ? &RowSelection::intersection
                                                                       : &RowSelection::union_with;
  RowVerdicts all = combine(node.children[0]);
  for (const FilterNode& child : std::span(node.children).subspan(1)) {
    const RowVerdicts one = combine(child);
    all = {(all.may_pass.*join)(one.may_pass), (all.must_pass.*join)(one.must_pass)};
  }
  return all;
}

const LeafReading& Pruner::leaf_of(std::size_t test) const {
  return spec_.leaves[spec_.tests[test].leaf];
}
ChunkReader& Pruner::chunk_of(std::size_t test) const {
  return group_.chunk(spec_.tests[test].leaf);
}

std::optional<RowVerdicts> Pruner::whole_group(filter::Verdict verdict) const {
  if (verdict == filter::Verdict::Maybe) return std::nullopt;
  return for_all_rows(verdict, group_.row_count());
}

std::optional<RowVerdicts> Pruner::from_values(std::size_t test, filter::Verdict values) const {
  return whole_group(
      judge_rows(spec_.tests[test], values, group_.summary(spec_.tests[test].leaf).may_have_nulls));
}

std::optional<RowVerdicts> Pruner::from_outside(std::size_t test,
                                                const RowSelection& outside) const {
  if (outside.selected_count() == 0) return hindered(test, Obstacle::BoundsOverlap);
  run_.metrics.add_useful_bounds(test);
  std::optional<RowVerdicts> found = from_values(
      test, spec_.tests[test].passes_outside ? filter::Verdict::Always : filter::Verdict::Never);
  if (!found) return std::nullopt;
  return RowVerdicts{found->may_pass.union_with(outside.complement()),
                     found->must_pass.intersection(outside)};
}

std::nullopt_t Pruner::hindered(std::size_t test, Obstacle obstacle) const {
  run_.metrics.add_obstacle(test, obstacle);
  return std::nullopt;
}

std::optional<RowVerdicts> Pruner::by_statistics(std::size_t test, ReadTally& /*tally*/) {
  if (spec_.tests[test].box != nullptr) {
    const auto outside = outside_by_statistics(group_, spec_.tests[test]);
    return outside ? from_outside(test, *outside) : hindered(test, Obstacle::NoGeospatialBounds);
  }
  const format::Summary summary = group_.summary(spec_.tests[test].leaf);
  const filter::Verdict verdict = judge_summary(spec_.tests[test], leaf_of(test), summary);
  if (verdict == filter::Verdict::Maybe) {
    return hindered(test, summary.has_bounds ? Obstacle::BoundsOverlap : Obstacle::NoStatistics);
  }
  run_.metrics.add_useful_bounds(test);
  return whole_group(verdict);
}

std::optional<RowVerdicts> Pruner::by_bloom_filter(std::size_t test, ReadTally& tally) {
  const std::vector<std::uint64_t>* hashes = spec_.tests[test].bloom_hashes;
  if (hashes == nullptr) return std::nullopt;
  const std::optional<bool> may_hold = file::probe_bloom_filter(
      spec_.file, chunk_of(test).metadata(), *hashes, run_.bytes, tally.bytes_read);
  if (!may_hold) return hindered(test, Obstacle::NoBloomFilter);
  return from_values(test, *may_hold ? filter::Verdict::Maybe : filter::Verdict::Never);
}

std::optional<RowVerdicts> Pruner::by_page_index(std::size_t test, ReadTally& tally) {
  if (spec_.tests[test].box != nullptr) {
    const auto outside = outside_by_page_index(group_, spec_.tests[test], tally.bytes_read);
    return outside ? from_outside(test, *outside) : std::nullopt;
  }
  const std::vector<format::PageStatistics> pages =
      chunk_of(test).directory().indexed_statistics(tally.bytes_read);
  return pages.empty() ? hindered(test, Obstacle::NoPageIndex) : by_pages(test, pages);
}

std::optional<RowVerdicts> Pruner::by_page_headers(std::size_t test, ReadTally& tally) {
  if (spec_.tests[test].box != nullptr) {
    const auto outside = outside_by_page_headers(group_, spec_.tests[test], tally.bytes_read);
    return outside ? from_outside(test, *outside) : std::nullopt;
  }
  return by_pages(test, chunk_of(test).directory().header_statistics(tally.bytes_read));
}

std::optional<RowVerdicts> Pruner::by_pages(std::size_t test,
                                            std::span<const format::PageStatistics> pages) {
  const format::StatisticsTrust statistics = group_.trust(spec_.tests[test].leaf);
  const format::Summary whole = group_.summary(spec_.tests[test].leaf);
  std::vector<RowRange> may_pass;
  std::vector<RowRange> must_pass;
  for (const format::PageStatistics& page : pages) {
    const auto summary = statistics.summarize_page(page.statistics, page.rows.size(), whole);
    if (!summary) return std::nullopt;
    const filter::Verdict verdict = judge_summary(spec_.tests[test], leaf_of(test), *summary);
    if (verdict != filter::Verdict::Never) may_pass.push_back(page.rows);
    if (verdict == filter::Verdict::Always) must_pass.push_back(page.rows);
  }
  if (may_pass.size() == pages.size() && must_pass.empty()) return std::nullopt;
  chunk_of(test).directory().rely_on_index();
  run_.metrics.add_useful_bounds(test);
  return RowVerdicts{RowSelection::from_ranges(std::move(may_pass), group_.row_count()),
                     RowSelection::from_ranges(std::move(must_pass), group_.row_count())};
}

std::optional<RowVerdicts> Pruner::by_dictionary(std::size_t test, ReadTally& tally) {
  if (spec_.tests[test].box != nullptr) return std::nullopt;
  ChunkReader& chunk = chunk_of(test);
  const format::ColumnChunk& metadata = chunk.metadata();
  if (!metadata.all_dictionary_coded) {
    return metadata.dictionary_bytes > 0 ? hindered(test, Obstacle::NotAllDictionary)
                                         : std::nullopt;
  }
  if (metadata.dictionary_bytes >
      std::max(kSmallDictionaryBytes, 4 * rows_.candidates.selected_count())) {
    return std::nullopt;
  }
  const filter::ValueTest& values = *spec_.tests[test].test;
  if (const filter::Verdict all = values.verdict_on_all(); all != filter::Verdict::Maybe) {
    return from_values(test, all);
  }
  const auto dictionary = chunk.dictionary(tally);
  if (dictionary->size == 0) return std::nullopt;
  if (!dictionary->is_converted) {
    const format::ValueConverter& converter = spec_.leaves[spec_.tests[test].leaf].converter;
    return from_values(test, judge_stored_entries(values, converter, *dictionary));
  }
  const auto* table = group_.verdicts(test).find(*dictionary, values, dictionary->size);
  return table != nullptr ? from_values(test, table->verdict) : std::nullopt;
}

PrunedRows prune_row_group(RowGroupScan& group) {
  Pruner pruner(group);
  pruner.by_footer();
  pruner.by_indexes();
  pruner.by_contents();
  return pruner.finish();
}

}  // namespace lamella::internal::scan
