// Names follow DuckDB. A column hides an alias of the same name, except as a whole key of ORDER BY
// and, once rows are grouped, where the column is no key. A qualified name is never an alias.
#include "query/apply_select.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/ascii.h"
#include "query/expansions.h"
#include "query/grouping.h"
#include "sql/analysis.h"

namespace lamella::internal::query {
namespace {

/// Aliases that use each other twice double in size each time.
constexpr std::size_t kMaxAliasNodes = 10'000;

using OrderKey = Ordering<sql::NodePtr>;

bool holds_aggregate(const sql::NodePtr& value) { return sql::find_aggregate(*value) != nullptr; }

bool holds_window(const sql::NodePtr& value) {
  return sql::find_node(*value, [](const sql::ExprNode& part) {
           return part.kind == sql::ExprNode::Kind::RowNumber;
         }) != nullptr;
}

class SelectPlanner {
 public:
  SelectPlanner(sql::SelectStatement statement, LogicalQuery& query)
      : statement_(std::move(statement)), query_(query), rows_(query.schema()) {
    for (sql::NodePtr& column : sql::drop_qualifiers(statement_, *rows_))
      qualified_.insert(std::move(column));
  }

  void apply(bool is_numbered) {
    for (const sql::SelectStatement::Item& item : statement_.items) add_item(item);
    if (items_.empty() && !statement_.items[0].star.is_plain()) {
      sql::fail_at(statement_.items[0].star.location, "EXCLUDE leaves no column");
    }
    if (statement_.where) filter_rows(sql::share(*statement_.where));
    add_keys();
    if (statement_.having) having_ = expand(sql::share(*statement_.having), true);
    if (statement_.qualify) qualify_ = expand(sql::share(*statement_.qualify), has_keys());
    for (const Expr& key : statement_.distinct_on) distinct_on_.push_back(order_value(key));
    order_ = order_terms();
    bool is_grouped = has_keys() || having_;
    for_each_value(
        [&](const sql::NodePtr& value) { is_grouped = is_grouped || holds_aggregate(value); });
    const std::vector<OrderKey> order_of_distinct =
        statement_.distinct ? take_order_of_items() : std::vector<OrderKey>();

    if (is_grouped) group();
    qualify();
    add_columns(sql::ExprNode::Kind::Unnest);
    if (!distinct_on_.empty()) keep_first_rows();
    query_.order_by(order_);
    is_numbered && !is_grouped && !statement_.distinct ? query_.select_numbered(items_)
                                                       : query_.select(items_);
    if (statement_.distinct) {
      query_.distinct();
      query_.order_by(order_of_distinct);
    }
    query_.limit(statement_.limit, statement_.offset);
  }

 private:
  bool has_keys() const { return !keys_.members().empty(); }

  void add_item(const sql::SelectStatement::Item& item) {
    if (item.expr) return add_value(sql::share(*item.expr), item.alias);
    // A star leaves out the row numbers that follow a table's columns, but no column of a view.
    const bool is_whole_table = statement_.reads_table() && rows_ == query_.stages()[0].input;
    const Schema& columns = is_whole_table ? query_.table_schema() : *rows_;
    for (ResultItem& part : expand_star(item.star, scope_, columns.fields.size())) {
      part.alias ? add_value(part.value, part.alias) : items_.push_back(std::move(part));
    }
  }

  void add_value(const sql::NodePtr& typed, const std::optional<std::string>& alias) {
    const sql::NodePtr expanded = expand(typed, false);
    if (const auto fields = expand_struct(*expanded, scope_)) {
      for (const ResultItem& field : *fields) add_value(field.value, field.alias);
      return;
    }
    items_.push_back({sql::resolved(expanded, scope_), alias});
    if (!alias && expanded != typed) items_.back().alias = sql::result_name(*typed);
    if (const auto& name = items_.back().alias)
      aliased_[to_lower(*name)].push_back(items_.size() - 1);
  }

