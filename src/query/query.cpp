// From a statement to a Scan: its tables, its unions and its subqueries.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "arrow/distinct_names.h"
#include "arrow/readers.h"
#include "base/ascii.h"
#include "io/open/storage_for.h"
#include "lamella/option_table.h"
#include "query/apply_select.h"
#include "query/planned_query.h"
#include "query/statement_source.h"
#include "query/subqueries.h"
#include "query/union_all.h"
#include "sql/analysis.h"
#include "sql/token_stream.h"
#include "table/inputs/sources.h"
#include "table/logs/open_log.h"

namespace lamella::internal::query {
namespace {

/// The rows of a statement that has a subquery in an expression, and of any around that.
struct OuterRows {
  const Schema& schema;
  const std::string& qualifier;
  const OuterRows* next;
};

bool names_rows(const sql::ExprNode& column, const Schema& schema, const std::string& qualifier) {
  return equal_without_case(column.name, qualifier) ||
         !sql::Scope(schema).find(column.name).empty();
}

/// Throws Unsupported for a name that only a statement around this one knows.
void refuse_correlation(sql::SelectStatement& select, const Schema& rows, const OuterRows* outer) {
  const auto check = [&](const sql::ExprNode& column) {
    const auto is_alias = [&](const auto& item) {
      return item.alias && equal_without_case(*item.alias, column.name);
    };
    if (names_rows(column, rows, select.qualifier) || std::ranges::any_of(select.items, is_alias))
      return;
    for (const OuterRows* around = outer; around != nullptr; around = around->next) {
      if (!names_rows(column, around->schema, around->qualifier)) continue;
      sql::refuse_beyond_one_table(
          column.location, "a correlated subquery",
          "For the first rows of each key, write DISTINCT ON or QUALIFY; "
          "for the keys of another table, write key IN (SELECT key FROM ...)");
    }
  };
  sql::change_expressions(select, [&](const sql::NodePtr& node) {
    sql::for_each_node(*node, sql::ExprNode::Kind::Column, check);
    return node;
  });
}

/// Names the columns of a subquery in FROM as its statement asks, and apart from each other.
void name_columns(const sql::SelectStatement& select, LogicalQuery& query) {
  const Schema& schema = *query.schema();
  if (select.column_names.size() > schema.fields.size()) {
    sql::fail_at(select.from_location, "there are {} names for {} columns",
                 select.column_names.size(), schema.fields.size());
  }
  std::vector<ResultItem> items = leading_columns(schema, schema.fields.size());
  std::vector<std::string> names = select.column_names;
  for (std::size_t i = names.size(); i < items.size(); ++i) names.push_back(schema.fields[i].name);
  names = with_distinct_names(std::move(names));
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (names[i] != schema.fields[i].name) items[i].alias = std::move(names[i]);
  }
  if (std::ranges::any_of(items, [](const ResultItem& item) { return item.alias.has_value(); })) {
    query.select(items);
  }
}

/// Returns what a SELECT without FROM reads, which is one row of no columns.
LogicalQuery single_row(ReadOptions options) {
  options.row_number_column.clear();
  const auto schema = std::make_shared<const Schema>();
  const auto start = [schema] { return reader_of(schema, std::vector{Batch(schema, {}, 1)}); };
  return {std::make_shared<const table::BatchTable>(
              std::vector{BatchSource{"one row", schema, start}}, options),
          options};
}

/// Adds the sources of a statement and of all within it, by their places in the text.
void add_sources(sql::SelectStatement select, const QueryOptions& inputs,
                 std::map<std::size_t, Source>& sources) {
  if (select.reads_table() && find_view(select, inputs) == nullptr)
    sources.emplace(select.from_location.offset, find_source(select, inputs));
  for (const sql::StatementPtr& inner : select.from_statements)
    add_sources(*inner, inputs, sources);
  sql::change_expressions(select, [&](const sql::NodePtr& node) {
    return sql::rewrite(node, [&](const sql::ExprNode& part) -> sql::NodePtr {
      if (part.subquery) add_sources(*part.subquery->statement, inputs, sources);
      return nullptr;
    });
  });
}

/// Settles whom the options are for before any of the statement's tables is opened.
StorageOptions given_for_statement(const StorageOptions& options,
                                   const sql::SelectStatement& select, const QueryOptions& inputs) {
  std::map<std::size_t, Source> by_place;
  add_sources(select, inputs, by_place);
  std::vector<Source> sources;
  sources.reserve(by_place.size());
  for (auto& [place, source] : by_place) sources.push_back(std::move(source));
  return io::given_for_source(options, sources);
}

class StatementBinder {
 public:
  /// With `prunes_partitions`, the files that a table's WHERE rules out may be left unopened.
  StatementBinder(const sql::SelectStatement& statement, const QueryOptions& inputs,
                  const ReadOptions& options, bool prunes_partitions)
      : inputs_(inputs),
        options_(options),
        side_options_(options),
        prunes_partitions_(prunes_partitions && options.row_number_column.empty()) {
    for (const sql::SelectStatement* reader : sql::table_readers(statement))
      main_tables_.insert(name_of(*reader));
    const ReadOptions defaults;
    for (const Option<ReadOptions>& option : option_table(defaults)) {
      if (option.group == OptionGroup::Table) option.set(side_options_, option.get(defaults));
    }
    // Text must stay comparable with the text of a subquery's table.
    side_options_.binary_as_text = options.binary_as_text;
    side_options_.filename_column.clear();
    side_options_.storage_options = given_for_statement(options.storage_options, statement, inputs);
  }

  bool has_left_files_out() const { return has_left_files_out_; }

