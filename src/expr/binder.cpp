#include "expr/binder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "arrow/type_traits.h"
#include "base/secrets.h"
#include "expr/bound/cast.h"
#include "expr/bound/conditions.h"
#include "expr/bound/constant.h"
#include "expr/functions/functions.h"
#include "expr/functions/variant.h"
#include "format/carried_annotation.h"
#include "sql/analysis.h"
#include "sql/literal.h"
#include "sql/sql_text.h"

namespace lamella::internal::expr {
namespace {

using Syntax = sql::ExprNode::Kind;

bool has_months(const sql::ExprNode& node) {
  return node.kind == Syntax::Interval && node.interval.months != 0;
}

/// INT96 holds instants though its type has no zone. A timestamp that is computed from it is stored
/// as INT96 too, lest Spark take it for a local time.
BoundPtr keeping_int96(std::span<const BoundPtr> operands, BoundPtr result) {
  if (result->id() != TypeId::Timestamp || result->constant ||
      find_value(result->field.metadata, format::kAnnotationKey)) {
    return result;
  }
  for (const BoundPtr& operand : operands) {
    if (!operand) continue;
    const auto carried = format::carried_annotation(operand->field.metadata);
    if (!carried || !carried->int96_hint || !result->type().timezone.empty()) continue;
    Field field = result->field;
    field.metadata.emplace_back(format::kAnnotationKey,
                                format::int96_annotation(*carried->int96_hint));
    return relabeled(*result->source, result, std::move(field));
  }
  return result;
}

BoundPtr bind_months(const sql::ExprNode& node, const BoundPtr& instant,
                     const sql::ExprNode& interval) {
  return keeping_int96({&instant, 1}, bind_shift(node, instant, interval));
}

void require_list(const BoundExpr& value, std::string_view function) {
  if (is_list_like(value.id())) return;
  if (is_variant(value)) {
    sql::fail_at<Unsupported>(value.source->location,
                              "{}() cannot take a Variant, whose elements only a position can name",
                              function);
  }
  const Field field = result_field(value);
  sql::fail_at(value.source->location, "{}() needs a list, but \"{}\" is {}", function, field.name,
               to_string(field.type));
}

/// A subquery runs when its statement does, which is then bound again with the answer. Until then
/// it has a type but no value.
BoundPtr bind_subquery(const sql::ExprNode& node) {
  if (!node.type) sql::fail_at(node.location, "a subquery is not allowed here");
  const Field field{.type = computing_type(node.type->type), .metadata = node.type->metadata};
  if (!node.subquery) return make_constant(node, node.value, field);
  return make_bound({.source = node.shared_from_this(),
                     .field = field,
                     .body = [](const BoundExpr& self, const Frame& /*frame*/) -> Vector {
                       sql::fail_at(self.source->location,
                                    "this must be a constant, not a subquery");
                     }});
}

/// A subquery's answer is a constant, which takes its meaning from what it meets. Yet it came from
/// a column, whose type decides: FLOAT rounds an exact `value`, and a zone places a local time.
BoundPtr beside_answer(const sql::ExprNode& source, const BoundPtr& value,
                       const sql::ExprNode& other) {
  if (!sql::is_subquery(other) || !other.type) return value;
  const Type type = computing_type(other.type->type);
  return type.id == TypeId::Float32 && is_exact_number(value->id())
             ? as_monotonic(cast(source, value, type))
             : zoned_beside(source, value, type);
}

Site with_variant_as_text(Site site) {
  if (!is_variant(*site[0])) return site;
  site.arguments[0] = cast_from_variant(*site[0]->source, site[0], {.type = {.id = TypeId::String}},
                                        Failure::Throws);
  return site;
}

/// Returns one side of a comparison. A Variant can only equal a constant, or differ from one.
BoundPtr comparable(const sql::ExprNode& node, const BoundPtr& side, const BoundExpr& other) {
  if (!is_variant(*side)) return side;
  const bool is_equality =
      node.kind != Syntax::Between && node.comparison <= sql::Comparison::NotEqual;
  if (!is_equality || !other.constant) require_flat(*side);
  return variant_beside(node, side, std::array{&*other.constant});
}

class Binder {
 public:
  explicit Binder(const sql::Scope& scope) : scope_(scope) {}

