#include "query/grouping.h"

#include "expr/analysis.h"
#include "expr/sql_text.h"

namespace lamella {

std::optional<std::size_t> Grouping::find(const ExprNode& node) const {
  const bool is_call = node.kind == ExprNode::Kind::Aggregate;
  const std::vector<NodePtr>& known = is_call ? calls_ : keys_;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (same_expression(node, *known[i], *rows_)) return is_call ? keys_.size() + i : i;
  }
  return std::nullopt;
}

bool Grouping::is_key(const ExprNode& node) const {
  return node.kind != ExprNode::Kind::Aggregate && find(node).has_value();
}

void Grouping::add_key(const Formula& key) {
  NodePtr node = node_of(key, *rows_);
  if (const ExprNode* call = find_aggregate(*node)) {
    fail_at(call->location, "cannot group by an aggregate");
  }
  if (!is_key(*node)) keys_.push_back(std::move(node));
}

void Grouping::add_calls_of(const NodePtr& node) {
  if (!node) return;
  rewrite(node, [&](const ExprNode& part) -> NodePtr {
    if (part.kind != ExprNode::Kind::Aggregate) return nullptr;
    if (!find(part)) calls_.push_back(part.shared_from_this());
    return part.shared_from_this();
  });
}

void Grouping::apply(LogicalQuery& query) {
  std::vector<Formula> keys;
  keys.reserve(keys_.size());
  for (const NodePtr& key : keys_) keys.push_back(formula_of(key, *rows_));
  query.group(keys, calls_);
  groups_ = query.schema();
}

NodePtr Grouping::lift(const NodePtr& node) const {
  return rewrite(node, [&](const ExprNode& part) -> NodePtr {
    if (const std::optional<std::size_t> position = find(part)) {
      return node_of({.path = {*position}, .location = part.location}, *groups_);
    }
    if (!is_reference(part)) return nullptr;
    resolve_reference(*rows_, Expr(part.shared_from_this()));
    fail_at(part.location, "{} must be grouped by, or be within an aggregate", sql_text(part));
  });
}

ResultItem Grouping::lift(const ResultItem& item) const {
  return {formula_of(lift(node_of(item.value, *rows_)), *groups_),
          item.alias ? *item.alias : name_of(item.value, *rows_)};
}

}  // namespace lamella
