#include "expr/select_statement.h"

#include <utility>

#include "expr/parser.h"

namespace lamella {
namespace {

SelectStatement::Item parse_item(TokenStream& tokens) {
  if (tokens.accept("*")) return {};
  const Location location = tokens.location();
  NodePtr node = parse_expression(tokens);
  if (!is_reference(*node)) {
    fail_at<Unsupported>(location, "selecting anything but columns and fields is not supported");
  }
  SelectStatement::Item item{.expr = Expr(std::move(node))};
  const bool has_as = tokens.accept("AS");
  if (tokens.peek().is_name() || (has_as && tokens.peek().kind == Token::Kind::String)) {
    item.alias = tokens.take().text;
  } else if (has_as) {
    tokens.fail_expecting("a name");
  }
  return item;
}

bool starts_clause(const Token& token) {
  return token.kind == Token::Kind::End || token.is(";") || token.is("WHERE") ||
         token.is("LIMIT") || token.is("OFFSET");
}

/// Refuses what may follow a table in SQL, by the name of the largest feature that it belongs to.
void refuse_more_sources(TokenStream& tokens) {
  const Location location = tokens.location();
  const bool has_alias =
      tokens.accept("AS") ||
      (tokens.peek().is_name() && !starts_clause(tokens.peek()) && starts_clause(tokens.peek(1)));
  for (std::size_t ahead = 0; !starts_clause(tokens.peek(ahead)); ++ahead) {
    if (tokens.peek(ahead).is("JOIN") || (ahead <= 1 && tokens.peek(ahead).is(","))) {
      fail_at<Unsupported>(location,
                           "a join is not supported; DuckDB and Polars can join lamella's scans");
    }
  }
  if (has_alias) fail_at<Unsupported>(location, "a table alias is not supported");
}

void parse_source(TokenStream& tokens, SelectStatement& statement) {
  if (tokens.peek().is("(")) tokens.refuse("a subquery");
  statement.from_is_path = tokens.peek().kind == Token::Kind::String;
  if (!statement.from_is_path && !tokens.peek().is_name()) {
    tokens.fail_expecting("a path in single quotes or a table's name");
  }
  if (!statement.from_is_path && tokens.peek(1).is("(")) {
    fail_at<Unsupported>(tokens.location(),
                         "a table function is not supported; give the path in single quotes");
  }
  if (!statement.from_is_path && (tokens.peek(1).is(".") || tokens.peek(1).is("/"))) {
    fail_at(tokens.location(), "a path needs single quotes");
  }
  statement.from = tokens.take().text;
  refuse_more_sources(tokens);
}

std::uint64_t parse_row_count(TokenStream& tokens) {
  const Location location = tokens.location();
  const NodePtr node = parse_expression(tokens);
  const Value::Variant& value = node->value.variant();
  if (const auto* count = std::get_if<std::uint64_t>(&value)) return *count;
  const auto* count = std::get_if<std::int64_t>(&value);
  if (count == nullptr || *count < 0)
    fail_at(location, "expected a whole number of rows, 0 or more");
  return *count;
}

}  // namespace

SelectStatement parse_select(std::string_view text, const std::vector<Value>& params) {
  TokenStream tokens(text, params);
  SelectStatement statement;
  tokens.expect("SELECT");
  statement.items.push_back(parse_item(tokens));
  while (tokens.accept(",")) statement.items.push_back(parse_item(tokens));
  tokens.expect("FROM");
  parse_source(tokens, statement);
  if (tokens.accept("WHERE")) statement.where = Expr(parse_expression(tokens));
  if (tokens.accept("LIMIT")) statement.limit = parse_row_count(tokens);
  if (tokens.accept("OFFSET")) statement.offset = parse_row_count(tokens);
  if (!statement.limit && tokens.accept("LIMIT")) statement.limit = parse_row_count(tokens);

  const bool has_semicolon = tokens.accept(";");
  if (tokens.peek().kind == Token::Kind::End) return statement;
  if (has_semicolon) tokens.refuse("more than one statement");
  tokens.fail_expecting("the end of the statement");
}

}  // namespace lamella