  BoundPtr bind(const sql::ExprNode& node) const {
    switch (node.kind) {
      case Syntax::Literal: return bind_literal(node);
      case Syntax::Column:
      case Syntax::Field:
        return make_column(node, scope_.schema(),
                           sql::resolve_reference(scope_, Expr(node.shared_from_this())));
      case Syntax::Not: return negate(node, condition(node.operand()));
      case Syntax::And:
      case Syntax::Or: return bind_chain(node);
      case Syntax::Compare:
      case Syntax::IsDistinct:
      case Syntax::Between: return bind_comparison(node);
      case Syntax::IsNull: return bind_null_test(node);
      case Syntax::IsTrue:
      case Syntax::IsFalse:
        return is_exactly(node, condition(node.operand()), node.kind == Syntax::IsTrue);
      case Syntax::In: return bind_in(node);
      case Syntax::Like:
      case Syntax::ILike: return bind_like(with_variant_as_text(site_of_any(node)));
      case Syntax::Length: return bind_length(node);
      case Syntax::ListContains: return bind_list_contains(node);
      case Syntax::Interval: return bind_interval(node);
      case Syntax::Call: return bind_call(node);
      case Syntax::Case: return bind_case(node);
      case Syntax::Cast:
      case Syntax::TryCast: return bind_cast(node);
      case Syntax::Aggregate:
        sql::fail_at(node.location, "the aggregate {}() is not allowed here", node.name);
      case Syntax::Member: return bind_member(node, bind(node.operand()));
      case Syntax::Subscript: return bind_subscript(site_of_any(node));
      case Syntax::Unnest:
        sql::fail_at(node.location,
                     "unnest() is not allowed here; select it in a subquery, and use its name");
      case Syntax::RowNumber:
        sql::fail_at(node.location,
                     "row_number() is not allowed here; test it in the QUALIFY of a statement");
      case Syntax::ScalarSubquery:
      case Syntax::ListSubquery: return bind_subquery(node);
      case Syntax::Callback: break;
    }
    return bind_callback(node);
  }

  BoundPtr condition(const sql::ExprNode& node) const {
    const BoundPtr value = bind(node);
    return is_variant(*value) ? cast_from_variant(node, value, boolean_field(), Failure::Throws)
                              : as_condition(value);
  }

 private:
  BoundPtr comparand(const sql::ExprNode& node) const {
    // An answer that no lane holds is still compared exactly.
    if (node.kind == Syntax::ScalarSubquery && !node.subquery &&
        node.type->type.precision > kWideDigits) {
      return bind_comparand(*sql::make_literal(node.value, node.location));
    }
    return node.kind == Syntax::Literal ? bind_comparand(node) : bind(node);
  }

  BoundPtr argument(const sql::ExprNode& node) const {
    BoundPtr value = bind(node);
    require_flat(*value);
    return value;
  }

  std::vector<BoundPtr> arguments(const sql::ExprNode& node, bool takes_months = false) const {
    std::vector<BoundPtr> values;
    values.reserve(node.operands.size());
    for (const sql::NodePtr& operand : node.operands) {
      values.push_back(takes_months && has_months(*operand) ? nullptr : argument(*operand));
    }
    return values;
  }

  /// Returns a call whose arguments may be nested.
  Site site_of_any(const sql::ExprNode& node) const {
    Site site{node, {}};
    for (const sql::NodePtr& operand : node.operands) site.arguments.push_back(bind(*operand));
    return site;
  }

