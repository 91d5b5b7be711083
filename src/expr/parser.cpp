// Recursive descent, with a function for each line:
//
//   disjunction  conjunction {OR conjunction}
//   conjunction  negation {AND negation}
//   negation     NOT negation | is_test
//   is_test      comparison {IS [NOT] (NULL | TRUE | FALSE | DISTINCT FROM operand)}
//   comparison   operand [comparator operand | [NOT] (IN ... | BETWEEN ... | LIKE ...)]
//   operand      primary {"." name | "::" type}
//   primary      literal | "?" | name | name "(" ... ")" | "(" disjunction ")"
#include "expr/parser.h"

#include <array>
#include <utility>

#include "expr/characters.h"
#include "expr/literal.h"
#include "expr/sql_type.h"

namespace lamella {
namespace {

using Kind = ExprNode::Kind;

constexpr std::array<std::pair<std::string_view, Comparison>, 8> kComparators{{
    {"=", Comparison::Equal},
    {"==", Comparison::Equal},
    {"<>", Comparison::NotEqual},
    {"!=", Comparison::NotEqual},
    {"<", Comparison::Less},
    {"<=", Comparison::LessEqual},
    {">", Comparison::Greater},
    {">=", Comparison::GreaterEqual},
}};

NodePtr negated_if(bool negate, NodePtr node) {
  if (!negate) return node;
  Location location = node->location;
  return make_node(Kind::Not, {std::move(node)}, std::move(location));
}

NodePtr cast(const ExprNode& node, const Field& target) {
  if (node.kind != Kind::Literal) {
    fail_at<Unsupported>(node.location, "a cast of anything but a literal is not supported");
  }
  return make_literal(blaming(node.location, [&] { return cast_literal(node.value, target); }),
                      node.location);
}

class Parser {
 public:
  explicit Parser(TokenStream& tokens) : tokens_(tokens) {}

  NodePtr disjunction() { return chain(Kind::Or, "OR", &Parser::conjunction); }

 private:
  NodePtr conjunction() { return chain(Kind::And, "AND", &Parser::negation); }

  NodePtr chain(Kind kind, std::string_view keyword, NodePtr (Parser::*link)()) {
    const Location location = tokens_.location();
    std::vector<NodePtr> links{(this->*link)()};
    while (tokens_.accept(keyword)) links.push_back((this->*link)());
    if (links.size() == 1) return links[0];
    return make_node(kind, std::move(links), location);
  }

  // Every cycle of the grammar passes through here.
  NodePtr negation() {
    check_depth(++depth_, tokens_.location());
    NodePtr node = tokens_.accept("NOT") ? negated_if(true, negation()) : is_test();
    --depth_;
    return node;
  }

  NodePtr is_test() {
    NodePtr node = comparison();
    while (tokens_.accept("IS")) {
      const bool negate = tokens_.accept("NOT");
      node = negated_if(negate, after_is(node));
    }
    return node;
  }

  NodePtr after_is(const NodePtr& value) {
    const Location location = tokens_.location();
    if (tokens_.accept("NULL")) return make_node(Kind::IsNull, {value}, location);
    if (tokens_.accept("TRUE")) return make_node(Kind::IsTrue, {value}, location);
    if (tokens_.accept("FALSE")) return make_node(Kind::IsFalse, {value}, location);
    if (!tokens_.accept("DISTINCT")) tokens_.fail_expecting("NULL, TRUE, FALSE or DISTINCT FROM");
    tokens_.expect("FROM");
    return make_node(Kind::IsDistinct, {value, operand()}, location);
  }

  NodePtr comparison() {
    NodePtr left = operand();
    const Location location = tokens_.location();
    for (const auto& [symbol, meaning] : kComparators) {
      if (tokens_.accept(symbol)) return make_comparison(meaning, left, operand(), location);
    }
    const bool negate = tokens_.accept("NOT");
    std::vector<NodePtr> operands{left};
    Kind kind{};
    if (tokens_.accept("IN")) {
      kind = Kind::In;
      members(operands);
    } else if (tokens_.accept("BETWEEN")) {
      kind = Kind::Between;
      operands.push_back(operand());
      tokens_.expect("AND");
      operands.push_back(operand());
    } else if (tokens_.accept("LIKE")) {
      kind = Kind::Like;
      operands.push_back(operand());
      if (tokens_.accept("ESCAPE")) operands.push_back(operand());
    } else {
      if (negate) tokens_.fail_expecting("IN, BETWEEN or LIKE");
      return left;
    }
    return negated_if(negate, make_node(kind, std::move(operands), location));
  }