  LogicalQuery bind_statement(const sql::SelectStatement& statement) {
    LogicalQuery query = bind(statement, nullptr);
    if (!has_travelled_) table::refuse_versions(options_);
    return query;
  }

 private:
  using TableName = std::pair<bool, std::string>;

  LogicalQuery bind(sql::SelectStatement select, const OuterRows* outer) {
    LogicalQuery query = rows_of(select, outer);
    const std::shared_ptr<const Schema> rows = query.schema();
    if (outer != nullptr) refuse_correlation(select, *rows, outer);
    const OuterRows around{*rows, select.qualifier, outer};
    sql::change_expressions(select, [&](const sql::NodePtr& node) {
      return sql::rewrite(node, [&](const sql::ExprNode& part) {
        return part.subquery ? with_query(part, bind(*part.subquery->statement, &around)) : nullptr;
      });
    });
    // The row numbers that a view has asked for are among its columns already.
    const bool is_numbered =
        select.reads_table() && outer == nullptr && !options_.row_number_column.empty();
    apply_select(std::move(select), query, is_numbered);
    return query;
  }

  static TableName name_of(const sql::SelectStatement& select) {
    return {select.from_is_path, select.from};
  }

  LogicalQuery rows_of(const sql::SelectStatement& select, const OuterRows* outer) {
    if (!select.has_from) return single_row(side_options_);
    if (select.reads_table()) return table_of(select);
    std::vector<LogicalQuery> branches;
    branches.reserve(select.from_statements.size());
    for (const sql::StatementPtr& inner : select.from_statements)
      branches.push_back(bind(*inner, outer));
    if (branches.size() > 1)
      return union_all(std::move(branches), select.unites_by_name, select.from_location);
    name_columns(select, branches[0]);
    return std::move(branches[0]);
  }

  /// Returns WHERE, for pruning partitions before the table's columns are known. If `x` is a
  /// partition, then `t.x` is that whatever the files hold, unless a declared schema leaves it out.
  std::optional<Expr> partition_filter(sql::SelectStatement select,
                                       const ReadOptions& options) const {
    sql::drop_qualifiers(select, options.schema ? *options.schema : Schema());
    return prunes_partitions_ ? select.where : std::nullopt;
  }

  /// `version` and `as_of` are for the statement's tables that have a log, wherever it reads them.
  void choose_version(const sql::SelectStatement& select, const Source& source,
                      ReadOptions& options) {
    if (!options_.version && options_.as_of.empty()) return;
    const bool has_log = table::find_log(source, options).has_value();
    options.version = has_log ? options_.version : std::nullopt;
    options.as_of = has_log ? options_.as_of : "";
    if (!has_log || !std::exchange(has_travelled_, true) || !options.version) return;
    sql::fail_at(select.from_location,
                 "a version belongs to one table, but this is a second one with a log; give as_of");
  }

  /// A serialized scan has one credentials function, which would then also sign for the other
  /// branches of a union. Such a view is read as batches, which cannot be serialized.
  bool mixes_credentials(const Scan& view, const TableName& name) const {
    return main_tables_.size() > 1 && main_tables_.contains(name) && view.credentials();
  }

  LogicalQuery table_of(const sql::SelectStatement& select) {
    const TableName name = name_of(select);
    if (const auto known = opened_.find(name); known != opened_.end()) return known->second;
    ReadOptions options = main_tables_.contains(name) ? options_ : side_options_;
    const Scan* view = find_view(select, inputs_);
    if (view != nullptr && !mixes_credentials(*view, name)) {
      if (std::optional<LogicalQuery> rows = query_of_view(*view, options)) return std::move(*rows);
    }
    const Source named = find_source(select, inputs_);
    options.storage_options.origins = side_options_.storage_options.origins;
    choose_version(select, named, options);
    const Source source = table::with_formats(named, options);
    if (const auto batches = table::BatchTable::open(source, options)) {
      return opened_.emplace(name, LogicalQuery(batches, options)).first->second;
    }
    const LogicalQuery query(table::Table::open(source, options, partition_filter(select, options),
                                                table::Footers::OnDemand),
                             options);
    if (query.table()->is_whole()) opened_.emplace(name, query);
    has_left_files_out_ = has_left_files_out_ || !query.table()->is_whole();
    return query;
  }

  const QueryOptions& inputs_;
  /// The options that say what a table is apply to the tables whose rows make up the result. A
  /// table that only a subquery in an expression reads is opened without those.
  const ReadOptions& options_;
  ReadOptions side_options_;
  std::set<TableName> main_tables_;
  bool prunes_partitions_;
  bool has_left_files_out_ = false;
  bool has_travelled_ = false;
  /// The tables that were opened whole, as queries without steps.
  std::map<TableName, LogicalQuery> opened_;
};

}  // namespace
}  // namespace lamella::internal::query

namespace lamella {

using namespace internal;
using namespace internal::query;

// A name that is unknown may be a column of the files that were left out, so the statement is then
// bound again with all of them.
Scan query(std::string_view statement, const QueryOptions& inputs, const ReadOptions& given) {
  ReadOptions how = given;
  if (!how.keys) how.keys = keys_among(inputs);
  const sql::SelectStatement select = sql::parse_select(statement, inputs.params, &how.limits);
  StatementBinder binder(select, inputs, how, true);
  try {
    return make_scan(binder.bind_statement(select), true);
  } catch (const InvalidArgument&) {
    if (!binder.has_left_files_out()) throw;
  }
  return make_scan(StatementBinder(select, inputs, how, false).bind_statement(select), true);
}

}  // namespace lamella
