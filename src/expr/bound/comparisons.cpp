// SQL's rules of comparison: what a constant means beside a value, and in which type two values
// meet.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/secrets.h"
#include "expr/bound/cast.h"
#include "expr/bound/compare_bodies.h"
#include "expr/bound/conditions.h"
#include "expr/bound/constant.h"
#include "filter/key_domain.h"
#include "format/carried_annotation.h"
#include "sql/literal.h"
#include "sql/sql_text.h"

namespace lamella::internal::expr {
namespace {

using Kind = BoundExpr::Kind;

BoundPtr unknown(const sql::ExprNode& source) {
  return make_constant(source, Value(), boolean_field());
}

Comparand comparand_of(const BoundExpr& constant) {
  return {constant.source.get(), &*constant.constant};
}

/// Returns the field that constants are adapted to, under the name that errors give it.
Field field_compared(const BoundExpr& subject, std::span<const Comparand> constants) {
  if (is_nested(subject.id())) {
    sql::fail_at<Unsupported>(subject.source->location, "comparing a whole {} is not supported",
                              to_string(subject.type()));
  }
  Field field = subject.field;
  const auto is_alien = [&](const Comparand& each) {
    return !sql::are_comparable(sql::family_of(*each.value), sql::family_of(field.type));
  };
  if (subject.is_column()) {
    field.type = *subject.stored;
  } else if (std::ranges::any_of(constants, is_alien)) {
    field.name = clipped(sql::sql_text(*subject.source));
  }
  if (subject.has_mixed_zones) field.metadata.emplace_back(format::kMixedZonesKey, "");
  return field;
}

/// An exact number is rounded to the float that it meets. With `widens`, it becomes a double.
Value adapted(const Comparand& constant, const Field& field, bool widens) {
  return sql::blaming(constant.source->location, [&]() -> Value {
    Value value = sql::adapt_literal(*constant.value, field);
    if (sql::family_of(field.type) != sql::Family::Float ||
        sql::family_of(value) != sql::Family::Exact)
      return value;
    if (!widens && value_type(field.type).id != TypeId::Float64) {
      if (const float single = sql::exact_value(value).to_float(); std::isfinite(single)) {
        return double{single};
      }
    }
    return sql::double_value(value);
  });
}

/// Returns an equality with each constant, none of which is null. One double among the constants
/// of an IN or a BETWEEN makes doubles of the others.
ConstantTest equalities(const BoundExpr& subject, std::span<const Comparand> constants) {
  const Field field = field_compared(subject, constants);
  const bool widens = std::ranges::any_of(constants, [](const Comparand& each) {
    return sql::family_of(*each.value) == sql::Family::Float;
  });
  ConstantTest test;
  test.parts.reserve(constants.size());
  for (const Comparand& constant : constants) {
    test.parts.push_back({sql::Comparison::Equal, adapted(constant, field, widens)});
  }
  return test;
}

BoundPtr test_node(const sql::ExprNode& source, const BoundPtr& value, ConstantTest test) {
  return make_bound({.kind = Kind::Test,
                     .source = source.shared_from_this(),
                     .field = boolean_field(),
                     .operands = {value},
                     .test = std::make_shared<const ConstantTest>(std::move(test))});
}

void check_columns_comparable(const BoundExpr& left, const BoundExpr& right) {
  const sql::Family a = sql::family_of(*left.stored);
  const sql::Family b = sql::family_of(*right.stored);
  if (a == sql::Family::Nested && b == sql::Family::Nested) {
    sql::fail_at<Unsupported>(left.source->location,
                              "comparing whole lists or structs is not supported");
  }
  if (!sql::are_comparable(a, b) && !(sql::is_bytes(a) && sql::is_bytes(b))) {
    sql::fail_at(right.source->location,
                 R"(cannot compare "{}", which is {}, with "{}", which is {})", left.field.name,
                 to_string(*left.stored), right.field.name, to_string(*right.stored));
  }
}

/// Casts both sides to their common type. Returns false, and casts neither, if that type does not
/// hold all of their values exactly.
bool cast_to_common(const sql::ExprNode& source, BoundPtr& left, BoundPtr& right) {
  const std::optional<Type> common = common_type(left->type(), right->type());
  if (!common) {
    sql::fail_at(source.location, "cannot compare {} with {}", to_string(left->type()),
                 to_string(right->type()));
  }
  const bool rounds =
      is_long_decimal(*left) || is_long_decimal(*right) ||
      (is_decimal(common->id) && common->scale < std::max(left->type().scale, right->type().scale));
  BoundPtr a = cast(source, left, *common);
  BoundPtr b = cast(source, right, *common);
  // An operand that may fail itself hides whether its cast does.
  const bool may_overflow = sql::is_temporal(sql::family_of(*common)) ||
                            common->precision == kWideDigits || left->id() == TypeId::Boolean ||
                            right->id() == TypeId::Boolean;
  if (rounds || (may_overflow && left->type() != right->type() && (a->may_fail || b->may_fail))) {
    return false;
  }
  left = std::move(a);
  right = std::move(b);
  return true;
}

BoundPtr compare_rows(const sql::ExprNode& source, BoundPtr left, sql::Comparison comparison,
                      BoundPtr right) {
  if (left->is_column() && right->is_column()) check_columns_comparable(*left, *right);
  require_flat(*left);
  require_flat(*right);
  bool shares_lane = left->lane() == Lane::Bytes && right->lane() == Lane::Bytes;
  if (!shares_lane) {
    if (right->type().timezone.empty()) require_one_zone(source, *left);
    if (left->type().timezone.empty()) require_one_zone(source, *right);
    left = zoned_beside(source, left, right->type());
    right = zoned_beside(source, right, left->type());
    shares_lane = cast_to_common(source, left, right);
  }
  Body body = shares_lane ? lane_comparison_body(left->lane()) : exact_comparison_body();
  return make_bound({.kind = Kind::Compare,
                     .source = source.shared_from_this(),
                     .field = boolean_field(),
                     .operands = {std::move(left), std::move(right)},
                     .body = std::move(body),
                     .comparison = comparison});
}

/// Returns one comparison of an IN, a BETWEEN or an IS DISTINCT FROM. It gets syntax of its own,
/// since a report may show it apart from the rest.
BoundPtr compare_as_part(const sql::ExprNode& whole, const BoundPtr& left,
                         sql::Comparison comparison, const BoundPtr& right) {
  return compare(*sql::make_comparison(comparison, left->source, right->source, whole.location),
                 left, comparison, right);
}

/// Returns the syntax of the part of an IN that lists constants.
sql::NodePtr list_syntax(const BoundExpr& value, std::span<const Comparand> constants) {
  std::vector<Value> list;
  for (const Comparand& constant : constants) list.push_back(*constant.value);
  return sql::make_node(sql::ExprNode::Kind::In,
                        {value.source, sql::make_literal(std::move(list))});
}

}  // namespace

filter::KeySet ConstantTest::keys(const Type& type) const {
  if (list_keys) {
    return list_keys->with_lock([&](auto& known) {
      for (const auto& [known_type, keys] : known) {
        if (known_type == type) return keys;
      }
      const auto constant = [&](std::size_t i) -> const Value& { return parts[i].constant; };
      return known.emplace_back(type, filter::keys_among(type, parts.size(), constant)).second;
    });
  }
  return keys_by([&](const Part& part) {
    return filter::keys_comparing(type, part.comparison, part.constant);
  });
}

filter::KeySet ConstantTest::keys_by(
    const std::function<filter::KeySet(const Part&)>& keys_of) const {
  std::vector<filter::KeySet> sets;
  sets.reserve(parts.size());
  for (const Part& part : parts) sets.push_back(keys_of(part));
  if (sets.size() == 1) return std::move(sets[0]);
  return needs_all ? filter::KeySet::intersection_of(std::move(sets))
                   : filter::KeySet::union_of(std::move(sets));
}

BoundPtr make_test(const sql::ExprNode& source, const BoundPtr& value, sql::Comparison comparison,
                   const Value& constant) {
  ConstantTest test;
  test.parts.push_back({comparison, constant});
  return test_node(source, value, std::move(test));
}

BoundPtr compare(const sql::ExprNode& source, BoundPtr left, sql::Comparison comparison,
                 BoundPtr right) {
  if (left->is_always_null() || right->is_always_null()) return unknown(source);
  // Between two constants, a string is the one to be parsed, and a local time the one to get a
  // zone.
  if (left->constant && (!right->constant || left->id() == TypeId::String ||
                         !text::TimeZone::is_utc(right->type().timezone))) {
    std::swap(left, right);
    comparison = sql::mirrored(comparison);
  }
  if (!right->constant) return compare_rows(source, std::move(left), comparison, std::move(right));
  // A constant FLOAT is the one case where the constant's type rounds the other side.
  if (right->id() == TypeId::Float32 && is_exact_number(left->id())) {
    left = as_monotonic(cast(source, left, right->type()));
  }
  ConstantTest test = equalities(*left, std::array{comparand_of(*right)});
  test.parts[0].comparison = comparison;
  return test_node(source, left, std::move(test));
}

BoundPtr is_among(const sql::ExprNode& source, const BoundPtr& value,
                  std::span<const BoundPtr> members, std::vector<Comparand> literals) {
  // A constant string is parsed as the type of each member in turn.
  const bool is_parsed = value->constant && value->id() == TypeId::String;
  std::vector<BoundPtr> tests;
  for (const BoundPtr& member : members) {
    if (member->constant && !is_parsed) {
      literals.push_back(comparand_of(*member));
    } else {
      tests.push_back(compare_as_part(source, value, sql::Comparison::Equal, member));
    }
  }
  const sql::NodePtr listed =
      tests.empty() ? source.shared_from_this() : list_syntax(*value, literals);
  const auto is_unknown = [is_null = value->is_always_null()](const Comparand& literal) {
    return is_null || sql::family_of(*literal.value) == sql::Family::Null;
  };
  if (std::erase_if(literals, is_unknown) != 0) tests.push_back(unknown(source));
  if (is_parsed) {
    for (const Comparand& literal : literals) {
      const BoundPtr member =
          bind_comparand(*sql::make_literal(*literal.value, literal.source->location));
      tests.push_back(compare(source, value, sql::Comparison::Equal, member));
    }
  } else if (!literals.empty()) {
    ConstantTest test = equalities(*value, literals);
    test.list_keys = std::make_shared<decltype(test.list_keys)::element_type>();
    tests.push_back(test_node(*listed, value, std::move(test)));
  }
  const bool is_whole = tests.size() == 1 && tests[0]->source.get() == &source;
  return is_whole ? tests[0] : any_of(source, std::move(tests));
}

BoundPtr is_between(const sql::ExprNode& source, const BoundPtr& value, const BoundPtr& low,
                    const BoundPtr& high) {
  if (value->constant || !low->constant || !high->constant || value->is_always_null() ||
      low->is_always_null() || high->is_always_null()) {
    return all_of(source, {compare_as_part(source, value, sql::Comparison::GreaterEqual, low),
                           compare_as_part(source, value, sql::Comparison::LessEqual, high)});
  }
  ConstantTest test = equalities(*value, std::array{comparand_of(*low), comparand_of(*high)});
  test.parts[0].comparison = sql::Comparison::GreaterEqual;
  test.parts[1].comparison = sql::Comparison::LessEqual;
  test.needs_all = true;
  return test_node(source, value, std::move(test));
}

// Two values are the same if they are equal or both null.
BoundPtr is_distinct(const sql::ExprNode& source, const BoundPtr& left, const BoundPtr& right) {
  const auto is_missing = [&](const BoundPtr& side) {
    return is_null(*sql::make_node(sql::ExprNode::Kind::IsNull, {side->source}, source.location),
                   side);
  };
  const BoundPtr equal = compare_as_part(source, left, sql::Comparison::Equal, right);
  const BoundPtr both_null = all_of(source, {is_missing(left), is_missing(right)});
  return negate(source, any_of(source, {is_exactly(source, equal, true), both_null}));
}

BoundPtr has_element(const sql::ExprNode& source, const BoundPtr& lists, const BoundExpr& wanted) {
  if (wanted.is_always_null()) return unknown(source);
  Schema elements{{lists->type().children[0]}};
  elements.fields[0].name = lists->field.name + "[]";
  const BoundPtr element = make_column(*lists->source, elements, {0});
  ConstantTest test;
  if (!element->is_always_null()) test = equalities(*element, std::array{comparand_of(wanted)});
  Body body = element_search_body(test, *element->stored);
  return make_bound({.kind = Kind::ListContains,
                     .source = source.shared_from_this(),
                     .field = boolean_field(),
                     .operands = {lists},
                     .body = std::move(body),
                     .test = std::make_shared<const ConstantTest>(std::move(test))});
}

BoundPtr is_like(const sql::ExprNode& source, const BoundPtr& text, filter::LikePattern pattern) {
  Body body = like_body(pattern);
  return make_bound({.kind = Kind::Like,
                     .source = source.shared_from_this(),
                     .field = boolean_field(),
                     .operands = {text},
                     .body = std::move(body),
                     .pattern = std::make_shared<const filter::LikePattern>(std::move(pattern))});
}

}  // namespace lamella::internal::expr