  /// The last item that has the column's name as its alias.
  const ResultItem* find_alias(const sql::ExprNode& node) const {
    if (node.kind != sql::ExprNode::Kind::Column) return nullptr;
    const auto aliased = aliased_.find(to_lower(node.name));
    if (aliased == aliased_.end() || qualified_.contains(node.shared_from_this())) return nullptr;
    const ResultItem* found = nullptr;
    for (const std::size_t position : aliased->second) {
      const ResultItem& item = items_[position];
      if (found == nullptr || *item.alias == node.name || *found->alias != node.name) found = &item;
    }
    return found;
  }

  /// Replaces aliases by what they stand for, and clarifies the other names.
  sql::NodePtr expand(const sql::NodePtr& node, bool is_on_groups) const {
    const sql::NodePtr expanded =
        sql::rewrite(node, [&](const sql::ExprNode& part) -> sql::NodePtr {
          const bool is_opaque = part.kind == sql::ExprNode::Kind::Aggregate;
          if (is_opaque || (is_on_groups && keys_.find(part))) return part.shared_from_this();
          const ResultItem* item = find_alias(part);
          if (item == nullptr || (!is_on_groups && sql::find_reference(scope_, part)))
            return nullptr;
          sql::NodePtr meaning = item->value;
          std::size_t nodes = 0;
          if (sql::find_node(*meaning,
                             [&](const sql::ExprNode&) { return ++nodes > kMaxAliasNodes; })) {
            sql::fail_at(part.location, "this alias stands for too large an expression");
          }
          return meaning;
        });
    return sql::clarified(expanded, scope_);
  }

  void filter_rows(const sql::NodePtr& where) {
    const sql::NodePtr condition = expand(where, false);
    if (const sql::ExprNode* call = sql::find_aggregate(*condition)) {
      sql::fail_at(call->location, "WHERE cannot hold an aggregate; HAVING filters groups");
    }
    query_.filter(condition);
  }

  void add_keys() {
    for (const Expr& key : statement_.group_by) {
      const std::optional<std::size_t> position = sql::position_of(key, items_.size());
      keys_.add(position ? items_[*position].value
                         : sql::resolved(expand(sql::share(key), false), scope_));
    }
    if (!statement_.group_by_all) return;
    for (const ResultItem& item : items_) {
      if (!holds_aggregate(item.value) && !sql::is_constant(*item.value) &&
          !holds_window(item.value))
        keys_.add(item.value);
    }
  }

  sql::NodePtr order_value(const Expr& key) const {
    if (const auto position = sql::position_of(key, items_.size())) return items_[*position].value;
    if (const ResultItem* item = find_alias(key.node())) return item->value;
    return sql::resolved(expand(sql::share(key), has_keys()), scope_);
  }

  std::vector<OrderKey> order_terms() const {
    std::vector<OrderKey> terms;
    for (const auto& [key, descending, nulls_first] : statement_.order_by) {
      if (key) {
        terms.push_back({order_value(*key), descending, nulls_first});
      } else {
        for (const ResultItem& item : items_)
          terms.push_back({item.value, descending, nulls_first});
      }
    }
    return terms;
  }

  /// Removes the order, and returns it in terms of the result's columns.
  std::vector<OrderKey> take_order_of_items() {
    for (OrderKey& term : order_) {
      sql::NodePtr& key = term.value;
      const auto item = std::ranges::find_if(items_, [&](const ResultItem& candidate) {
        return sql::same_expression(*key, *candidate.value, scope_);
      });
      if (item == items_.end()) {
        sql::fail_at(key->location, "SELECT DISTINCT can only be ordered by what it selects");
      }
      key = sql::make_reference(nullptr, item->alias.value_or(sql::result_name(*key)), {},
                                item - items_.begin());
    }
    return std::exchange(order_, {});
  }

  /// Visits the expressions of the clauses that are still to be applied, but for the items.
  template <class Visit>
  void for_each_clause(Visit visit) {
    if (having_) visit(having_);
    if (qualify_) visit(qualify_);
    for (sql::NodePtr& key : distinct_on_) visit(key);
    for (OrderKey& term : order_) visit(term.value);
  }

