#include "scan/prune/pruner.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"
#include "scan/prune/judge.h"

namespace lamella {
namespace {

/// A larger dictionary is read for pruning only if there is a candidate row for every 4 bytes.
constexpr std::uint64_t kSmallDictionaryBytes = 16 << 10;

/// What is known of a predicate on the rows of a row group. Pages of different columns start at
/// different rows, so evidence is combined as rows.
struct Knowledge {
  RowSelection may_pass;
  RowSelection must_pass;

  static Knowledge of(Verdict verdict, std::uint64_t rows) {
    return {verdict == Verdict::Never ? RowSelection::none(rows) : RowSelection::all(rows),
            verdict == Verdict::Always ? RowSelection::all(rows) : RowSelection::none(rows)};
  }
};

class Pruner {
 public:
  explicit Pruner(RowGroupScan& group)
      : group_(group),
        run_(group.run()),
        spec_(*run_.spec),
        tests_(spec_.tests.size(), Knowledge::of(Verdict::Maybe, group.row_count())) {
    group.proven.assign(spec_.steps.size(), RowSelection::none(group.row_count()));
  }

  void prune() {
    guess_costs();
    consult(Pruning::Statistics, &Pruner::by_statistics);
    consult(Pruning::Bloom, &Pruner::by_bloom_filter);
    consult(Pruning::PageIndex, &Pruner::by_pages);
    consult(Pruning::Dictionary, &Pruner::by_dictionary);
  }

 private:
  using Evidence = std::optional<Knowledge> (Pruner::*)(std::size_t test, ReadTally& tally);

  void guess_costs() {
    for (std::size_t step = 0; step < spec_.steps.size(); ++step) {
      std::vector<const ColumnChunk*> chunks;
      for (const std::size_t leaf : spec_.steps[step].leaves) {
        chunks.push_back(&group_.chunk(leaf).metadata());
      }
      run_.step_order.guess(step, chunks, group_.row_count());
    }
  }

  void consult(Pruning kind, Evidence evidence) {
    const std::uint64_t before = group_.candidates.selected_count();
    if (before == 0 || !spec_.prunes_by(kind)) return;
    const Stopwatch stopwatch;
    ReadTally tally;
    for (const std::size_t step : run_.step_order.current()) {
      bool learned = false;
      for (const std::size_t test : spec_.steps[step].tests) {
        if (rows_in_doubt(step, test) == 0) continue;
        const auto found =
            group_.at_leaf(spec_.tests[test].leaf, [&] { return (this->*evidence)(test, tally); });
        if (found) learn(test, *found);
        learned |= found.has_value();
      }
      if (!learned) continue;
      Knowledge known = combine(spec_.steps[step].root);
      group_.candidates = group_.candidates.intersection(known.may_pass);
      group_.proven[step] = std::move(known.must_pass);
    }
    const std::uint64_t after = group_.candidates.selected_count();
    run_.metrics.add_pruning(kind, {.row_groups_skipped = after == 0 ? 1U : 0U,
                                    .rows_skipped = before - after,
                                    .bytes_read = tally.bytes_read,
                                    .seconds = stopwatch.seconds()});
  }

  std::uint64_t rows_in_doubt(std::size_t step, std::size_t test) const {
    const RowSelection settled = tests_[test].must_pass.union_with(group_.proven[step]);
    return tests_[test]
        .may_pass.intersection(settled.complement())
        .intersection(group_.candidates)
        .selected_count();
  }

  /// Where two pieces of evidence contradict each other, neither is believed.
  void learn(std::size_t test, const Knowledge& found) {
    Knowledge& known = tests_[test];
    const RowSelection may = known.may_pass.intersection(found.may_pass);
    const RowSelection must = known.must_pass.union_with(found.must_pass);
    known = {may.union_with(must), must.intersection(may)};
  }

  Knowledge combine(const FilterNode& node) const {
    if (node.test != FilterNode::kNoTest) return tests_[node.test];
    if (node.children.empty()) return Knowledge::of(Verdict::Maybe, group_.row_count());
    const auto join = node.predicate->kind == Predicate::Kind::And ? &RowSelection::intersection
                                                                   : &RowSelection::union_with;
    Knowledge all = combine(node.children[0]);
    for (const FilterNode& child : std::span(node.children).subspan(1)) {
      const Knowledge one = combine(child);
      all = {(all.may_pass.*join)(one.may_pass), (all.must_pass.*join)(one.must_pass)};
    }
    return all;
  }

  const LeafReading& leaf_of(std::size_t test) const {
    return spec_.leaves[spec_.tests[test].leaf];
  }
  ChunkReader& chunk_of(std::size_t test) const { return group_.chunk(spec_.tests[test].leaf); }

  StatisticsTrust trust(std::size_t test) const {
    const LeafReading& leaf = leaf_of(test);
    const ColumnChunk& chunk = chunk_of(test).metadata();
    return {*leaf.column->element,
            leaf.column->is_understood,
            leaf.levels().defined,
            chunk.dictionary_bytes > 0 || chunk.all_dictionary_coded,
            spec_.file->column_order(leaf.index),
            spec_.file->writer()};
  }

