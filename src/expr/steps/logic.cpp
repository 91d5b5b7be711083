// Three-valued logic.
#include <algorithm>
#include <utility>

#include "expr/steps/conditions.h"

namespace lamella::steps {
namespace {

Mask rows_with(const Vector& condition, bool truth) {
  return truth ? condition.valid & condition.truth : condition.valid - condition.truth;
}

/// One operand that is `decisive` settles a row: false for AND, and true for OR.
StepPtr chain(const ExprNode& source, std::vector<StepPtr> conditions, bool decisive) {
  std::stable_partition(conditions.begin(), conditions.end(),
                        [](const StepPtr& step) { return !step->may_fail; });
  const auto body = [decisive](const Step& self, const Frame& frame) {
    Frame open = frame;
    Mask valid(frame.size(), true);
    for (const StepPtr& operand : self.operands) {
      if (open.wanted.is_empty()) break;
      const Vector condition = operand->run(open);
      open.wanted -= rows_with(condition, decisive);
      valid &= condition.valid;
    }
    return Vector{.valid = valid | ~open.wanted, .truth = decisive ? ~open.wanted : open.wanted};
  };
  return make_step({.source = source.shared_from_this(),
                    .field = boolean_field(),
                    .operands = std::move(conditions),
                    .body = body});
}

/// A condition that is never null.
StepPtr definite(const ExprNode& source, const StepPtr& operand,
                 std::function<Mask(const Vector&)> test) {
  const auto body = [test = std::move(test)](const Step& self, const Frame& frame) {
    return Vector{.valid = {frame.size(), true}, .truth = test(self.operands[0]->run(frame))};
  };
  return make_step({.source = source.shared_from_this(),
                    .field = boolean_field(),
                    .operands = {operand},
                    .body = body});
}

}  // namespace

StepPtr is_null(const ExprNode& source, const StepPtr& value) {
  return definite(source, value, [](const Vector& values) { return ~values.valid; });
}

StepPtr is_exactly(const ExprNode& source, const StepPtr& condition, bool truth) {
  return definite(source, condition,
                  [=](const Vector& values) { return rows_with(values, truth); });
}

StepPtr negate(const ExprNode& source, const StepPtr& condition) {
  return make_call(source, boolean_field(), {condition},
                   [](Call& call) { return Vector{.truth = ~call[0].truth}; });
}

StepPtr all_of(const ExprNode& source, std::vector<StepPtr> conditions) {
  return chain(source, std::move(conditions), false);
}

StepPtr any_of(const ExprNode& source, std::vector<StepPtr> conditions) {
  return chain(source, std::move(conditions), true);
}

}  // namespace lamella::steps
