// What a query asks for, apart from how it is run. SQL and the fluent calls both build this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "query/bind_aggregate.h"
#include "query/operators/pick_operators.h"
#include "table/batch_table.h"
#include "table/table.h"

namespace lamella::internal::query {

/// A key to sort by, whose value is syntax or bound.
template <class Key>
struct Ordering {
  Key value{};
  bool descending = false;
  bool nulls_first = false;
};

/// A call of row_number(), which counts the rows of each combination of keys in an order.
struct Ranking {
  sql::NodePtr source{};
  std::vector<expr::BoundPtr> keys{};
  std::vector<Ordering<expr::BoundPtr>> order{};
};

/// Throws InvalidArgument or Unsupported, pointing at the place.
Ranking bind_ranking(const sql::ExprNode& row_number, const sql::Scope& scope);

/// One SELECT without subqueries in FROM. Its members apply in their order, and all are bound to
/// `input`.
struct QueryStage {
  std::shared_ptr<const Schema> input{};
  /// A row must pass all of the conditions.
  std::vector<expr::BoundPtr> conditions{};
  std::vector<Ordering<expr::BoundPtr>> order{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> limit{};
  /// A stage that picks some of its rows neither groups, ranks nor unnests them.
  std::optional<Pick> pick{};
  /// The columns of the result, or the keys of a grouped stage. A stage that passes its input
  /// through lists none, which spares a wide table a node for each column.
  std::vector<expr::BoundPtr> outputs{};

  // A stage may group, rank or unnest its rows, and do only one of those. The columns that it
  // gains by that follow the outputs.

  bool is_grouped = false;
  std::vector<BoundAggregate> calls{};
  /// A ranked stage has no order, offset or limit.
  std::optional<Ranking> ranking{};
  /// Lists that give a row for each element of the longest among them.
  std::vector<expr::BoundPtr> unnested{};

  /// A field for each column of the result.
  std::shared_ptr<const Schema> schema{};

  /// A pick counts as a limit, since it too chooses rows by their places.
  bool has_offset_or_limit() const { return offset != 0 || limit.has_value() || pick.has_value(); }
  bool passes_through() const { return schema == input; }
  /// Tells whether each row of the result is made from one row of the input alone.
  bool is_row_by_row() const { return !is_grouped && !ranking && order.empty() && !pick; }
  /// Returns the value of one of the outputs, or of a field within one.
  expr::BoundPtr output(const sql::FieldPath& path) const;
  /// Returns where a field of the result is in the input. The path is empty if it is computed.
  sql::FieldPath input_path(sql::FieldPath path) const;
};

/// A column that a step asks for. A value that is a reference goes by position: see `resolved`.
struct ResultItem {
  sql::NodePtr value{};
  std::optional<std::string> alias{};
};

/// A chain of stages, of which the first reads the source and the last has only outputs. A step
/// joins the last stage wherever that gives the same rows, so the order of calls does not hide a
/// plan.
///
/// Arguments refer to `schema()`. Steps throw InvalidArgument or Unsupported for what they cannot
/// bind, and the query is then of no more use.
class LogicalQuery {
 public:
  /// Starts with all of the table's columns, and then row numbers if the options ask for those.
  LogicalQuery(std::shared_ptr<const table::Table> table, ReadOptions options,
               std::optional<RowSelection> rows = {});
  /// Starts with all columns of a table of Arrow batches, and then row numbers if they are asked
  /// for.
  LogicalQuery(std::shared_ptr<const table::BatchTable> table, ReadOptions options,
               std::optional<RowSelection> rows = {});
  /// Takes the stages of another query, whose table has the same columns.
  LogicalQuery(std::shared_ptr<const table::Table> table, ReadOptions options,
               std::optional<RowSelection> rows, std::vector<QueryStage> stages);

  /// Starts with the rows of each branch in turn. The branches have the columns of `schema`, in
  /// types that `scan::conform` can turn into those, or else with nulls alone.
  LogicalQuery(std::vector<LogicalQuery> branches, Schema schema, ReadOptions options);

