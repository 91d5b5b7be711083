#include "sql/analysis.h"

#include <algorithm>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "sql/sql_text.h"
#include "variant/type.h"

namespace lamella::internal::sql {
namespace {

using Kind = ExprNode::Kind;

/// A chain that && has built is as deep as it is long, so no recursion may follow its links.
std::vector<const ExprNode*> operands_of(const ExprNode& node) {
  if (node.kind == Kind::And || node.kind == Kind::Or) return chained_operands(node);
  std::vector<const ExprNode*> operands;
  operands.reserve(node.operands.size());
  for (const NodePtr& operand : node.operands) operands.push_back(operand.get());
  return operands;
}

bool same_reference(const ExprNode& a, const ExprNode& b, const Scope& scope) {
  const std::optional<FieldPath> left = find_reference(scope, a);
  const std::optional<FieldPath> right = find_reference(scope, b);
  return left || right ? left == right : equal_without_case(sql_text(a), sql_text(b));
}

bool same_literal(const Value& a, const Value& b) {
  const auto* left = std::get_if<Decimal>(&a.variant());
  const auto* right = std::get_if<Decimal>(&b.variant());
  // Trailing zeros are part of a decimal's type.
  if (left != nullptr && right != nullptr) return left->digits == right->digits;
  return a.variant().index() == b.variant().index() && sql_text(a) == sql_text(b);
}

bool same_label(const NodeLabel& a, const NodeLabel& b) {
  return a.kind == b.kind && a.comparison == b.comparison && a.name == b.name &&
         a.interval == b.interval && a.is_distinct == b.is_distinct &&
         a.has_filter == b.has_filter && a.directions == b.directions && a.callback == b.callback &&
         a.subquery == b.subquery && a.position == b.position &&
         (a.type && b.type ? *a.type == *b.type : a.type == b.type) &&
         same_literal(a.value, b.value);
}

/// Tells whether a name after a dot may be a key: that of a map, a Variant or JSON text.
bool has_keys(const Field& field) {
  return field.type.id == TypeId::Map || is_text(value_type(field.type).id) ||
         variant::is_variant(field);
}

}  // namespace

bool same_expression(const ExprNode& a, const ExprNode& b, const Scope& scope) {
  if (is_reference(a) && is_reference(b)) return same_reference(a, b, scope);
  return same_label(a, b) && std::ranges::equal(operands_of(a), operands_of(b),
                                                [&](const ExprNode* left, const ExprNode* right) {
                                                  return same_expression(*left, *right, scope);
                                                });
}

NodePtr rewrite(const NodePtr& root, const std::function<NodePtr(const ExprNode&)>& replace) {
  if (NodePtr replacement = replace(*root)) return replacement;
  std::vector<NodePtr> operands;
  bool changed = false;
  for (const ExprNode* operand : operands_of(*root)) {
    operands.push_back(rewrite(operand->shared_from_this(), replace));
    changed = changed || operands.back().get() != operand;
  }
  if (!changed) return root;
  if (root->kind == Kind::Field) return make_reference(operands[0], root->name, root->location);
  return make_node(static_cast<const NodeLabel&>(*root), std::move(operands));
}

const ExprNode* find_node(const ExprNode& root,
                          const std::function<bool(const ExprNode&)>& is_wanted) {
  if (is_wanted(root)) return &root;
  for (const ExprNode* operand : operands_of(root)) {
    if (const ExprNode* found = find_node(*operand, is_wanted)) return found;
  }
  return nullptr;
}

const ExprNode* find_aggregate(const ExprNode& root) {
  return find_node(root, [](const ExprNode& node) { return node.kind == Kind::Aggregate; });
}

void for_each_node(const ExprNode& root, Kind kind,
                   const std::function<void(const ExprNode&)>& visit) {
  if (root.kind == kind) return visit(root);
  for (const ExprNode* operand : operands_of(root)) for_each_node(*operand, kind, visit);
}

bool is_constant(const ExprNode& root) {
  return find_node(root, [](const ExprNode& node) {
           return is_reference(node) || node.kind == Kind::Callback ||
                  node.kind == Kind::Aggregate || node.kind == Kind::Unnest ||
                  node.kind == Kind::RowNumber;
         }) == nullptr;
}

NodePtr clarified(const NodePtr& root, const Scope& scope) {
  return rewrite(root, [&](const ExprNode& node) -> NodePtr {
    const bool is_clock = std::holds_alternative<Timestamp>(node.value.variant());
    if (node.kind != Kind::Field && (node.kind != Kind::Column || !is_clock)) return nullptr;
    if (find_reference(scope, node)) return node.shared_from_this();
    NodeLabel label = node;
    if (node.kind == Kind::Column) {
      label.kind = Kind::Call;
      label.name = to_lower(label.name);
    } else if (const std::optional<FieldPath> parent = find_reference(scope, node.operand());
               parent && has_keys(field_at(scope.schema(), *parent))) {
      label.kind = Kind::Member;
    } else {
      return nullptr;
    }
    return make_node(std::move(label), node.operands);
  });
}

NodePtr member_at(NodePtr value, const Type& type, std::span<const std::size_t> path) {
  const Location location = value->location;
  const Type* parent = &type;
  bool is_entry = false;
  for (const std::size_t position : path) {
    const Field& child = parent->children[position];
    if (is_entry) {
      value = make_call(position == 0 ? "map_keys" : "map_values", {value}, location);
    } else if (parent->id == TypeId::Struct) {
      value = make_node(
          {.kind = Kind::Member, .location = location, .name = child.name, .position = position},
          {value});
    }
    is_entry = parent->id == TypeId::Map;
    parent = &child.type;
  }
  return value;
}

}  // namespace lamella::internal::sql
