// A first scan reads the keys alone, counts the groups' rows and ranks the groups. A second scan
// then reads all columns, for the winners' rows. That pays if those are a small share of all rows,
// which a sample of the keys tells beforehand. If few rows pass the filter, the first scan keeps
// what it has read of them, and the second reads only the other columns, by row number.
#include "query/operators/top_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "arrow/type_traits.h"
#include "base/stopwatch.h"
#include "expr/bound/conditions.h"
#include "query/operators/key_filter.h"
#include "query/operators/operators.h"
#include "query/operators/passed_rows.h"
#include "scan/run/row_numbering.h"
#include "sort/top_rows.h"

namespace lamella::internal::query {
namespace {

/// Fewer rows than this are not worth a sample.
constexpr std::uint64_t kFewestRankedRows = 1 << 19;
constexpr std::uint64_t kSampleRowsPerGroup = 128;
constexpr std::uint64_t kFewestSampleRows = 4096;
/// Longer strings cost more to read twice than plain aggregates cost to compute.
constexpr std::size_t kLongKeyBytes = 24;
/// Past this many bytes for each row that the filter sees, filtering again costs less than holding.
constexpr std::uint64_t kHeldBytesPerRow = 8;
constexpr std::uint64_t kMostHeldBytes = 64 << 20;

/// Returns one flat AND, so that a condition that cannot fail still guards those that may.
expr::BoundPtr all_tests(const std::vector<expr::BoundPtr>& tests) {
  std::vector<expr::BoundPtr> conjuncts;
  for (const expr::BoundPtr& test : tests) {
    if (test->kind == expr::BoundExpr::Kind::And) {
      conjuncts.insert(conjuncts.end(), test->operands.begin(), test->operands.end());
    } else {
      conjuncts.push_back(test);
    }
  }
  if (conjuncts.size() == 1) return conjuncts[0];
  std::vector<sql::NodePtr> sources(conjuncts.size());
  std::ranges::transform(conjuncts, sources.begin(), &expr::BoundExpr::source);
  return expr::all_of(*sql::make_node(sql::ExprNode::Kind::And, sources), conjuncts);
}

std::size_t text_bytes(const std::vector<Batch>& batches) {
  std::size_t bytes = 0;
  for (const Batch& batch : batches) {
    for (const Array& column : batch.columns()) {
      if (!is_string_like(column.type().id)) continue;
      for (std::size_t row = 0; row < column.size(); ++row) bytes += column.bytes(row).size();
    }
  }
  return bytes;
}

std::size_t position_of(const sql::FieldPath& path, const scan::TableRequest& request) {
  return std::ranges::find(request.columns, path, &scan::TableColumn::path) -
         request.columns.begin();
}

void add_column(const sql::FieldPath& path, scan::TableRequest& request) {
  request.columns.push_back({path, fmt::format("column {}", request.columns.size())});
}

class TopGroupsScan final : public Operator {
 public:
  using Consumer = table::TableScan::Consumer;

  TopGroupsScan(table::TableScan all_rows, scan::TableRequest request, TopGroups groups,
                ReadOptions options, std::string detail)
      : Operator(all_rows.schema(), nullptr),
        all_rows_(std::move(all_rows)),
        request_(std::move(request)),
        groups_(std::move(groups)),
        options_(std::move(options)),
        step_(make_step(make_table_scan(all_rows_), "top_groups", std::move(detail))) {}

  std::optional<Report::Step> describe() const override { return std::nullopt; }
  BatchReader batches(QueryRun& run) const override {
    return all_rows_.batches(run.recorder(), run.context());
  }
  void for_each_piece(QueryRun& run, const Consumer& consume) const override {
    const Candidates candidates = find_candidates();
    if (candidates.count >= kFewestRankedRows && pays(candidates.first_row, run.context())) {
      return scan_twice(candidates.count, run, consume);
    }
    all_rows_.for_each_piece(consume, run.recorder(), run.context());
  }
  ReadPlan plan(QueryRun& run) const override { return all_rows_.plan(run.recorder()); }

 private:
  /// The rows that the footers' statistics leave.
  struct Candidates {
    std::uint64_t first_row = 0;
    std::uint64_t count = 0;
  };

  /// The first groups of some rows, with their keys and then their counts.
  struct Ranked {
    std::vector<Batch> winners{};
    std::uint64_t all_rows = 0;
    std::uint64_t winners_rows = 0;
  };