  void members(std::vector<NodePtr>& out) {
    if (tokens_.peek().kind == Token::Kind::Parameter) {
      out.push_back(primary());
      if (family_of(out.back()->value) != Family::Nested) {
        fail_at(out.back()->location, "the parameter of IN must be a list");
      }
      return;
    }
    tokens_.expect("(");
    if (tokens_.accept(")")) return;
    out.push_back(operand());
    while (tokens_.accept(",") && !tokens_.peek().is(")")) out.push_back(operand());
    tokens_.expect(")");
  }

  NodePtr operand() {
    NodePtr node = primary();
    while (true) {
      if (tokens_.accept("::")) {
        node = cast(*node, parse_type(tokens_));
      } else if (tokens_.accept(".")) {
        node = field_of(node);
      } else {
        return node;
      }
    }
  }

  NodePtr field_of(const NodePtr& parent) {
    const Location location = tokens_.location();
    if (tokens_.peek().is("*")) tokens_.refuse("a qualified *");
    // After a dot, even a reserved word is a name.
    if (tokens_.peek().kind != Token::Kind::Word && !tokens_.peek().is_name()) {
      tokens_.fail_expecting("a field's name");
    }
    return make_reference(parent, tokens_.take().text, location);
  }

  NodePtr primary() {
    const Location location = tokens_.location();
    if (std::optional<Value> value = literal()) return make_literal(std::move(*value), location);
    if (tokens_.accept("(")) {
      NodePtr inner = disjunction();
      tokens_.expect(")");
      return inner;
    }
    if (at_typed_literal(tokens_)) return typed_literal();
    if (!tokens_.peek().is_name()) tokens_.fail_expecting("a column or a value");
    if (tokens_.peek().is("INTERVAL") && tokens_.peek(1).kind == Token::Kind::Number) {
      tokens_.refuse("the type INTERVAL");
    }
    if (tokens_.peek(1).is("(")) return call();
    return make_reference(nullptr, tokens_.take().text, location);
  }

  std::optional<Value> literal() {
    const Token& token = tokens_.peek();
    if (token.kind == Token::Kind::String) return Value(tokens_.take().text);
    if (token.kind == Token::Kind::Number) return number_literal(tokens_.take().text);
    if (token.kind == Token::Kind::Parameter) return tokens_.take_parameter();
    if ((token.is("-") || token.is("+")) && tokens_.peek(1).kind == Token::Kind::Number) {
      const std::string sign = tokens_.take().text;
      return number_literal(sign + tokens_.take().text);
    }
    if (tokens_.accept("NULL")) return Value();
    if (tokens_.accept("TRUE")) return Value(true);
    if (tokens_.accept("FALSE")) return Value(false);
    return std::nullopt;
  }

  NodePtr typed_literal() {
    const Field type = parse_type(tokens_);
    if (tokens_.peek().kind != Token::Kind::String) tokens_.fail_expecting("a string");
    return cast(*primary(), type);
  }

  NodePtr call() {
    const Token& name = tokens_.peek();
    if (name.is("len") || name.is("length")) return function(Kind::Length, 1);
    if (name.is("list_contains")) return function(Kind::ListContains, 2);
    if (tokens_.peek(2).is("SELECT")) tokens_.refuse("a subquery");
    if (!name.is("CAST")) tokens_.refuse(fmt::format("the function {}()", clipped(name.text)));
    tokens_.take();
    tokens_.expect("(");
    const NodePtr value = disjunction();
    tokens_.expect("AS");
    NodePtr result = cast(*value, parse_type(tokens_));
    tokens_.expect(")");
    return result;
  }

  NodePtr function(Kind kind, std::size_t argument_count) {
    const Location location = tokens_.location();
    tokens_.take();
    std::vector<NodePtr> arguments;
    while (arguments.size() < argument_count) {
      tokens_.expect(arguments.empty() ? "(" : ",");
      arguments.push_back(disjunction());
    }
    tokens_.expect(")");
    return make_node(kind, std::move(arguments), location);
  }

  TokenStream& tokens_;
  unsigned depth_ = 0;
};

}  // namespace

NodePtr parse_expression(TokenStream& tokens) { return Parser(tokens).disjunction(); }

}  // namespace lamella
