// The parts of the planner. Each turns some of a stage's work into operators.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "query/flow.h"
#include "query/planner.h"

namespace lamella::internal::query {

/// What one stage has to do to meet a demand. The source takes over what it can, and removes it.
struct StageWork {
  StageWork(const LogicalQuery& query, std::size_t index, Demand demand);

  bool reads_files() const { return index == 0 && query.table(); }
  /// Returns the row numbers' place in the first stage's input, if it has `row_number_column`.
  sql::FieldPath row_numbers() const { return {query.table_schema().fields.size()}; }
  bool is_stored(const expr::BoundExpr& value) const {
    return value.is_column() && value.path != row_numbers();
  }
  /// Returns whether some call's result depends on the order of the rows.
  bool follows_row_order() const;
  /// Returns whether such calls can take that order from the scan's row numbers.
  bool scan_numbers_rows() const {
    return reads_files() && stage.order.empty() && follows_row_order();
  }
  /// Returns how many rows of the order are used, if those are few.
  std::optional<std::size_t> top_count() const;
  /// Returns all that the work computes from the stage's input, apart from a ranking's keys.
  std::vector<expr::BoundPtr> expressions() const;
  /// Returns what the work reads of the stage's input, with repeats, apart from a ranking's keys.
  std::vector<sql::FieldPath> fields_read() const;

  const LogicalQuery& query;
  const std::size_t index;
  const QueryStage& stage;
  const Demand demand;

  /// The outputs that are used, then any lists to unnest.
  std::vector<expr::BoundPtr> values;
  std::size_t list_count = 0;
  std::vector<const BoundAggregate*> calls;
  /// A field for each value and each call.
  std::shared_ptr<const Schema> schema;

  std::vector<expr::BoundPtr> conditions;
  /// Whether the order of the input shows in the result.
  bool is_order_used = false;
  /// The order, which is empty if nothing would show it.
  Order order;
  bool has_slice = false;
  /// The pick, unless the scan has taken it over.
  std::optional<Pick> pick;
  /// The request of a scan that has taken over all but the outputs.
  std::optional<scan::TableRequest> whole_request;

 private:
  void choose_values();
};

/// Adds what `value` reads to `fields`. The value may be null.
void add_fields(const expr::BoundPtr& value, std::vector<sql::FieldPath>& fields);

/// Plans a stage, and through that the stages before it. Its columns are those of the demand, and
/// perhaps more after those.
Flow plan_stage(StageWork work);

// plan_source.cpp has the next functions.

/// Returns the rows of the table, the union or the stage before, with the fields that are read.
Flow read_input(StageWork& work);
/// Removes and returns the conditions that a scan can test. The result is null if there are none.
expr::BoundPtr take_scan_conditions(StageWork& work);
/// Asks for the `fields` that the request lacks, and returns the field that each column is.
std::vector<sql::FieldPath> request_fields(const StageWork& work,
                                           const std::vector<sql::FieldPath>& fields,
                                           scan::TableRequest& request);

// plan_aggregate.cpp has the next functions.

/// Groups the rows, whose columns become the values and the calls.
void aggregate_rows(const StageWork& work, Flow& flow);

// plan_ranking.cpp has the next functions.

void add_fields(const Ranking& ranking, std::vector<sql::FieldPath>& fields);
/// Returns the highest number that passes the conditions of a stage after a ranked one, and removes
/// those that all numbers up to it pass. Throws Unsupported if there is no such number.
std::uint64_t take_rank_bound(StageWork& work);
/// Returns the rows of a ranked stage that pass its conditions and the demand's bound. Their
/// numbers are the last column.
Flow ranked_rows(StageWork& work);

}  // namespace lamella::internal::query
