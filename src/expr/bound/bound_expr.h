// An expression whose names and types are resolved and whose constants are folded. It is made once.
// A Program computes its values, and a Predicate is matched from it for the scan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "expr/vector/vector.h"
#include "lamella/batch.h"
#include "sql/expr_node.h"
#include "sql/field_path.h"

namespace lamella::internal::filter {

class LikePattern;

}  // namespace lamella::internal::filter

namespace lamella::internal::geo {

struct BoxTest;

}  // namespace lamella::internal::geo

namespace lamella::internal::variant {

struct Extraction;

}  // namespace lamella::internal::variant

namespace lamella::internal::expr {

struct BoundExpr;
struct ConstantTest;
using BoundPtr = std::shared_ptr<const BoundExpr>;

/// The rows that a compiled expression runs on.
struct Frame {
  std::size_t size() const { return wanted.size(); }

  /// An array for each of `Program::fields`.
  std::span<const Array> fields;
  /// A result may hold anything for other rows, and computing it must not fail on them.
  Mask wanted;
};

/// Computes a node's values, running its operands as it needs them.
using Body = std::function<Vector(const BoundExpr& self, const Frame& frame)>;

/// Computes a node's values as an array, as lists, maps and structs must be. No lane holds those.
using ArrayBody = std::function<Array(const BoundExpr& self, const Frame& frame)>;

/// One node of the tree. It is made by `make_bound`, and is immutable and thread-safe from then on.
struct BoundExpr {
  /// The kinds are what a filter can be matched by. The comments list the operands.
  enum class Kind : std::uint8_t {
    Call,  // the arguments of any function, operator, cast or choice
    Constant,
    Column,
    Not,  // condition
    And,  // any number of conditions
    Or,
    IsTrue,  // condition
    IsFalse,
    IsNull,        // value
    Compare,       // left, right; neither is a constant
    Test,          // a value, which is compared with constants
    Like,          // text, which is matched with a constant pattern
    ListContains,  // lists
    Callback,      // the columns that it is shown
    Element,       // lists, and a position in each or the two bounds of a slice
  };

  /// How many different fields of the schema an expression reads.
  enum class Reads : std::uint8_t { Nothing, OneField, SeveralFields };

  const Type& type() const { return field.type; }
  TypeId id() const { return field.type.id; }
  Lane lane() const { return lane_of(field.type); }
  const BoundExpr& operand(std::size_t index = 0) const { return *operands[index]; }
  bool is_column() const { return kind == Kind::Column; }
  bool is_always_null() const {
    return id() == TypeId::Null ||
           (constant && std::holds_alternative<std::monostate>(constant->variant()));
  }

  /// Computes the node. Only the copies within a Program can be run.
  Vector run(const Frame& frame) const { return body(*this, frame); }

  Kind kind = Kind::Call;
  /// The syntax that the node computes or is a part of. Errors and reports quote it.
  sql::NodePtr source{};
  /// The result, whose type is a `computing_type`. The metadata tells a UUID.
  Field field{};
  std::vector<BoundPtr> operands{};
  /// A Constant, a Column and a Test have no body until they are compiled.
  Body body{};
  /// The values of a nested type that is no Column. `body` then tells only which are null.
  ArrayBody array_body{};

  /// A Constant's value.
  std::optional<Value> constant{};
  /// Whether a Constant was written without a type, so that it takes on the type of what it meets.
  bool adapts = false;
  /// A Column's type as the schema gives it.
  std::shared_ptr<const Type> stored{};
  /// How many lists and maps a Column's path passes through. Each is a list around its type.
  std::size_t lists_on_path = 0;
  /// The operator of a Compare.
  sql::Comparison comparison = sql::Comparison::Equal;
  /// What a Test asks of its value, or a ListContains of each element.
  std::shared_ptr<const ConstantTest> test{};
  /// The pattern of a Like.
  std::shared_ptr<const filter::LikePattern> pattern{};
  /// Set for a Call that tells whether the extent of its one operand meets a constant box.
  std::shared_ptr<const geo::BoxTest> box{};
  /// Set for a Call that uses only this part of its first operand, which is a Variant.
  std::shared_ptr<const variant::Extraction> extraction{};
  /// Whether the result never falls as the one operand rises, except where clocks go back.
  bool is_monotonic = false;
  /// Reverses the direction of a monotonic function, whose result then never rises.
  bool is_falling = false;
  /// The part of a duration that was written as an interval of days, or null. A day in a zone may
  /// not have 24 hours.
  BoundPtr days{};

  // `make_bound` adds what the operands contribute to the members below.

  /// Whether some values make the expression throw, as an overflow does.
  bool may_fail = false;
  /// Whether the timestamps come from files that name different zones.
  bool has_mixed_zones = false;
  Reads reads = Reads::Nothing;
  /// The field that the expression reads, if it reads exactly one.
  sql::FieldPath path{};
  /// The position of `path` in `Frame::fields`. Compiling sets it.
  std::size_t slot = 0;
  /// The number of nodes that one run visits.
  std::size_t weight = 1;
};

/// Completes a node. One that reads nothing becomes a constant, unless it fails: no row may ever
/// reach it. Throws InvalidArgument if the expression is too large.
BoundPtr make_bound(BoundExpr node);

/// Returns a column or a field within one, of any type. `source` is the syntax that names it.
BoundPtr make_column(const sql::ExprNode& source, const Schema& schema, sql::FieldPath path);

/// Returns the path in the schema of the field that lies at `below` within a Column's own type.
sql::FieldPath path_below(const BoundExpr& column, std::span<const std::size_t> below);
/// Returns the field that lies at `below` within a Column's own type, as a Column.
BoundPtr column_below(const sql::ExprNode& source, const BoundExpr& column,
                      std::span<const std::size_t> below);

/// Returns the same values under another type of the same lane.
BoundPtr relabeled(const sql::ExprNode& source, const BoundPtr& value, Field field);

/// Returns a function of one operand, marked as monotonic.
BoundPtr as_monotonic(const BoundPtr& function, bool is_falling = false);

/// Returns the fields that an expression reads, in order of appearance and without repeats.
std::vector<sql::FieldPath> fields_of(const BoundExpr& value);

}  // namespace lamella::internal::expr
