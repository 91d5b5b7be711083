// Functions that pick one of their arguments. A branch runs only on the rows that reach it.
#include <algorithm>
#include <array>
#include <utility>

#include "arrow/type_traits.h"
#include "expr/bound/cast.h"
#include "expr/bound/compare_bodies.h"
#include "expr/bound/conditions.h"
#include "expr/functions/functions.h"
#include "format/geo_metadata.h"

namespace lamella::internal::expr {
namespace {

/// Returns a node with the type of its last operand. A literal among JSON values is JSON too. A
/// geography stays one beside a geometry, and a geometry beside a blob.
BoundPtr choosing(const Site& site, std::vector<BoundPtr> operands, Body body) {
  Field field = operands.back()->field;
  for (const BoundPtr& operand : operands) {
    if (format::edges_of(operand->field) > format::edges_of(field))
      field.metadata = metadata_of_values(operand->field);
  }
  const auto is_json_value = [](const BoundPtr& operand) { return is_json(*operand); };
  if (operands.back()->constant && std::ranges::any_of(operands, is_json_value))
    field = json_field();
  return make_bound({.source = site.node.shared_from_this(),
                     .field = std::move(field),
                     .operands = std::move(operands),
                     .body = std::move(body)});
}

std::vector<BoundPtr> unified(const Site& site) {
  std::vector<BoundPtr> values = site.arguments;
  unify(site.node, values);
  return values;
}

Vector run_case(const BoundExpr& self, const Frame& frame) {
  Blend result(self.lane(), frame.size());
  Frame open = frame;
  for (std::size_t i = 0; i < self.operands.size() && !open.wanted.is_empty(); i += 2) {
    const bool is_else = i + 1 == self.operands.size();
    Frame chosen = open;
    if (!is_else) {
      const Vector condition = self.operands[i]->run(open);
      chosen.wanted &= condition.valid & condition.truth;
      if (chosen.wanted.is_empty()) continue;
    }
    result.take(self.operands[is_else ? i : i + 1]->run(chosen), chosen.wanted);
    open.wanted -= chosen.wanted;
  }
  return std::move(result).finish();
}

Vector run_coalesce(const BoundExpr& self, const Frame& frame) {
  Blend result(self.lane(), frame.size());
  Frame open = frame;
  for (const BoundPtr& operand : self.operands) {
    if (open.wanted.is_empty()) break;
    Vector values = operand->run(open);
    if (&operand == self.operands.data() && values.valid.is_full()) return values;
    result.take(values, open.wanted & values.valid);
    open.wanted -= values.valid;
  }
  return std::move(result).finish();
}

BoundPtr bind_coalesce(const Site& site) { return choosing(site, unified(site), run_coalesce); }

BoundPtr bind_nullif(const Site& site) {
  const BoundPtr equal = compare(site.node, site[0], sql::Comparison::Equal, site[1]);
  return choosing(site, {equal, site[0]}, [](const BoundExpr& self, const Frame& frame) {
    const Vector condition = self.operands[0]->run(frame);
    Vector values = self.operands[1]->run(frame);
    values.valid -= condition.valid & condition.truth;
    return values;
  });
}

/// Nulls are passed over.
BoundPtr bind_extreme(const Site& site, sql::Comparison beats) {
  return choosing(site, unified(site), [beats](const BoundExpr& self, const Frame& frame) {
    Vector best = self.operands[0]->run(frame);
    for (const BoundPtr& operand : std::span(self.operands).subspan(1)) {
      const Vector rival = operand->run(frame);
      const Mask wins =
          rival.valid & (compare_vectors(rival, beats, best, self.lane()) | ~best.valid);
      Blend blend(self.lane(), frame.size());
      blend.take(best, ~wins);
      blend.take(rival, wins);
      best = std::move(blend).finish();
    }
    return best;
  });
}

constexpr auto kChoices = std::to_array<Function>({
    {"if", 3, 3, bind_choice},
    {"coalesce", 1, Function::kAny, bind_coalesce},
    {"ifnull", 2, 2, bind_coalesce},
    {"nullif", 2, 2, bind_nullif},
    {"greatest", 1, Function::kAny,
     [](const Site& site) { return bind_extreme(site, sql::Comparison::Greater); }},
    {"least", 1, Function::kAny,
     [](const Site& site) { return bind_extreme(site, sql::Comparison::Less); }},
});

}  // namespace

BoundPtr bind_choice(const Site& site) {
  // The order can decide the type of a literal, and DuckDB begins with the ELSE.
  std::vector<BoundPtr> results{site.arguments.back()};
  for (std::size_t i = 1; i < site.size(); i += 2) results.push_back(site[i]);
  unify(site.node, results);

  std::vector<BoundPtr> operands;
  for (std::size_t i = 1; i < results.size(); ++i) {
    operands.push_back(as_condition(site[2 * (i - 1)]));
    operands.push_back(results[i]);
  }
  operands.push_back(results[0]);
  return choosing(site, std::move(operands), run_case);
}

std::span<const Function> choice_functions() { return kChoices; }

}  // namespace lamella::internal::expr
