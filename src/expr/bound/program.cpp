#include "expr/bound/program.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "expr/bound/compare_bodies.h"
#include "expr/bound/constant.h"
#include "expr/bound/per_entry.h"
#include "expr/vector/arrays.h"

namespace lamella::internal::expr {
namespace {

using Kind = BoundExpr::Kind;
using Reads = BoundExpr::Reads;

/// No lane holds a list or a struct, so the vector of one only says which rows are null.
Vector load_column(const BoundExpr& self, const Frame& frame) {
  const Array& array = frame.fields[self.slot];
  return is_nested(self.id()) ? Vector{.valid = validity(array)} : to_vector(array);
}

/// Copies a tree, adding what only running it needs: slots, matchers and caches.
class Compiler {
 public:
  explicit Compiler(std::span<const sql::FieldPath> fields) {
    for (const sql::FieldPath& path : fields) slots_.emplace(path, slots_.size());
  }

  BoundPtr compile(const BoundExpr& bound) {
    BoundPtr& compiled = compiled_[&bound];
    if (compiled) return compiled;
    BoundExpr node = bound;
    if (node.reads == Reads::OneField) node.slot = slots_.at(node.path);
    for (BoundPtr& operand : node.operands) {
      operand = compile(*operand);
      if (node.reads == Reads::SeveralFields && operand->reads == Reads::OneField &&
          !operand->array_body) {
        operand = per_entry(operand);
      }
    }
    switch (node.kind) {
      case Kind::Constant: node.body = constant_body(bound); break;
      case Kind::Column: node.body = load_column; break;
      case Kind::Test: node.body = test_body(bound); break;
      case Kind::And:
      case Kind::Or:
        std::ranges::stable_partition(node.operands,
                                      [](const BoundPtr& each) { return !each->may_fail; });
        break;
      default: break;
    }
    compiled = std::make_shared<const BoundExpr>(std::move(node));
    return compiled;
  }

 private:
  std::map<sql::FieldPath, std::size_t> slots_;
  /// An operand that several nodes share is compiled once.
  std::unordered_map<const BoundExpr*, BoundPtr> compiled_;
};

}  // namespace

Program::Program(const BoundPtr& value)
    : fields_(fields_of(*value)),
      root_(Compiler(fields_).compile(*value)),
      layout_(cheapest_layout(value->type())) {
  if (value->reads == Reads::OneField && value->kind != Kind::Callback && !value->array_body) {
    cache_ = std::make_shared<EntryCache>(root_);
  }
}

Array Program::evaluate(std::span<const Array> fields, std::size_t row_count) const {
  if (root_->is_column()) return fields[0];
  if (root_->array_body) return root_->array_body(*root_, {fields, Mask(row_count, true)});
  if (const auto results = cache_ ? cache_->find(fields) : nullptr) {
    const Mask& known = results->vector.valid;
    Buffer codes = codes_of(fields[0], known.size() - 1);
    const Mask valid = results->are_entries_valid && fields[0].null_count() == 0
                           ? Mask(row_count, true)
                           : gather(known, codes.as<std::uint32_t>(), row_count);
    return coded_array(std::move(codes), valid, results->array);
  }
  return to_array(root_->run({fields, Mask(row_count, true)}), layout_);
}

Vector Program::run(std::span<const Array> fields, std::size_t row_count) const {
  const Frame frame{fields, Mask(row_count, true)};
  return cache_ ? cache_->run(frame) : root_->run(frame);
}

}  // namespace lamella::internal::expr