  BoundPtr bind_chain(const sql::ExprNode& node) const {
    std::vector<BoundPtr> links;
    for (const sql::ExprNode* link : sql::chained_operands(node)) links.push_back(condition(*link));
    return (node.kind == Syntax::And ? all_of : any_of)(node, std::move(links));
  }

  BoundPtr bind_comparison(const sql::ExprNode& node) const {
    BoundPtr left = comparand(node.operand(0));
    BoundPtr right = comparand(node.operand(1));
    left = comparable(node, left, *right);
    right = beside_answer(node, comparable(node, right, *left), node.operand(0));
    for (const sql::NodePtr& other : std::span(node.operands).subspan(1)) {
      left = beside_answer(node, left, *other);
    }
    if (node.kind == Syntax::Compare) return compare(node, left, node.comparison, right);
    if (node.kind == Syntax::IsDistinct) return is_distinct(node, left, right);
    return is_between(node, left, right, comparand(node.operand(2)));
  }

  /// A literal may be anything here, even a list, as in `? IS NULL OR x IN ?`.
  BoundPtr bind_null_test(const sql::ExprNode& node) const {
    if (node.operand().kind != Syntax::Literal) {
      const BoundPtr value = bind(node.operand());
      return is_null(node, is_variant(*value) ? variant_path(node.operand(), value) : value);
    }
    return make_constant(node, sql::family_of(node.operand().value) == sql::Family::Null,
                         boolean_field());
  }

  BoundPtr bind_in(const sql::ExprNode& node) const {
    BoundPtr value = comparand(node.operand());
    std::vector<BoundPtr> members;
    std::vector<Comparand> literals;
    for (const sql::NodePtr& member : std::span(node.operands).subspan(1)) {
      if (const auto* list = std::get_if<std::vector<Value>>(&member->value.variant())) {
        for (const Value& literal : *list) literals.push_back({member.get(), &literal});
      } else if (member->kind == Syntax::Literal && !member->type) {
        literals.push_back({member.get(), &member->value});
      } else {
        members.push_back(comparand(*member));
      }
    }
    if (is_variant(*value)) {
      std::vector<const Value*> constants(literals.size());
      std::ranges::transform(literals, constants.begin(), &Comparand::value);
      for (const BoundPtr& member : members) {
        if (!member->constant) require_flat(*value);
        constants.push_back(&*member->constant);
      }
      value = variant_beside(node, value, constants);
    }
    return is_among(node, beside_answer(node, value, *node.operands.back()), members,
                    std::move(literals));
  }

  BoundPtr bind_length(const sql::ExprNode& node) const {
    const BoundPtr value = bind(node.operand());
    if (!is_nested(value->id())) return find_function(node).bind({node, {value}});
    require_list(*value, node.name);
    return list_length(node, value);
  }

  BoundPtr bind_list_contains(const sql::ExprNode& node) const {
    const BoundPtr lists = bind(node.operand());
    require_list(*lists, node.name);
    BoundPtr wanted = comparand(node.operand(1));
    if (wanted->reads != BoundExpr::Reads::Nothing || node.operand(1).subquery) {
      return list_has(node, lists, wanted);
    }
    // One that failed to fold fails again here, and says why.
    if (!wanted->constant) wanted = fold(wanted);
    return has_element(node, lists, *wanted);
  }

  BoundPtr bind_callback(const sql::ExprNode& node) const {
    std::vector<BoundPtr> columns;
    for (const std::string& name : node.callback->columns) {
      columns.push_back(make_column(node, scope_.schema(), sql::resolve_name(scope_, name)));
    }
    return call_back(node, std::move(columns));
  }