  template <class Visit>
  void for_each_value(Visit visit) {
    for (const ResultItem& item : items_) visit(item.value);
    for_each_clause(visit);
  }

  /// Makes all that is still to be applied refer to the result of a step.
  template <class Step>
  void lift_over(const Step& step) {
    for (ResultItem& item : items_) item = step.lift(item);
    for_each_clause([&](sql::NodePtr& value) { value = step.lift(value); });
  }

  /// Returns whether there was any call of this kind.
  bool add_columns(sql::ExprNode::Kind kind) {
    AddedColumns added(kind, query_);
    for_each_value([&](const sql::NodePtr& value) { added.add_calls_of(value); });
    added.apply(query_);
    lift_over(added);
    return !added.is_empty();
  }

  // A list is unnested before the rows are grouped only if they are grouped by its elements.
  void group() {
    AddedColumns elements(sql::ExprNode::Kind::Unnest, query_);
    for (const sql::NodePtr& key : keys_.members()) elements.add_calls_of(key);
    elements.apply(query_);
    lift_over(elements);

    GroupRewriter groups(query_.schema());
    for (const sql::NodePtr& key : keys_.members()) groups.add_key(elements.lift(key));
    for_each_value([&](const sql::NodePtr& value) { groups.add_calls_of(value); });
    groups.apply(query_);
    lift_over(groups);
    if (having_) query_.filter(std::exchange(having_, nullptr));
  }

  void qualify() {
    const bool is_ranked = add_columns(sql::ExprNode::Kind::RowNumber);
    if (!qualify_) return;
    if (!is_ranked) {
      sql::fail_at(qualify_->location,
                   "QUALIFY tests row_number() OVER (...); WHERE and HAVING test the rest");
    }
    query_.filter(std::exchange(qualify_, nullptr));
  }

  /// DISTINCT ON is a QUALIFY of the first row in the order of ORDER BY.
  void keep_first_rows() {
    sql::NodeLabel label{.kind = sql::ExprNode::Kind::RowNumber,
                         .location = distinct_on_[0]->location,
                         .name = "row_number"};
    std::vector<sql::NodePtr> operands = distinct_on_;
    const sql::Scope scope(*query_.schema());
    for (const OrderKey& term : order_) {
      // The rows that share the keys tie on each of them.
      const auto is_term = [&](const sql::NodePtr& key) {
        return sql::same_expression(*key, *term.value, scope);
      };
      if (std::ranges::any_of(distinct_on_, is_term)) continue;
      operands.push_back(term.value);
      label.directions.push_back({term.descending, term.nulls_first});
    }
    query_.rank(sql::make_node(std::move(label), std::move(operands)));
    const Schema& ranked = *query_.schema();
    query_.filter(sql::make_comparison(sql::Comparison::Equal,
                                       sql::reference_to(ranked, {ranked.fields.size() - 1}),
                                       sql::make_literal(1)));
  }

  sql::SelectStatement statement_;
  LogicalQuery& query_;
  std::shared_ptr<const Schema> rows_;
  sql::Scope scope_{*rows_};
  std::set<sql::NodePtr> qualified_;
  /// Positions in `items_`, by alias in lower case.
  std::map<std::string, std::vector<std::size_t>> aliased_;

  // The clauses, with their aliases and positions replaced.

  std::vector<ResultItem> items_;
  sql::ExpressionSet keys_{*rows_};
  sql::NodePtr having_;
  sql::NodePtr qualify_;
  std::vector<sql::NodePtr> distinct_on_;
  std::vector<OrderKey> order_;
};

}  // namespace

void apply_select(sql::SelectStatement statement, LogicalQuery& query, bool is_numbered) {
  SelectPlanner(std::move(statement), query).apply(is_numbered);
}

}  // namespace lamella::internal::query