  Summary chunk_summary(std::size_t test) const {
    const ColumnChunk& chunk = chunk_of(test).metadata();
    const bool use = spec_.prunes_by(Pruning::Statistics);
    return trust(test).summarize(use ? chunk.statistics : Statistics{}, leaf_of(test).is_repeated()
                                                                            ? chunk.entry_count
                                                                            : group_.row_count());
  }

  std::optional<Knowledge> whole_group(Verdict verdict) const {
    if (verdict == Verdict::Maybe) return std::nullopt;
    return Knowledge::of(verdict, group_.row_count());
  }

  std::optional<Knowledge> from_values(std::size_t test, Verdict values) const {
    return whole_group(judge_rows(spec_.tests[test], values, chunk_summary(test).may_have_nulls));
  }

  std::nullopt_t hindered(std::size_t test, Obstacle obstacle) const {
    run_.metrics.add_obstacle(test, obstacle);
    return std::nullopt;
  }

  std::optional<Knowledge> by_statistics(std::size_t test, ReadTally& /*tally*/) {
    const Summary summary = chunk_summary(test);
    const Verdict verdict = judge_summary(spec_.tests[test], leaf_of(test), summary);
    if (verdict == Verdict::Maybe) {
      return hindered(test, summary.has_bounds ? Obstacle::BoundsOverlap : Obstacle::NoStatistics);
    }
    run_.metrics.add_useful_bounds(test);
    return whole_group(verdict);
  }

  std::optional<Knowledge> by_bloom_filter(std::size_t test, ReadTally& tally) {
    const auto& hashes = spec_.tests[test].bloom_hashes;
    if (!hashes) return std::nullopt;
    const std::optional<bool> may_hold =
        probe_bloom_filter(chunk_of(test).metadata(), *hashes, run_.bytes, tally.bytes_read);
    if (!may_hold) return hindered(test, Obstacle::NoBloomFilter);
    return from_values(test, *may_hold ? Verdict::Maybe : Verdict::Never);
  }

  std::optional<Knowledge> by_pages(std::size_t test, ReadTally& tally) {
    ChunkReader& chunk = chunk_of(test);
    const std::vector<PageStatistics> pages = chunk.page_statistics(tally);
    if (chunk.metadata().column_index.length == 0 || pages.empty())
      hindered(test, Obstacle::NoPageIndex);
    if (pages.empty()) return std::nullopt;

    const StatisticsTrust statistics = trust(test);
    const Summary whole = chunk_summary(test);
    std::vector<RowRange> may_pass;
    std::vector<RowRange> must_pass;
    for (const PageStatistics& page : pages) {
      Summary summary = statistics.summarize(page.statistics, page.rows.size());
      // A page of nulls in a chunk without any is a contradiction.
      if (!whole.may_have_nulls && page.statistics.null_count > 0) return std::nullopt;
      summary.may_have_nulls &= whole.may_have_nulls;
      if (summary.has_bounds && !page.statistics.nan_count)
        summary.may_have_nans &= whole.may_have_nans;
      const Verdict verdict = judge_summary(spec_.tests[test], leaf_of(test), summary);
      if (verdict != Verdict::Never) may_pass.push_back(page.rows);
      if (verdict == Verdict::Always) must_pass.push_back(page.rows);
    }
    if (may_pass.size() == pages.size() && must_pass.empty()) return std::nullopt;
    chunk.rely_on_index();
    run_.metrics.add_useful_bounds(test);
    return Knowledge{RowSelection::from_ranges(std::move(may_pass), group_.row_count()),
                     RowSelection::from_ranges(std::move(must_pass), group_.row_count())};
  }

  std::optional<Knowledge> by_dictionary(std::size_t test, ReadTally& tally) {
    ChunkReader& chunk = chunk_of(test);
    const ColumnChunk& metadata = chunk.metadata();
    if (!metadata.all_dictionary_coded) {
      return metadata.dictionary_bytes > 0 ? hindered(test, Obstacle::NotAllDictionary)
                                           : std::nullopt;
    }
    if (metadata.dictionary_bytes >
        std::max(kSmallDictionaryBytes, 4 * group_.candidates.selected_count())) {
      return std::nullopt;
    }
    const auto dictionary = chunk.dictionary(tally);
    if (dictionary->size == 0 || !dictionary->is_converted) return std::nullopt;
    return from_values(test, group_.verdicts(test)
                                 .find(*dictionary, *spec_.tests[test].test, dictionary->size)
                                 ->verdict);
  }

  RowGroupScan& group_;
  ScanRun& run_;
  const ScanSpec& spec_;
  std::vector<Knowledge> tests_;
};

}  // namespace

void prune_row_group(RowGroupScan& group) {
  ScanRun& run = group.run();
  if (!run.spec->steps.empty()) Pruner(group).prune();
  if (group.candidates.selected_count() == 0) return;
  run.metrics.add_surviving_row_group(group.candidates.selected_count());
  for (std::size_t leaf = 0; leaf < run.spec->leaves.size(); ++leaf) {
    if (run.returns(leaf)) group.chunk(leaf);
  }
}

}  // namespace lamella
