#include "query/operators/key_filter.h"

#include <memory>
#include <utility>
#include <vector>

#include "expr/bound/conditions.h"
#include "filter/value_at.h"

namespace lamella::internal::query {

expr::BoundPtr is_key_of(std::span<const Batch> groups, std::size_t column,
                         const expr::BoundPtr& key) {
  auto test = std::make_shared<expr::ConstantTest>();
  std::vector<Value> values;
  bool has_null = false;
  for (const Batch& batch : groups) {
    const Array& keys = batch.columns()[column];
    has_null = has_null || keys.null_count() != 0;
    for (std::size_t row = 0; row < keys.size(); ++row) {
      if (keys.is_null(row)) continue;
      values.push_back(filter::value_at(keys, row));
      test->parts.push_back({sql::Comparison::Equal, values.back()});
    }
  }
  const sql::NodePtr null_syntax = sql::make_node(sql::ExprNode::Kind::IsNull, {key->source});
  if (values.empty()) return expr::is_null(*null_syntax, key);
  const sql::NodePtr list_syntax =
      sql::make_node(sql::ExprNode::Kind::In, {key->source, sql::make_literal(std::move(values))});
  // The values come from the column itself, so no rule of comparison applies to them.
  expr::BoundPtr is_listed = expr::make_bound({.kind = expr::BoundExpr::Kind::Test,
                                               .source = list_syntax,
                                               .field = expr::boolean_field(),
                                               .operands = {key},
                                               .test = std::move(test)});
  if (!has_null) return is_listed;
  return expr::any_of(*sql::make_node(sql::ExprNode::Kind::Or, {list_syntax, null_syntax}),
                      {is_listed, expr::is_null(*null_syntax, key)});
}

}  // namespace lamella::internal::query
