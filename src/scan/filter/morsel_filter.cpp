#include "scan/filter/morsel_filter.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "base/stopwatch.h"
#include "filter/flat_values.h"
#include "kernels/bitmap.h"
#include "scan/filter/test_sink.h"

namespace lamella::internal::scan {
namespace {

/// Tests a field that has no leaf of its own, such as a default within a struct that is stored.
void test_array(const expr::Predicate& predicate, const Array& values, std::uint64_t* passed) {
  predicate.test->evaluate(filter::FlatValues(values).span(), passed);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!values.is_null(row)) continue;
    const std::uint64_t bit = std::uint64_t{1} << (row % 64);
    passed[row / 64] = predicate.passes_null ? passed[row / 64] | bit : passed[row / 64] & ~bit;
  }
}

}  // namespace

MorselFilter::MorselFilter(RowGroupScan& group, std::uint64_t settled_before)
    : group_(group),
      run_(group.run()),
      spec_(run_.spec),
      settled_before_(settled_before),
      held_(spec_.leaves.size()) {}

void MorselFilter::decode_everything(const RowMask& rows) {
  for (std::size_t leaf = 0; leaf < spec_.leaves.size(); ++leaf) {
    // A value that is neither tested nor returned must not fail the scan.
    if (spec_.leaves[leaf].converter.may_refuse()) continue;
    if (run_.reads(leaf)) hold(leaf, rows, SIZE_MAX);
  }
}

RowMask MorselFilter::run_pipelined(RowMask rows) {
  const std::size_t morsel_rows = rows.count();
  for (const std::size_t conjunct : run_.conjunct_order.current()) {
    if (!rows.empty()) rows = run_conjunct(conjunct, rows, morsel_rows);
  }
  return rows;
}

RowMask MorselFilter::run_conjunct(std::size_t conjunct, const RowMask& rows,
                                   std::size_t morsel_rows) {
  if (group_.rows().is_tested[conjunct]) return rows;
  const Stopwatch stopwatch;
  const Conjunct& filter = spec_.conjuncts[conjunct];
  RowMask unproven = rows;
  if (group_.rows().proven[conjunct].selected_count() > 0) {
    unproven.subtract(RowMask(rows.range(), group_.rows().proven[conjunct]));
  }
  if (unproven.empty()) {
    run_.metrics.add_conjunct(conjunct, {.rows_proven = rows.count()});
    return rows;
  }
  // A column that must be decoded anyway is better tested whole than held in part.
  if (std::ranges::any_of(filter.leaves, [&](std::size_t leaf) { return run_.rereads(leaf); })) {
    unproven = rows;
  }
  RowMask passed = evaluate(filter.root, unproven, unproven, true);

  const double seconds = stopwatch.seconds();
  run_.conjunct_order.record(conjunct, {morsel_rows, unproven.count(), passed.count(), seconds});
  run_.metrics.add_conjunct(conjunct, {.rows_tested = unproven.count(),
                                       .rows_passed = passed.count(),
                                       .rows_proven = rows.count() - unproven.count(),
                                       .seconds = seconds});
  if (unproven.count() == rows.count()) return passed;
  RowMask survivors = rows;
  survivors.subtract(unproven);
  survivors.unite(passed);
  return survivors;
}

RowMask MorselFilter::evaluate(const FilterNode& node, const RowMask& rows,
                               const RowMask& conjunct_rows, bool is_whole_conjunct) {
  switch (node.predicate->kind) {
    case expr::Predicate::Kind::Column:
      if (node.test != FilterNode::kNoTest) {
        return test_leaf(node, rows, conjunct_rows, is_whole_conjunct);
      }
      [[fallthrough]];
    case expr::Predicate::Kind::General:
      for (const FieldReading& field : node.fields) {
        for (std::size_t i = 0; i < field.count; ++i) {
          hold_if_reread(spec_.strands[field.first + i].leaf, conjunct_rows);
        }
      }
      return test_arrays(node, rows);
    default: break;
  }
  // Each operand sees only the rows that are still undecided, unless those are nearly all.
  const bool is_and = node.predicate->kind == expr::Predicate::Kind::And;
  RowMask undecided = rows;
  for (const FilterNode& child : node.children) {
    if (undecided.empty()) break;
    const bool takes_all = 4 * undecided.count() >= 3 * rows.count() && is_cheap(child);
    const RowMask passed = evaluate_operand(child, takes_all ? rows : undecided, conjunct_rows);
    is_and ? undecided.intersect(passed) : undecided.subtract(passed);
  }
  if (is_and) return undecided;
  RowMask passed = rows;
  passed.subtract(undecided);
  return passed;
}

RowMask MorselFilter::evaluate_operand(const FilterNode& node, const RowMask& rows,
                                       const RowMask& conjunct_rows) {
  if (node.test == FilterNode::kNoTest) return evaluate(node, rows, conjunct_rows, false);
  const RowVerdicts& known = group_.rows().tests[node.test];
  RowMask passed(rows.range(), known.must_pass);
  passed.intersect(rows);
  RowMask in_doubt(rows.range(), known.may_pass);
  in_doubt.intersect(rows);
  in_doubt.subtract(passed);
  if (!in_doubt.empty()) passed.unite(evaluate(node, in_doubt, conjunct_rows, false));
  return passed;
}

