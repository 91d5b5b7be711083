// The syntax tree behind an Expr.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "expr/location.h"
#include "lamella/expression.h"

namespace lamella {

/// Bounds every recursion over an expression. A chain of ANDs or of ORs is one level.
inline constexpr unsigned kMaxExprDepth = 256;

enum class Comparison : std::uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual };

/// The comparison that means the same with its sides swapped.
constexpr Comparison mirrored(Comparison comparison) {
  switch (comparison) {
    case Comparison::Less: return Comparison::Greater;
    case Comparison::LessEqual: return Comparison::GreaterEqual;
    case Comparison::Greater: return Comparison::Less;
    case Comparison::GreaterEqual: return Comparison::LessEqual;
    default: return comparison;
  }
}

struct Callback {
  std::vector<std::string> columns;
  std::function<std::vector<bool>(const Batch&)> test;
};

using NodePtr = std::shared_ptr<const ExprNode>;

/// Made by `make_node` and immutable from then on.
struct ExprNode : std::enable_shared_from_this<ExprNode> {
  /// The comments list the operands. Negated forms, such as NOT IN, are a Not around the plain one.
  enum class Kind : std::uint8_t {
    Literal,
    Column,
    Field,  // struct
    Not,    // condition
    And,    // two or more conditions
    Or,
    Compare,     // left, right
    IsDistinct,  // left, right
    IsNull,      // value
    IsTrue,      // condition
    IsFalse,
    In,            // value, members; a member that is a list stands for its elements
    Between,       // value, low, high
    Like,          // value, pattern, perhaps an escape character
    Length,        // list
    ListContains,  // list, value
    Callback,
  };

  ExprNode() = default;
  ExprNode(const ExprNode&) = delete;
  ExprNode& operator=(const ExprNode&) = delete;
  ~ExprNode();

  const ExprNode& operand(std::size_t index = 0) const { return *operands[index]; }

  Kind kind = Kind::Literal;
  std::vector<NodePtr> operands;
  Location location;
  unsigned depth = 1;

  /// Of Compare.
  Comparison comparison = Comparison::Equal;
  /// Of Literal.
  Value value;
  /// Of Column and Field.
  std::string name;
  /// Of Callback.
  std::shared_ptr<const Callback> callback;
};

/// These throw InvalidArgument beyond `kMaxExprDepth`.
std::shared_ptr<ExprNode> make_node(ExprNode::Kind kind, std::vector<NodePtr> operands,
                                    Location location = {});
NodePtr make_comparison(Comparison comparison, NodePtr left, NodePtr right, Location location = {});
NodePtr make_literal(Value value, Location location = {});
/// A field of `parent`, or a column if that is null.
NodePtr make_reference(NodePtr parent, std::string name, Location location = {});

void check_depth(unsigned depth, const Location& location);

inline bool is_reference(const ExprNode& node) {
  return node.kind == ExprNode::Kind::Column || node.kind == ExprNode::Kind::Field;
}

/// The operands of an And or Or, in order, with those of the same kind replaced by their own.
std::vector<const ExprNode*> chained_operands(const ExprNode& chain);

}  // namespace lamella