  BoundPtr bind_cast(const sql::ExprNode& node) const {
    if (node.type->type.precision > kWideDigits) {
      sql::fail_at<Unsupported>(node.location, "a cast to over 38 digits is not supported");
    }
    BoundPtr value = bind(node.operand());
    Field target = *node.type;
    const Failure failure = node.kind == Syntax::TryCast ? Failure::GivesNull : Failure::Throws;
    if (is_nested(target.type.id)) return cast_to_variant(node, value, failure);
    if (format::is_json(target)) return cast_to_json(node, value, failure);
    if (is_variant(*value)) return cast_from_variant(node, value, target, failure);
    require_flat(*value);
    if (is_json(*value) && !is_string_like(target.type.id)) value = json_as_text(node, value);
    if (!target.type.timezone.empty()) {
      // Local times that were cast from a column go back to its zone.
      const sql::ExprNode* origin = &node.operand();
      while (origin->kind == Syntax::Cast ||
             (origin->kind == Syntax::Call && origin->name == "date_trunc")) {
        origin = origin->operands.back().get();
      }
      const bool looks_back = value->type().timezone.empty() && sql::is_reference(*origin);
      const std::string zone = (looks_back ? bind(*origin) : value)->type().timezone;
      if (!zone.empty()) target.type.timezone = zone;
    }
    if (node.kind == Syntax::TryCast) return cast(node, value, target, failure);

    const BoundPtr result = cast(node, value, target);
    if (node.operand().kind == Syntax::Literal && !result->constant) {
      sql::fail_at(node.location, "{} is out of range for {}",
                   clipped(sql::sql_text(node.operand().value)), to_string(target.type));
    }
    const bool holds_all_years =
        target.type.id == TypeId::Date32 ||
        (target.type.id == TypeId::Timestamp && target.type.unit == TimeUnit::Micro);
    return holds_all_years && value->lane() == Lane::Narrow ? as_monotonic(result) : result;
  }

  BoundPtr bind_case(const sql::ExprNode& node) const {
    const Site site{node, arguments(node)};
    return keeping_int96(site.arguments, bind_keeping_days(site, bind_choice));
  }

  BoundPtr bind_call(const sql::ExprNode& node) const {
    // Months have no length, and so no value: they exist only in what they are added to.
    if ((node.name == "+" || node.name == "-") && node.operands.size() == 2) {
      if (has_months(node.operand(1))) {
        return bind_months(node, argument(node.operand(0)), node.operand(1));
      }
      if (has_months(node.operand(0)) && node.name == "+") {
        return bind_months(node, argument(node.operand(1)), node.operand(0));
      }
    }
    const Function& function = find_function(node);
    if (function.takes_nested) return function.bind(site_of_any(node));
    const Site site{node, arguments(node, function.takes_months)};
    const BoundPtr result = bind_keeping_days(site, function.bind);
    return node.name == "timezone" ? result : keeping_int96(site.arguments, result);
  }

  const sql::Scope& scope_;
};

/// A function may return its argument as it is, and the argument has syntax of its own.
BoundPtr as_root(const sql::ExprNode& node, const BoundPtr& value) {
  return value->source.get() == &node ? value : relabeled(node, value, value->field);
}

}  // namespace

BoundPtr bind_value(const sql::ExprNode& node, const sql::Scope& scope) {
  BoundPtr value = Binder(scope).bind(node);
  if (!value->is_column() && value->id() == TypeId::Null) {
    value = cast(node, value, Type{.id = TypeId::Int32});
  }
  return as_root(node, value);
}

BoundPtr bind_condition(const sql::ExprNode& node, const sql::Scope& scope) {
  return as_root(node, Binder(scope).condition(node));
}

void check_function(const sql::ExprNode& call) { find_function(call); }

Field result_field(const BoundExpr& value) {
  const Field& field = value.field;
  if (value.is_column()) {
    return {sql::is_reference(*value.source) ? field.name : sql::result_name(*value.source),
            *value.stored, field.nullable, field.metadata};
  }
  return {.name = sql::result_name(*value.source),
          .type = field.type,
          .metadata = format::metadata_of_result(field)};
}

}  // namespace lamella::internal::expr
