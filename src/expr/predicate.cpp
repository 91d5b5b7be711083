// Matches a bound condition against the forms that a scan can prune by or test quickly. What fits
// none of them is computed.
#include "expr/predicate.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "expr/binder.h"
#include "expr/bound/conditions.h"
#include "expr/bound/constant.h"
#include "expr/computed_test.h"
#include "expr/monotonic.h"
#include "expr/predicate_builder.h"
#include "expr/variant_uses.h"
#include "expr/vector/arrays.h"
#include "filter/compare_arrays.h"
#include "filter/key_domain.h"
#include "filter/like.h"
#include "filter/membership.h"
#include "sql/sql_text.h"

namespace lamella::internal::expr {
namespace {

using Kind = BoundExpr::Kind;
using Syntax = sql::ExprNode::Kind;
using Match = std::optional<PredicateBuilder>;

/// Passes the rows where `column IN keys` has the required outcome.
PredicateBuilder among_keys(const BoundExpr& column, filter::KeySet keys,
                            RequiredOutcome required) {
  return PredicateBuilder::membership(column, required.truth ? std::move(keys) : ~keys,
                                      required.or_null);
}

Match match_test(const BoundExpr& test, RequiredOutcome required) {
  const BoundExpr& value = test.operand();
  if (value.is_column()) return among_keys(value, test.test->keys(*value.stored), required);
  const BoundExpr* column = monotonic_column(test);
  if (column == nullptr) return std::nullopt;
  return among_keys(*column, monotonic_keys(test, *column), required);
}

Match match_null_test(const BoundExpr& value, RequiredOutcome required) {
  if (!value.is_column() || is_nested(value.id())) return std::nullopt;
  return among_keys(value, filter::KeySet(), {.truth = required.truth, .or_null = required.truth});
}

Match match_like(const BoundExpr& text, const filter::LikePattern& pattern,
                 RequiredOutcome required) {
  if (!text.is_column() || !is_string_like(text.id())) return std::nullopt;
  if (pattern.is_exact()) {
    return among_keys(text,
                      filter::keys_comparing(text.type(), sql::Comparison::Equal, pattern.prefix()),
                      required);
  }
  if (pattern.is_prefix())
    return among_keys(text, filter::keys_with_prefix(pattern.prefix()), required);
  return PredicateBuilder({.kind = Predicate::Kind::Column,
                           .fields = {text.path},
                           .test = filter::make_like_test(pattern, !required.truth),
                           .passes_null = required.or_null});
}

/// Two bare columns are compared as they are stored, which spares widening them to a lane.
Match match_columns(const BoundExpr& compare, RequiredOutcome required) {
  if (!std::ranges::all_of(compare.operands, &BoundExpr::is_column)) return std::nullopt;
  const auto evaluate = [comparison = compare.comparison, required](std::span<const Array> fields,
                                                                    std::uint64_t* passed) {
    Mask truth(fields[0].size(), false);
    filter::compare_arrays(fields.front(), comparison, fields.back(), truth.words());
    const Mask rows = required.rows(validity(fields.front()) & validity(fields.back()), truth);
    std::copy_n(rows.words(), kernels::words_for(rows.size()), passed);
  };
  return PredicateBuilder(
      {.kind = Predicate::Kind::General, .fields = fields_of(compare), .evaluate = evaluate});
}

Match match_list_contains(const BoundPtr& search, RequiredOutcome required) {
  const Type& element = search->operand().type().children[0].type;
  filter::KeySet keys = search->test->keys(element);
  if (keys.is_empty() && required.truth != required.or_null)
    return PredicateBuilder::constant(required.or_null);
  Predicate predicate = computed_predicate(search, required);
  if (required.truth && !required.or_null && search->operand().is_column())
    predicate.test = filter::make_membership_test(element, std::move(keys));
  return PredicateBuilder(std::move(predicate));
}

Match match_box(const BoundPtr& call, RequiredOutcome required) {
  if (!call->box || !call->operand().is_column()) return std::nullopt;
  Predicate predicate = computed_predicate(call, required);
  predicate.passes_null = required.or_null;
  predicate.box = call->box;
  predicate.passes_outside = !required.truth;
  return PredicateBuilder(std::move(predicate));
}

Match match_form(const BoundPtr& condition, RequiredOutcome required) {
  switch (condition->kind) {
    case Kind::Column: return among_keys(*condition, filter::KeySet::from(Int256(1)), required);
    case Kind::Test: return match_test(*condition, required);
    case Kind::IsNull: return match_null_test(condition->operand(), required);
    case Kind::Like: return match_like(condition->operand(), *condition->pattern, required);
    case Kind::Compare: return match_columns(*condition, required);
    case Kind::ListContains: return match_list_contains(condition, required);
    case Kind::Call: return match_box(condition, required);
    default: return std::nullopt;
  }
}

/// A constant that failed to fold is an error before any row is read, unless a function or a CASE
/// may keep every row from it. Folding it again throws.
void check_constants(const BoundPtr& condition) {
  const auto check = [](const BoundPtr& value) {
    if (value->reads == BoundExpr::Reads::Nothing && !value->constant) fold(value);
  };
  check(condition);
  if (condition->source->kind == Syntax::Call || condition->source->kind == Syntax::Case) return;
  std::ranges::for_each(condition->operands, check);
}

PredicateBuilder match_leaf(const BoundPtr& condition, RequiredOutcome required) {
  if (condition->constant) {
    const bool* truth = std::get_if<bool>(&condition->constant->variant());
    return PredicateBuilder::constant(truth != nullptr ? *truth == required.truth
                                                       : required.or_null);
  }
  check_constants(condition);
  Match match = match_form(condition, required);
  return match ? std::move(*match) : PredicateBuilder(computed_predicate(condition, required));
}

/// Returns the condition that is true for the rows where `condition` has the required outcome.
BoundPtr with_outcome(const BoundPtr& condition, RequiredOutcome required) {
  const sql::ExprNode& source = *condition->source;
  if (required.or_null) return negate(source, is_exactly(source, condition, !required.truth));
  return required.truth ? condition : negate(source, condition);
}

std::string outcome_text(const sql::ExprNode& node, RequiredOutcome required) {
  if (required.or_null && node.kind != Syntax::IsNull) {
    return "(" + sql::sql_text(node) + (required.truth ? ") IS NOT FALSE" : ") IS NOT TRUE");
  }
  return required.truth ? sql::sql_text(node) : sql::negated_sql_text(node);
}

PredicateBuilder match(const BoundPtr& condition, RequiredOutcome required,
                       const sql::ExprNode* outer);

/// Matches AND, OR, NOT and their like by matching the operands. Other kinds give no result.
Match match_logic(const BoundExpr& condition, RequiredOutcome required) {
  const sql::ExprNode* source = condition.source.get();
  const Kind kind = condition.kind;
  if (kind == Kind::Not) return match(condition.operands[0], required.negated(), source);
  if (kind == Kind::IsTrue || kind == Kind::IsFalse) {
    const RequiredOutcome inner{.truth = required.truth == (kind == Kind::IsTrue),
                                .or_null = !required.truth};
    return match(condition.operands[0], inner, source);
  }
  if (kind != Kind::And && kind != Kind::Or) return std::nullopt;
  std::vector<PredicateBuilder> parts;
  parts.reserve(condition.operands.size());
  for (const BoundPtr& operand : condition.operands)
    parts.push_back(match(operand, required, source));
  const bool needs_all = (kind == Kind::And) == required.truth;
  return PredicateBuilder::combine(needs_all ? Predicate::Kind::And : Predicate::Kind::Or,
                                   std::move(parts));
}

/// Matches the form `list_contains(tags, 'a') = FALSE` by matching the inner condition.
Match match_compared_condition(const BoundExpr& test, RequiredOutcome required) {
  if (test.kind != Kind::Test || test.operand().id() != TypeId::Boolean ||
      test.operand().is_column()) {
    return std::nullopt;
  }
  const filter::KeySet keys = test.test->keys(test.operand().type());
  if (passes_boolean(keys, true) == passes_boolean(keys, false)) return std::nullopt;
  return match(test.operands[0], passes_boolean(keys, true) ? required : required.negated(),
               nullptr);
}

/// Whether this is an IS DISTINCT FROM between two values that are computed from one field. Only as
/// a whole can it rule out a dictionary, since one of its parts passes nulls.
bool is_distinction_within_field(const BoundExpr& condition) {
  if (condition.source->kind != Syntax::IsDistinct) return false;
  const BoundExpr* first = &condition;
  while (first->source == condition.source && !first->operands.empty()) first = &first->operand();
  return first->kind == Kind::Compare && condition.reads == BoundExpr::Reads::OneField;
}

/// Matches a condition on one typed path of a Variant, if on a plain column it would be a Column.
Match match_typed_path(const BoundPtr& condition, RequiredOutcome required) {
  auto found = as_test_of_leaf(condition);
  if (!found) return std::nullopt;
  Predicate on_leaf = match(found->second, required, nullptr).finish();
  if (on_leaf.kind != Predicate::Kind::Column) return std::nullopt;
  Predicate general = computed_predicate(condition, required);
  general.shredded = std::make_shared<const ShreddedTest>(
      ShreddedTest{std::move(found->first), std::move(on_leaf)});
  PredicateBuilder leaf(std::move(general));
  leaf.describe(with_outcome(condition, required), outcome_text(*condition->source, required));
  return leaf;
}

/// `outer` is the syntax of the condition around this one, or null.
PredicateBuilder match(const BoundPtr& condition, RequiredOutcome required,
                       const sql::ExprNode* outer) {
  if (Match path = match_typed_path(condition, required)) return std::move(*path);
  if (Match inner = match_compared_condition(*condition, required)) return std::move(*inner);
  const sql::ExprNode& source = *condition->source;
  Match result =
      is_distinction_within_field(*condition) ? Match() : match_logic(*condition, required);
  // Logic is described by its operands, unless it spells out an IN, a BETWEEN or an IS DISTINCT.
  const bool is_spelled_out =
      &source != outer && (source.kind == Syntax::In || source.kind == Syntax::Between ||
                           source.kind == Syntax::IsDistinct);
  if (result && !is_spelled_out) return std::move(*result);
  if (!result) result = match_leaf(condition, required);
  if (result->is_leaf())
    result->describe(with_outcome(condition, required), outcome_text(source, required));
  return std::move(*result);
}

}  // namespace

Predicate make_predicate(const BoundPtr& condition) {
  return match(condition, {}, nullptr).finish();
}

Predicate bind_filter(const Expr& filter, const Schema& schema) {
  return make_predicate(bind_condition(filter.node(), schema));
}

}  // namespace lamella::internal::expr
