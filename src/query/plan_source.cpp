// Where a stage gets its rows, and how much of its work goes there.
#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "arrow/type_traits.h"
#include "expr/variant_uses.h"
#include "format/carried_annotation.h"
#include "format/geo_metadata.h"
#include "query/operators/batch_operator.h"
#include "query/stage_work.h"
#include "variant/type.h"

namespace lamella::internal::query {
namespace {

/// Returns the fields in ascending order, without repeats. A field gives way to its whole column
/// if that is read too, or unless `is_given_alone`.
template <class Test>
std::vector<sql::FieldPath> fields_or_columns(std::vector<sql::FieldPath> fields,
                                              Test is_given_alone) {
  std::set<sql::FieldPath> used;
  for (sql::FieldPath& path : fields) {
    if (path.size() > 1 && !is_given_alone(path)) path.resize(1);
    used.insert(std::move(path));
  }
  std::vector<sql::FieldPath> result;
  std::ranges::copy_if(used, std::back_inserter(result), [&](const sql::FieldPath& path) {
    return path.size() == 1 || !used.contains({path[0]});
  });
  return result;
}

/// Tells whether a stage gives this field by itself in the type that it has within its column. A
/// flat value that is computed has its computing type.
bool gives_field(const QueryStage& stage, const sql::FieldPath& path) {
  if (stage.is_grouped) return false;
  if (stage.passes_through() || path[0] >= stage.outputs.size()) return true;
  const Type type = sql::projected_field(*stage.schema, path).type;
  return stage.outputs[path[0]]->is_column() || expr::computing_type(type) == type;
}

/// Returns the order if the table can find its first rows without reading all of them.
std::vector<TableSortKey> take_plain_order(StageWork& work) {
  if (!work.top_count() || !work.conditions.empty()) return {};
  std::vector<TableSortKey> keys;
  for (const Ordering<expr::BoundPtr>& term : work.order) {
    if (!work.is_stored(*term.value)) return {};
    keys.push_back({term.value->path, term.descending, term.nulls_first});
  }
  work.order.clear();
  return keys;
}

/// Asks the scan for just the paths that the work uses of each Variant that it does not use whole.
void request_extractions(const StageWork& work, scan::TableRequest& request) {
  std::vector<expr::BoundPtr> uses;
  for (scan::TableColumn& column : request.columns) {
    if (work.stage.ranking || !variant::is_variant(sql::field_at(*work.stage.input, column.path))) {
      continue;
    }
    if (uses.empty()) uses = work.expressions();
    column.extractions = expr::extractions_of(uses, column.path);
  }
}

Flow read_table(StageWork& work) {
  const LogicalQuery& query = work.query;
  scan::TableRequest request{.where = take_scan_conditions(work), .rows = query.rows()};
  const std::string order = work.top_count() ? top_text(*work.top_count(), work.order) : "";
  std::vector<TableSortKey> keys = take_plain_order(work);
  // The outputs come first and under their names, so that a plain scan needs no projection.
  for (std::size_t i = 0; i < work.values.size() && !work.stage.is_grouped; ++i) {
    if (!work.is_stored(*work.values[i])) continue;
    request.columns.push_back({work.values[i]->path, work.schema->fields[i].name});
  }
  const std::vector<sql::FieldPath> fields = request_fields(work, work.fields_read(), request);
  request_extractions(work, request);
  if (work.conditions.empty() && work.order.empty()) {
    request.offset = work.stage.offset;
    request.limit = work.stage.limit;
    work.has_slice = false;
    if (keys.empty() && work.stage.is_grouped) work.whole_request = request;
    if (keys.empty() && work.pick) {
      const Pick pick = *std::exchange(work.pick, std::nullopt);
      return {*work.stage.input, make_table_pick(query.table(), request, query.options(), pick),
              fields};
    }
  }
  Flow flow(*work.stage.input,
            keys.empty()
                ? make_table_scan(table::TableScan(query.table(), request, query.options()))
                : make_table_top_k(query.table(), request, std::move(keys), query.options(), order),
            fields);
  if (work.top_count()) flow.tie_breakers = {flow.column_of(work.row_numbers())};
  return flow;
}

Flow read_batches(const StageWork& work, std::vector<sql::FieldPath> fields) {
  fields = fields_or_columns(std::move(fields), [](const sql::FieldPath&) { return false; });
  std::vector<std::size_t> columns(fields.size());
  std::ranges::transform(fields, columns.begin(),
                         [](const sql::FieldPath& path) { return path[0]; });
  const Schema& input = *work.stage.input;
  return {input, make_batch_scan(work.query.batch_table(), input, columns, work.query.rows()),
          fields};
}

/// Tells whether a condition means in a branch what it means in the union.
bool holds_in(const LogicalQuery& branch, const expr::BoundExpr& condition, const Schema& united) {
  return std::ranges::all_of(expr::fields_of(condition), [&](const sql::FieldPath& path) {
    const Field& own = branch.schema()->fields[path[0]];
    const Field& common = united.fields[path[0]];
    return expr::computing_type(own.type) == expr::computing_type(common.type) &&
           is_uuid(own) == is_uuid(common) && format::edges_of(own) == format::edges_of(common) &&
           format::is_json(own) == format::is_json(common) &&
           variant::is_variant(own) == variant::is_variant(common);
  });
}

/// Returns the branches, each with the conditions that it can test. Those stay with the work as
/// well unless every branch tests them all.
std::vector<LogicalQuery> filtered_branches(StageWork& work) {
  const std::vector<expr::BoundPtr> conjuncts = conjuncts_of(work.conditions);
  std::vector<LogicalQuery> branches(work.query.branches().begin(), work.query.branches().end());
  bool are_all_taken = true;
  for (LogicalQuery& branch : branches) {
    const auto holds = [&](const expr::BoundPtr& each) {
      return holds_in(branch, *each, *work.stage.input);
    };
    const bool takes_all = std::ranges::all_of(conjuncts, holds);
    std::vector<sql::NodePtr> taken;
    for (const expr::BoundPtr& conjunct : conjuncts) {
      // A condition that may fail must not get ahead of one that guards it.
      if (takes_all || (!conjunct->may_fail && holds(conjunct))) taken.push_back(conjunct->source);
    }
    if (!taken.empty()) {
      branch.filter(taken.size() == 1 ? taken[0] : sql::make_node(sql::ExprNode::Kind::And, taken));
    }
    are_all_taken = are_all_taken && takes_all;
  }
  if (are_all_taken) work.conditions.clear();
  return branches;
}

Flow read_union(const StageWork& work, const std::vector<LogicalQuery>& branches,
                std::vector<sql::FieldPath> fields) {
  const Schema& united = *work.stage.input;
  fields = fields_or_columns(std::move(fields), [&](const sql::FieldPath& path) {
    return std::ranges::all_of(branches, [&](const LogicalQuery& branch) {
      return branch.schema()->fields[path[0]].type == united.fields[path[0]].type &&
             gives_field(branch.stages().back(), path);
    });
  });
  auto schema = std::make_shared<Schema>();
  for (const sql::FieldPath& path : fields)
    schema->fields.push_back(sql::projected_field(united, path));
  std::vector<OperatorPtr> plans;
  plans.reserve(branches.size());
  for (const LogicalQuery& branch : branches)
    plans.push_back(plan_rows(branch, {fields, work.is_order_used}));
  return {united, make_union(std::move(plans), std::move(schema)), fields};
}

/// Returns the top-k that the work takes of its input, if that goes by one of `fields` first.
std::optional<aggregate::Top> top_of_input(const StageWork& work,
                                           const std::vector<sql::FieldPath>& fields) {
  if (!work.top_count() || !work.conditions.empty() || work.stage.ranking) return std::nullopt;
  const auto& [value, descending, nulls_first] = work.order[0];
  const std::size_t column = std::ranges::find(fields, value->path) - fields.begin();
  if (!value->is_column() || column == fields.size()) return std::nullopt;
  return aggregate::Top{{column, descending, nulls_first}, *work.top_count()};
}

Flow read_stage(const StageWork& work, std::vector<sql::FieldPath> fields,
                std::uint64_t last_rank) {
  const QueryStage& earlier = work.query.stages()[work.index - 1];
  for (std::size_t key = 0; earlier.is_grouped && key < earlier.outputs.size(); ++key) {
    fields.push_back({key});
  }
  fields = fields_or_columns(
      std::move(fields), [&](const sql::FieldPath& path) { return gives_field(earlier, path); });
  const bool is_sorted_later = !work.order.empty() || work.stage.ranking ||
                               (work.demand.is_sorted_later && !work.stage.is_grouped);
  const Flow before = plan_stage(
      {work.query,
       work.index - 1,
       {fields, work.is_order_used, is_sorted_later, last_rank, top_of_input(work, fields)}});
  Flow flow(*work.stage.input, before.last(), fields);
  flow.tie_breakers = before.tie_breakers;
  return flow;
}

}  // namespace

// The scan knows no row numbers while it filters. Later conditions stay behind one that uses those,
// since it may be what keeps them from failing.
expr::BoundPtr take_scan_conditions(StageWork& work) {
  const auto end = std::ranges::find_if(work.conditions, [&](const expr::BoundPtr& condition) {
    return !work.query.options().row_number_column.empty() &&
           std::ranges::count(expr::fields_of(*condition), work.row_numbers()) != 0;
  });
  expr::BoundPtr leading = conjunction_of({work.conditions.begin(), end});
  work.conditions.erase(work.conditions.begin(), end);
  return leading;
}

std::vector<sql::FieldPath> request_fields(const StageWork& work,
                                           const std::vector<sql::FieldPath>& fields,
                                           scan::TableRequest& request) {
  std::set<sql::FieldPath> missing(fields.begin(), fields.end());
  const bool is_numbered = missing.erase(work.row_numbers()) != 0;
  for (const scan::TableColumn& column : request.columns) missing.erase(column.path);
  for (const sql::FieldPath& path : missing) {
    request.columns.push_back({path, sql::dotted_name(*work.stage.input, path)});
  }
  std::vector<sql::FieldPath> columns;
  columns.reserve(request.columns.size() + 1);
  for (const scan::TableColumn& column : request.columns) columns.push_back(column.path);
  if (!is_numbered) return columns;

  Schema names;
  for (const scan::TableColumn& column : request.columns) names.fields.push_back({*column.alias});
  const std::string& asked = work.query.options().row_number_column;
  request.row_number_column = unused_name(names, asked.empty() ? "row_number" : asked);
  columns.push_back(work.row_numbers());
  return columns;
}

Flow read_input(StageWork& work) {
  if (work.reads_files()) return read_table(work);
  const auto fields_read = [&] {
    std::vector<sql::FieldPath> fields = work.fields_read();
    if (work.stage.ranking) add_fields(*work.stage.ranking, fields);
    return fields;
  };
  if (work.index != 0) {
    const bool follows_ranks = work.query.stages()[work.index - 1].ranking.has_value();
    const std::uint64_t last_rank = follows_ranks ? take_rank_bound(work) : 0;
    return read_stage(work, fields_read(), last_rank);
  }
  if (work.query.batch_table()) return read_batches(work, fields_read());
  const std::vector<LogicalQuery> branches = filtered_branches(work);
  return read_union(work, branches, fields_read());
}

}  // namespace lamella::internal::query