  /// Returns a query of the same source with other stages.
  LogicalQuery with_stages(std::vector<QueryStage> stages) const;
  /// Replaces the options by others that give the same columns and rows.
  void set_options(ReadOptions options) { options_ = std::move(options); }

  /// The source is Parquet files, Arrow batches or the branches of a union, so only one of the next
  /// three is set.
  const std::shared_ptr<const table::Table>& table() const { return table_; }
  const std::shared_ptr<const table::BatchTable>& batch_table() const { return batch_table_; }
  std::span<const LogicalQuery> branches() const;
  const ReadOptions& options() const { return options_; }
  const std::optional<RowSelection>& rows() const { return rows_; }
  /// The columns of the first stage's input that are the table's own.
  const Schema& table_schema() const { return *table_schema_; }
  const std::vector<QueryStage>& stages() const { return stages_; }
  const std::shared_ptr<const Schema>& schema() const { return stages_.back().schema; }

  /// For a split, whether the query that was split leaves rows out. Empty for any other query.
  std::optional<bool> split_of_filtered() const { return split_of_filtered_; }
  void set_split_of_filtered(std::optional<bool> is_filtered) { split_of_filtered_ = is_filtered; }

  void filter(const sql::NodePtr& condition);
  void select(const std::vector<ResultItem>& items);
  /// Works as `select`, with row numbers last if the options ask for those. Use it only for the
  /// first selection.
  void select_numbered(std::vector<ResultItem> items);
  /// Groups the rows. The columns become the keys and then the calls, under distinct names.
  void group(const std::vector<sql::NodePtr>& keys, const std::vector<sql::NodePtr>& calls);
  /// Adds a last column, which is the value of a RowNumber. A later filter must bound it.
  void rank(const sql::NodePtr& row_number);
  /// Repeats each row for the elements of its lists, which are the operands of these Unnest nodes.
  /// The elements become the last columns, and are null past the end of a shorter list.
  void unnest(const std::vector<sql::NodePtr>& calls);
  /// Drops repeated rows. The columns keep their names.
  void distinct();
  /// Sorts the rows. Those that tie keep their order.
  void order_by(const std::vector<Ordering<sql::NodePtr>>& keys);
  void limit(std::optional<std::uint64_t> count, std::uint64_t offset);
  void pick(Pick rows) {
    stages_.back().pick = rows;
    begin_stage();
  }

 private:
  void begin_first_stage();
  void begin_stage();
  /// Ends the last stage, whose result gains these columns.
  void end_stage_with(std::vector<Field> fields);
  /// Begins a stage unless the last one can take in all of these expressions.
  void make_room_for(std::span<const sql::NodePtr> nodes);

  std::shared_ptr<const table::Table> table_;
  std::shared_ptr<const table::BatchTable> batch_table_;
  std::shared_ptr<const std::vector<LogicalQuery>> branches_;
  /// The most stages that a row passes through before it leaves a branch.
  std::size_t branch_stages_ = 0;
  ReadOptions options_;
  std::optional<RowSelection> rows_;
  std::shared_ptr<const Schema> table_schema_;
  std::vector<QueryStage> stages_;
  std::optional<bool> split_of_filtered_;
};

/// Returns the first `count` columns of a schema, as they are.
std::vector<ResultItem> leading_columns(const Schema& schema, std::size_t count);

/// Returns `value`, to stand in for a column of `type` that holds it. An integer constant is cast,
/// or it would take the type of what it meets, which the column does not.
sql::NodePtr in_place_of_column(const sql::NodePtr& value, const Type& type);

/// Gives flat columns of strings a layout. Those within a nested column keep the one in which they
/// were read or computed.
std::shared_ptr<const Schema> with_string_layout(std::shared_ptr<Schema> schema, Strings layout);

/// Returns `name`, with a number after it if a field has that name already.
std::string unused_name(const Schema& schema, const std::string& name);

}  // namespace lamella::internal::query
