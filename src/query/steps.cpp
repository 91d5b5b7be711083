// The ways to make a Scan from another.
#include <algorithm>
#include <utility>

#include "expr/select_statement.h"
#include "query/grouping.h"
#include "query/planned_query.h"

namespace lamella {
namespace {

/// Nothing unless `text` is exactly a column's name.
std::optional<Formula> find_column(const std::string& text, const Schema& schema) {
  if (std::ranges::count(schema.fields, text, &Field::name) == 0) return std::nullopt;
  return formula_of(share(col(text)), schema);
}

void add_items(const ResultColumn& column, const Schema& schema, std::vector<ResultItem>& items) {
  const auto* text = std::get_if<std::string>(&column.value());
  if (text == nullptr) {
    items.push_back({formula_of(share(std::get<Expr>(column.value())), schema), column.name()});
  } else if (std::optional<Formula> named = find_column(*text, schema)) {
    items.push_back({std::move(*named), column.name()});
  } else if (column.name()) {
    items.push_back({formula_of(share(sql(*text)), schema), column.name()});
  } else if (const SelectStatement::Item item = parse_select_item(*text); item.expr) {
    items.push_back({formula_of(share(*item.expr), schema), item.alias});
  } else {
    std::ranges::move(leading_columns(schema.fields.size()), std::back_inserter(items));
  }
}

std::vector<ResultItem> items_of(const std::vector<ResultColumn>& columns, const Schema& schema) {
  std::vector<ResultItem> items;
  for (const ResultColumn& column : columns) add_items(column, schema, items);
  return items;
}

void add_terms(const std::string& text, const Schema& schema, std::vector<OrderTerm>& terms) {
  if (std::optional<Formula> named = find_column(text, schema)) {
    terms.push_back({std::move(*named)});
    return;
  }
  const SelectStatement::OrderKey key = parse_order_key(text);
  const auto add = [&](Formula value) {
    terms.push_back({std::move(value), key.descending, key.nulls_first});
  };
  if (!key.expr) {
    for (ResultItem& item : leading_columns(schema.fields.size())) add(std::move(item.value));
  } else if (const auto position = position_of(*key.expr, schema.fields.size())) {
    add({.path = {*position}});
  } else {
    add(formula_of(share(*key.expr), schema));
  }
}

template <class Change>
Scan changed(const PlannedQuery& planned, Change change) {
  LogicalQuery query = planned.query;
  change(query);
  return make_scan(std::move(query), planned.opened_table);
}

}  // namespace

std::optional<Expr> parse_filter(const Filter& where, const std::vector<Value>& params) {
  if (const auto* text = std::get_if<std::string>(&where.variant())) return sql(*text, params);
  if (!params.empty()) fail<InvalidArgument>("params are given, but no filter text uses them");
  if (const auto* expr = std::get_if<Expr>(&where.variant())) return *expr;
  return std::nullopt;
}

Scan Scan::filter(const Filter& where, const std::vector<Value>& params) const {
  const auto* text = std::get_if<std::string>(&where.variant());
  const bool is_name = text != nullptr && params.empty() && find_column(*text, schema());
  const std::optional<Expr> condition = is_name ? col(*text) : parse_filter(where, params);
  if (!condition) return *this;
  return changed(*planned_, [&](LogicalQuery& query) { query.filter(share(*condition)); });
}

Scan Scan::select(const std::vector<ResultColumn>& columns) const {
  const std::vector<ResultItem> items = items_of(columns, schema());
  return changed(*planned_, [&](LogicalQuery& query) { query.select(items); });
}

GroupedScan Scan::group_by(std::vector<ResultColumn> keys) const {
  for (const ResultItem& key : items_of(keys, schema())) field_of(key.value, schema());
  return {*this, std::move(keys)};
}

Scan Scan::aggregate(const std::vector<ResultColumn>& columns) const {
  return group_by({}).aggregate(columns);
}

Scan GroupedScan::aggregate(const std::vector<ResultColumn>& columns) const {
  if (keys_.empty() && columns.empty()) fail<InvalidArgument>("there is nothing to aggregate");
  return changed(*rows_.planned_, [&](LogicalQuery& query) {
    Grouping grouping(query.schema());
    std::vector<ResultItem> items = items_of(keys_, rows_.schema());
    for (const ResultItem& key : items) grouping.add_key(key.value);
    for (const ResultItem& item : items_of(columns, rows_.schema())) {
      grouping.add_calls_of(item.value.computed);
      items.push_back(item);
    }
    grouping.apply(query);
    for (ResultItem& item : items) item = grouping.lift(item);
    query.select(items);
  });
}

Scan Scan::distinct() const {
  return changed(*planned_, [](LogicalQuery& query) { query.distinct(); });
}

Scan Scan::order_by(const std::vector<std::string>& keys) const {
  std::vector<OrderTerm> terms;
  for (const std::string& key : keys) add_terms(key, schema(), terms);
  return changed(*planned_, [&](LogicalQuery& query) { query.order_by(std::move(terms)); });
}

Scan Scan::limit(std::optional<std::uint64_t> count, std::uint64_t offset) const {
  return changed(*planned_, [&](LogicalQuery& query) { query.limit(count, offset); });
}

}  // namespace lamella