  void scan_twice(std::uint64_t candidates, QueryRun& run, const Consumer& consume) const {
    const std::shared_ptr<Context>& context = run.context();
    QueryRun& part = run.start_part(*this, QueryRun::Part::Whole, step_);
    const Stopwatch stopwatch;
    const scan::TableRequest first = first_request();
    const table::TableScan first_scan(all_rows_.table(), first, options_);
    std::optional<PassedRows> passed;
    if (first.where) {
      // The rows take the aggregation's share for computed columns, which is idle meanwhile.
      passed.emplace(*first_scan.schema(),
                     std::min({kHeldBytesPerRow * candidates, kMostHeldBytes,
                               context->computed_bytes().value_or(UINT64_MAX)}));
    }
    const Ranked ranked = rank(first_scan, context, &part, passed ? &*passed : nullptr);
    part.note(*step_, {ranked.all_rows, ranked.winners_rows, stopwatch.seconds()});
    if (ranked.all_rows == 0) return;

    std::vector<expr::BoundPtr> tests = key_tests(ranked);
    if (passed && passed->is_complete()) {
      FlowPositions positions;
      for (std::size_t i = 0; i < tests.size(); ++i) positions.emplace(groups_.keys[i]->path, i);
      const Computation test(all_tests(tests), positions);
      return complete_rows(first, std::move(*passed).select(test, context->scheduler()), run,
                           consume);
    }
    scan::TableRequest second = request_;
    if (request_.where) tests.push_back(request_.where);
    second.where = all_tests(tests);
    side_scan(second).for_each_piece(consume, run.recorder(), context);
  }

  /// Reads the columns that `held` lacks, which has those of `first` for at least one row.
  void complete_rows(const scan::TableRequest& first, const std::vector<Array>& held, QueryRun& run,
                     const Consumer& consume) const {
    const std::span numbers = held.back().raw_values<std::uint64_t>();
    scan::TableRequest second{
        .rows = RowSelection::from_rows(numbers, all_rows_.table()->row_count()),
        .row_number_column = first.row_number_column};
    for (const scan::TableColumn& column : request_.columns) {
      if (position_of(column.path, first) < first.columns.size()) continue;
      add_column(column.path, second);
      second.columns.back().extractions = column.extractions;
    }
    const auto join = [&](unsigned worker, std::span<const Array> read, std::size_t count) {
      if (count == 0) return;
      const std::uint64_t number = read.back().raw_values<std::uint64_t>()[0];
      const std::size_t offset = std::ranges::lower_bound(numbers, number) - numbers.begin();
      std::vector<Array> columns;
      auto next = read.begin();
      for (const scan::TableColumn& column : request_.columns) {
        const std::size_t position = position_of(column.path, first);
        columns.push_back(position < first.columns.size() ? held[position].slice(offset, count)
                                                          : *next++);
      }
      if (!request_.row_number_column.empty()) columns.push_back(read.back());
      consume(worker, columns, count);
    };
    side_scan(second).for_each_piece(join, run.recorder(), run.context());
  }

  /// Returns a test of each key. Together they pass the winners, and also the groups that combine
  /// one winner's key with another's.
  std::vector<expr::BoundPtr> key_tests(const Ranked& ranked) const {
    std::vector<expr::BoundPtr> tests;
    tests.reserve(groups_.keys.size());
    for (const expr::BoundPtr& key : groups_.keys) {
      tests.push_back(is_key_of(ranked.winners, tests.size(), key));
    }
    return tests;
  }

  Candidates find_candidates() const {
    if (!request_.where) return {.count = all_rows_.table()->row_count()};
    Candidates found;
    all_rows_.for_each_row_group(false, nullptr, [&](scan::RowGroupScan& group) {
      if (found.count == 0) found.first_row = number_at(group, 0);
      found.count += group.rows().candidates.selected_count();
    });
    return found;
  }

  /// Judges by the rows from `first_row` on, whether or not they pass the filter.
  bool pays(std::uint64_t first_row, const std::shared_ptr<Context>& context) const {
    scan::TableRequest sample = keys_request();
    sample.rows = RowSelection::all(all_rows_.table()->row_count())
                      .offset(first_row)
                      .limit(std::max(kFewestSampleRows, kSampleRowsPerGroup * groups_.count));
    try {
      const Ranked ranked = rank(side_scan(sample), context);
      const std::uint64_t most_rows = ranked.all_rows / (groups_.keeps_values ? 3 : 8);
      const bool has_long_keys = text_bytes(ranked.winners) > kLongKeyBytes * groups_.count;
      if (ranked.winners_rows > most_rows || (has_long_keys && !groups_.keeps_values)) return false;
      if (groups_.keys.size() == 1) return true;
      sample.where = all_tests(key_tests(ranked));
      return side_scan(sample).count(nullptr, context) <= most_rows;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      return false;  // The query itself may have no use for those rows.
    }
  }

