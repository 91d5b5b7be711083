#include "expr/variant_uses.h"

#include <algorithm>
#include <utility>

namespace lamella::internal::expr {
namespace {

/// Returns false if the value uses the field other than by extraction.
bool add_extractions(const BoundExpr& value, const sql::FieldPath& path,
                     std::vector<variant::Extraction>& found) {
  if (value.reads != BoundExpr::Reads::SeveralFields && value.path != path) return true;
  if (value.extraction && value.operand().is_column()) {
    if (std::ranges::count(found, *value.extraction) == 0) found.push_back(*value.extraction);
    return true;
  }
  return !value.is_column() && std::ranges::all_of(value.operands, [&](const BoundPtr& operand) {
    return add_extractions(*operand, path, found);
  });
}

bool reads_variant(const BoundExpr& value) {
  return value.extraction || std::ranges::any_of(value.operands, [](const BoundPtr& operand) {
           return reads_variant(*operand);
         });
}

/// Puts a column of the leaf in the place of each use of one typed path.
class LeafSubstitution {
 public:
  /// Returns null if the value reads anything else. `parent` is the kind of the node above.
  BoundPtr apply(const BoundPtr& value, BoundExpr::Kind parent) {
    if (value->reads == BoundExpr::Reads::Nothing) return value;
    if (value->extraction && value->operand().is_column()) return column_for(*value, parent);
    if (value->is_column()) return nullptr;
    BoundExpr changed = *value;
    for (BoundPtr& operand : changed.operands) {
      operand = apply(operand, value->kind);
      if (!operand) return nullptr;
    }
    changed.reads = BoundExpr::Reads::Nothing;
    changed.weight = 1;
    // Only a call can fail by itself, and then it is not told from a failure of its operands.
    if (changed.kind != BoundExpr::Kind::Call) changed.may_fail = false;
    return make_bound(std::move(changed));
  }

  std::optional<TypedPath> path;

 private:
  BoundPtr column_for(const BoundExpr& use, BoundExpr::Kind parent) {
    const std::optional<Type>& leaf = use.extraction->leaf;
    if (!path) path = {*use.extraction, use.type()};
    if (!leaf || path->extraction != *use.extraction || path->target != use.type()) return nullptr;
    // A comparison with constants means the same at any width, but a function may not.
    const bool is_compared = parent == BoundExpr::Kind::Test || parent == BoundExpr::Kind::IsNull;
    if (*leaf != use.type() && !is_compared) return nullptr;
    return make_column(*use.source, {{Field{.type = *leaf, .metadata = use.field.metadata}}}, {0});
  }
};

}  // namespace

std::vector<variant::Extraction> extractions_of(std::span<const BoundPtr> values,
                                                const sql::FieldPath& path) {
  std::vector<variant::Extraction> found;
  for (const BoundPtr& value : values) {
    if (!add_extractions(*value, path, found)) return {};
  }
  return found;
}

std::optional<std::pair<TypedPath, BoundPtr>> as_test_of_leaf(const BoundPtr& condition) {
  if (condition->reads != BoundExpr::Reads::OneField || !reads_variant(*condition)) return {};
  LeafSubstitution substitution;
  BoundPtr on_leaf = substitution.apply(condition, BoundExpr::Kind::IsTrue);
  if (!on_leaf) return {};
  return {{std::move(*substitution.path), std::move(on_leaf)}};
}

}  // namespace lamella::internal::expr