bool MorselFilter::is_cheap(const FilterNode& node) const {
  constexpr double kCheapNanoseconds = 8;
  if (node.predicate->kind != expr::Predicate::Kind::Column || node.test == FilterNode::kNoTest) {
    return false;
  }
  const LeafTest& test = spec_.tests[node.test];
  return test.test->nanoseconds_per_value() <= kCheapNanoseconds &&
         !spec_.leaves[test.leaf].converter.may_refuse();
}

RowMask MorselFilter::test_leaf(const FilterNode& node, const RowMask& rows,
                                const RowMask& conjunct_rows, bool is_whole_conjunct) {
  const LeafTest& test = spec_.tests[node.test];
  const std::size_t width = spec_.leaves[test.leaf].converter.width();
  // Rows that fail a whole conjunct are gone for good; those that fail a part of one may yet
  // survive.
  const bool holds = run_.rereads(test.leaf) && !is_held(test.leaf, conjunct_rows);
  const RowMask& tested = holds ? conjunct_rows : rows;
  TestSink sink(test, group_.verdicts(node.test), width, tested.count(), run_.rereads(test.leaf));
  const auto holder = holds ? std::make_shared<HeldColumn>(width, most_bytes()) : nullptr;
  if (holds) sink.hold(*holder, is_whole_conjunct);

  group_.read(Stage::Filter, test.leaf, tested, held_, settled_before_, sink);
  RowMask passed = tested.and_then(sink.passed());
  if (holds) {
    holder->seal(is_whole_conjunct ? passed : tested);
    if (!holder->has_overflowed()) held_[test.leaf] = holder;
    passed.intersect(rows);
  }
  return passed;
}

RowMask MorselFilter::test_arrays(const FilterNode& node, const RowMask& rows) {
  std::vector<Array> arrays;
  try {
    for (const FieldReading& field : node.fields) {
      arrays.push_back(read_field(field, rows, node.predicate->is_callback));
    }
  } catch (const ArrayTooLarge&) {
    if (rows.count() == 1) throw;
    arrays.clear();
    RowMask back = rows;
    RowMask passed = test_arrays(node, back.take_front(rows.count() / 2)).over(rows.range());
    passed.unite(test_arrays(node, back).over(rows.range()));
    return passed;
  }
  std::vector<std::uint64_t> passed(kernels::words_for(rows.count()));
  if (node.predicate->kind == expr::Predicate::Kind::Column) {
    test_array(*node.predicate, arrays[0], passed.data());
  } else {
    node.predicate->evaluate(arrays, passed.data());
  }
  return rows.and_then(passed.data());
}

Array MorselFilter::read_field(const FieldReading& field, const RowMask& rows, bool is_for_user) {
  if (!field.is_stored()) {
    return is_for_user ? field.assemble({}, rows.count())
                       : field.assemble_encoded({}, rows.count());
  }
  const BuildLimits limits{
      .expected_slots = rows.count(),
      .max_bytes = most_bytes(),
      .validates_text = is_for_user,
      // Text and decimals are worth converting and computing once for each entry of a dictionary.
      .keeps_codes =
          !is_for_user && (is_string_like(field.type->id) || is_decimal(field.type->id))};
  return group_.read_field(Stage::Filter, field, rows, held_, settled_before_, limits);
}

void MorselFilter::hold_if_reread(std::size_t leaf, const RowMask& rows) {
  if (run_.rereads(leaf) && !is_held(leaf, rows)) hold(leaf, rows, most_bytes());
}

void MorselFilter::hold(std::size_t leaf, const RowMask& rows, std::size_t most_bytes) {
  auto holder = std::make_shared<HeldColumn>(spec_.leaves[leaf].converter.width(), most_bytes);
  group_.read(Stage::Filter, leaf, rows, held_, settled_before_, *holder);
  holder->seal(rows);
  if (!holder->has_overflowed()) held_[leaf] = std::move(holder);
}

bool MorselFilter::is_held(std::size_t leaf, const RowMask& rows) const {
  return held_[leaf] && held_[leaf]->covers(rows);
}

void admit_to_cache(FileRun& run, const RowMask& survivors, HeldColumns& held) {
  for (std::size_t leaf = 0; leaf < held.size(); ++leaf) {
    std::shared_ptr<HeldColumn> column = std::move(held[leaf]);
    if (!column || !run.returns(leaf) || survivors.empty() || !column->covers(survivors)) continue;
    if (survivors.count() < column->rows().count() / 2) {
      auto narrowed = std::make_shared<HeldColumn>(run.spec.leaves[leaf].converter.width());
      column->replay(survivors, *narrowed);
      narrowed->seal(survivors);
      column = std::move(narrowed);
    }
    column->charge_to(run.scan.cache_memory);
    // The eager strategy has no other way to get its output.
    if (!run.scan.cache_memory.is_exceeded() || run.spec.scan.options.strategy == Strategy::Eager) {
      held[leaf] = std::move(column);
    }
  }
}

}  // namespace lamella::internal::scan