  scan::TableRequest keys_request() const {
    scan::TableRequest request;
    for (const expr::BoundPtr& key : groups_.keys) add_column(key->path, request);
    return request;
  }

  /// Under a filter, the keys are followed by the other flat columns that the filter reads anyway,
  /// and by the row numbers.
  scan::TableRequest first_request() const {
    scan::TableRequest request = keys_request();
    if (!request_.where) return request;
    request.where = request_.where;
    request.row_number_column = "row";
    for (const sql::FieldPath& path : expr::fields_of(*request.where)) {
      const std::size_t position = position_of(path, request_);
      if (position < request_.columns.size() && !is_nested(schema()->fields[position].type.id) &&
          position_of(path, request) == request.columns.size()) {
        add_column(path, request);
      }
    }
    return request;
  }

  /// Returns a scan that does not count as progress.
  table::TableScan side_scan(const scan::TableRequest& request) const {
    ReadOptions options = options_;
    options.progress = nullptr;
    return {all_rows_.table(), request, std::move(options)};
  }

  /// The work is reported to `part`, and the rows are shown to `passed`, unless those are null.
  Ranked rank(const table::TableScan& keys, const std::shared_ptr<Context>& context,
              QueryRun* part = nullptr, PassedRows* passed = nullptr) const {
    const std::size_t key_count = groups_.keys.size();
    aggregate::AggregationSpec spec{.calls = {aggregate::AggregateCall{.name = "rows"}},
                                    .top = aggregate::Top{groups_.order[0], groups_.count},
                                    .scheduler = context->scheduler(),
                                    .memory = context->aggregation_memory(),
                                    .temp_directory = context->temp_directory()};
    for (const Field& field : std::span(keys.schema()->fields).first(key_count)) {
      spec.keys.push_back({field.name, spec.inputs.size()});
      spec.inputs.push_back(field.type);
    }
    if (part != nullptr) {
      spec.note_spill = [&](std::uint64_t bytes) { part->note(*step_, {.bytes_spilled = bytes}); };
    }
    aggregate::Aggregation aggregation(std::move(spec));
    std::atomic<std::uint64_t> all_rows{0};
    keys.for_each_piece(
        [&](unsigned worker, std::span<const Array> columns, std::size_t row_count) {
          all_rows += row_count;
          aggregation.add(worker, columns.first(key_count), row_count);
          if (passed != nullptr) passed->add(columns);
        },
        part != nullptr ? part->recorder() : nullptr, context);

    sort::TopRows top(aggregation.schema(), groups_.order, groups_.count, context->threads());
    std::move(aggregation).finish([&](unsigned worker, const Batch& groups) {
      top.offer(worker, groups.columns(), groups.row_count());
    });
    Ranked ranked{top.rows(), all_rows};
    for (const Batch& batch : ranked.winners) {
      for (const std::uint64_t rows : batch.columns().back().raw_values<std::uint64_t>()) {
        ranked.winners_rows += rows;
      }
    }
    return ranked;
  }

  table::TableScan all_rows_;
  scan::TableRequest request_;
  TopGroups groups_;
  ReadOptions options_;
  /// What reports show if the groups are ranked first.
  OperatorPtr step_;
};

}  // namespace

// A key of these types equals the literal of its value, and nothing else does.
bool TopGroups::takes(const Type& type) {
  const TypeId id = value_type(type).id;
  return is_integer(id) || is_string_like(id) || id == TypeId::Date32 || id == TypeId::Timestamp;
}

OperatorPtr make_top_groups_scan(std::shared_ptr<const table::Table> table,
                                 scan::TableRequest request, TopGroups groups, ReadOptions options,
                                 std::string detail) {
  table::TableScan all_rows(std::move(table), request, options);
  return std::make_shared<TopGroupsScan>(std::move(all_rows), std::move(request), std::move(groups),
                                         std::move(options), std::move(detail));
}

}  // namespace lamella::internal::query
