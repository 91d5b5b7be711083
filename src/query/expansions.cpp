#include "query/expansions.h"

#include <utility>

#include "arrow/type_traits.h"
#include "expr/binder.h"
#include "sql/analysis.h"
#include "sql/sql_text.h"
#include "sql/token_stream.h"
#include "variant/type.h"

namespace lamella::internal::query {
namespace {

bool is_plain_list(const Type& type) { return is_list_like(type.id) && type.id != TypeId::Map; }

/// Returns an item for each field of the structs in `value`, which may lie within lists.
std::vector<ResultItem> fields_of_struct(const sql::NodePtr& node, const sql::Scope& scope) {
  const expr::BoundPtr value = expr::bind_value(*node, scope);
  if (variant::is_variant(value->field)) {
    sql::fail_at(node->location, "{} is a Variant, whose parts only a path can name",
                 sql::sql_text(*node));
  }
  const Type* type = &value->type();
  sql::FieldPath path;
  for (; is_plain_list(*type); type = &type->children[0].type) {
    path.push_back(0);
  }
  if (type->id != TypeId::Struct) {
    sql::fail_at(node->location, "* needs a struct, but {} is {}", sql::sql_text(*node),
                 to_string(value->type()));
  }
  std::vector<ResultItem> items;
  for (path.push_back(0); path.back() < type->children.size(); ++path.back()) {
    items.push_back({sql::member_at(node, value->type(), path), type->children[path.back()].name});
  }
  return items;
}

bool is_recursive(const sql::ExprNode& unnest) {
  return std::holds_alternative<bool>(unnest.value.variant());
}

/// Adds an item for each field of a struct, or in place of one that is a struct, for its fields.
void add_innermost_fields(const sql::NodePtr& value, const Type& type,
                          std::vector<ResultItem>& items) {
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const Field& field = type.children[i];
    const sql::NodePtr member = sql::member_at(value, type, {&i, 1});
    field.type.id == TypeId::Struct && !variant::is_variant(field)
        ? add_innermost_fields(member, field.type, items)
        : items.push_back({member, field.name});
  }
}

}  // namespace

std::vector<ResultItem> expand_star(const sql::Star& star, const sql::Scope& scope,
                                    std::size_t column_count) {
  std::vector<ResultItem> items = star.parent ? fields_of_struct(star.parent, scope)
                                              : leading_columns(scope.schema(), column_count);
  if (star.is_plain()) return items;
  Schema names;
  for (const ResultItem& item : items) names.fields.push_back({item.value->name});
  const sql::Scope among(names);
  std::vector<bool> is_named(items.size());
  const auto item_named = [&](const sql::NodePtr& name) -> ResultItem& {
    const std::size_t position = sql::resolve_reference(among, Expr(name))[0];
    if (is_named[position]) sql::fail_at(name->location, "this column is named twice after the *");
    is_named[position] = true;
    return items[position];
  };
  for (const sql::NodePtr& name : star.excluded) item_named(name).value = nullptr;
  for (const auto& [name, value] : star.replaced) item_named(name) = {value, name->name};
  for (const auto& [name, new_name] : star.renamed) item_named(name).alias = new_name;
  std::erase_if(items, [](const ResultItem& item) { return !item.value; });
  return items;
}

std::optional<std::vector<ResultItem>> expand_struct(const sql::ExprNode& value,
                                                     const sql::Scope& scope) {
  if (value.kind != sql::ExprNode::Kind::Unnest || sql::find_aggregate(value) != nullptr) {
    return std::nullopt;
  }
  sql::NodePtr structs = value.operands[0];
  const expr::BoundPtr operand = expr::bind_value(*structs, scope);
  const Type* type = &operand->type();
  if (is_recursive(value) && is_plain_list(*type)) {
    structs = sql::make_node({.kind = value.kind, .location = value.location, .name = value.name},
                             {structs});
    type = &type->children[0].type;
  }
  if (type->id != TypeId::Struct) return std::nullopt;
  if (!is_recursive(value)) return fields_of_struct(structs, scope);
  std::vector<ResultItem> items;
  add_innermost_fields(structs, *type, items);
  return items;
}

void AddedColumns::add_calls_of(const sql::NodePtr& node) {
  sql::for_each_node(*node, kind_,
                     [&](const sql::ExprNode& call) { calls_.add(call.shared_from_this()); });
}

void AddedColumns::apply(LogicalQuery& query) {
  const std::vector<sql::NodePtr>& calls = calls_.members();
  if (calls.empty()) return;
  if (kind_ == sql::ExprNode::Kind::Unnest) {
    query.unnest(calls);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const Type& element = query.schema()->fields[rows_->fields.size() + i].type;
      if (is_recursive(*calls[i]) && (is_plain_list(element) || element.id == TypeId::Struct)) {
        sql::fail_at<Unsupported>(calls[i]->location,
                                  "a recursive unnest() is not supported here; unnest each level "
                                  "in a subquery of its own");
      }
    }
  } else if (calls.size() == 1) {
    query.rank(calls[0]);
  } else {
    sql::refuse_window(calls[1]->location, "a second window in one SELECT");
  }
  result_ = query.schema();
}

sql::NodePtr AddedColumns::lift(const sql::NodePtr& node) const {
  if (is_empty()) return node;
  return sql::rewrite(node, [&](const sql::ExprNode& part) -> sql::NodePtr {
    const std::optional<std::size_t> call = part.kind == kind_ ? calls_.find(part) : std::nullopt;
    return call ? sql::reference_to(*result_, {rows_->fields.size() + *call}, part.location)
                : nullptr;
  });
}

ResultItem AddedColumns::lift(const ResultItem& item) const {
  const sql::NodePtr value = lift(item.value);
  if (value == item.value) return item;
  return {value, item.alias ? *item.alias : sql::result_name(*item.value)};
}

}  // namespace lamella::internal::query
