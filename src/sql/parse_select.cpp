//   statement  [WITH name [names] AS "(" statement ")", ...]
//              term {UNION [ALL | DISTINCT] [BY NAME] term} [ORDER BY ...] [LIMIT ...]
//   term       "(" statement ")" | (items [source] | source [items]) [WHERE ...] ... [QUALIFY ...]
//   source     FROM (path | reader "(" path ")" | name | "(" statement ")") [[AS] name [names]]
#include <algorithm>
#include <array>
#include <utility>

#include "base/ascii.h"
#include "base/limit_checks.h"
#include "sql/analysis.h"
#include "sql/grammar.h"
#include "sql/select_statement.h"

namespace lamella::internal::sql {
namespace {

/// The parser, the planner and the operators all recurse over nested statements.
constexpr std::size_t kMaxStatementDepth = 100;
/// Statements of a WITH that use each other twice double in number each time.
constexpr std::size_t kMaxStatements = 1000;

constexpr auto kClauses = std::to_array<std::string_view>(
    {";", ")", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "EXCEPT",
     "INTERSECT", "QUALIFY", "WINDOW"});

/// DuckDB's functions that read a path. The path's extension says what its format is.
constexpr auto kReaders = std::to_array<std::string_view>(
    {"read_csv", "read_csv_auto", "read_json", "read_json_auto", "read_parquet"});

bool starts_clause(const Token& token) {
  return token.kind == Token::Kind::End ||
         std::ranges::any_of(kClauses, [&](std::string_view word) { return token.is(word); });
}

void expect_end(const TokenStream& tokens, std::string_view wanted) {
  if (tokens.peek().kind != Token::Kind::End) tokens.fail_expecting(wanted);
}

std::string stem_of(std::string_view path) {
  const std::string_view name = path.substr(path.find_last_of('/') + 1);
  return std::string(name.substr(0, name.find('.')));
}

SelectStatement all_from(std::vector<StatementPtr> statements, const Location& location) {
  return {.items = {{.star = Star{.location = location}}},
          .from_location = location,
          .from_statements = std::move(statements)};
}

bool needs_table(const SelectStatement::Item& item) {
  return !item.expr || find_node(item.expr->node(), [](const ExprNode& node) {
                         return node.kind == ExprNode::Kind::Column &&
                                !std::holds_alternative<Timestamp>(node.value.variant());
                       }) != nullptr;
}

class StatementParser {
 public:
  /// Parses clauses that stand alone, in which subqueries are refused.
  explicit StatementParser(TokenStream& tokens) : tokens_(tokens), grammar_(tokens) {}

  static SelectStatement whole_statement(TokenStream& tokens) {
    return *StatementParser(tokens, WithSubqueries()).statement();
  }

  SelectStatement::Item item() {
    if (at_star()) return {.star = star()};
    SelectStatement::Item item{.expr = Expr(grammar_.expression())};
    if (tokens_.accept("AS")) {
      item.alias = tokens_.peek().kind == Token::Kind::String ? tokens_.take().text : name();
    } else if (tokens_.peek().is_name()) {
      // A word that may begin a clause is an alias only if the item ends after it.
      const Token& next = tokens_.peek(1);
      if (!starts_clause(tokens_.peek()) || next.is(",") || next.kind == Token::Kind::End ||
          (next.is("FROM") && !tokens_.peek().is("UNION"))) {
        item.alias = name();
      }
    }
    return item;
  }

  SelectStatement::OrderKey order_key(bool is_first) {
    const Token& next = tokens_.peek(1);
    const bool ends_key =
        starts_clause(next) || next.is("ASC") || next.is("DESC") || next.is("NULLS");
    std::optional<Expr> key;
    if (!is_first || !ends_key || !tokens_.accept("ALL")) key = Expr(grammar_.expression());
    const auto [descending, nulls_first] = parse_direction(tokens_);
    return {std::move(key), descending, nulls_first};
  }

 private:
  struct WithSubqueries {};

  StatementParser(TokenStream& tokens, WithSubqueries /*tag*/)
      : tokens_(tokens), grammar_(tokens, [this] { return statement(); }) {}

  std::string name() {
    if (!tokens_.peek().is_name()) tokens_.fail_expecting("a name");
    return tokens_.take().text;
  }

  NodePtr column() {
    const Location location = tokens_.location();
    return make_reference(nullptr, name(), location);
  }

  /// Calls `member` for each member of a list in parentheses, or once if there are none.
  template <class Member>
  void one_or_more(Member member) {
    if (!tokens_.accept("(")) return member();
    do {
      member();
    } while (tokens_.accept(",") && !tokens_.peek().is(")"));
    tokens_.expect(")");
  }

  std::vector<std::string> column_names() {
    std::vector<std::string> names;
    if (tokens_.peek().is("(")) one_or_more([&] { names.push_back(name()); });
    return names;
  }

  bool at_star() const {
    const auto at_name = [&](std::size_t ahead) {
      const Token& token = tokens_.peek(ahead);
      return token.is_name() || (ahead != 0 && token.kind == Token::Kind::Word);
    };
    std::size_t ahead = 0;
    while (at_name(ahead) && tokens_.peek(ahead + 1).is(".")) ahead += 2;
    return tokens_.peek(ahead).is("*");
  }

  Star star() {
    Star star{.location = tokens_.location()};
    while (!tokens_.accept("*")) {
      const Location location = tokens_.location();
      star.parent = make_reference(star.parent, tokens_.take().text, location);
      tokens_.take();
    }
    if (tokens_.accept("EXCLUDE")) one_or_more([&] { star.excluded.push_back(column()); });
    if (tokens_.accept("REPLACE")) {
      one_or_more([&] {
        const NodePtr value = grammar_.expression();
        tokens_.expect("AS");
        star.replaced.emplace_back(column(), value);
      });
    }
    if (tokens_.accept("RENAME")) {
      one_or_more([&] {
        const NodePtr old_name = column();
        tokens_.expect("AS");
        star.renamed.emplace_back(old_name, name());
      });
    }
    return star;
  }

  void check_nesting(std::size_t depth) const {
    if (depth > kMaxStatementDepth) {
      fail_at(tokens_.location(), "statements are nested more than {} levels deep",
              kMaxStatementDepth);
    }
    const Limits* limits = tokens_.limits();
    if (limits == nullptr || depth <= limits->expression_depth) return;
    const std::string finding = fmt::format("statements are nested {} levels deep", depth);
    fail_at<LimitExceeded>(tokens_.location(), "{}",
                           describe_excess(finding, *limits, &Limits::expression_depth));
  }

  /// Measures a statement that is complete.
  StatementPtr finished(SelectStatement statement) const {
    const auto count_in = [&](const SelectStatement& inner) {
      statement.depth = std::max(statement.depth, inner.depth + 1);
      statement.size += inner.size;
    };
    for (const StatementPtr& inner : statement.from_statements) count_in(*inner);
    change_expressions(statement, [&](const NodePtr& node) {
      for (const auto kind : {ExprNode::Kind::ScalarSubquery, ExprNode::Kind::ListSubquery}) {
        for_each_node(*node, kind, [&](const ExprNode& at) { count_in(*at.subquery->statement); });
      }
      return node;
    });
    check_nesting(statement.depth);
    if (statement.size > kMaxStatements) {
      fail_at(tokens_.location(), "the statement is too large: it runs more than {} SELECTs",
              kMaxStatements);
    }
    return std::make_shared<const SelectStatement>(std::move(statement));
  }

  StatementPtr statement() {
    check_nesting(++nesting_);
    const std::size_t outer_names = named_.size();
    if (tokens_.accept("WITH")) with();
    SelectStatement whole = unions();
    if (tokens_.accept("ORDER")) order_by(whole.order_by);
    offset_and_limit(whole);
    named_.resize(outer_names);
    --nesting_;
    return finished(std::move(whole));
  }

  StatementPtr parenthesized() {
    tokens_.expect("(");
    StatementPtr inner = statement();
    tokens_.expect(")");
    return inner;
  }

  void with() {
    if (tokens_.peek().is("RECURSIVE") && !tokens_.peek(1).is("AS")) {
      refuse_beyond_one_table(tokens_.location(), "WITH RECURSIVE");
    }
    const std::size_t first = named_.size();
    do {
      const NodePtr table = column();
      if (find_named(table->name, first)) fail_at(table->location, "WITH gives this name twice");
      if (named_.size() == kMaxStatements) {
        fail_at(table->location, "WITH names more than {} statements", kMaxStatements);
      }
      std::vector<std::string> names = column_names();
      tokens_.expect("AS");
      if (tokens_.accept("NOT") || tokens_.peek().is("MATERIALIZED"))
        tokens_.expect("MATERIALIZED");
      StatementPtr inner = parenthesized();
      if (!names.empty()) {
        SelectStatement renamed = all_from({std::move(inner)}, table->location);
        renamed.column_names = std::move(names);
        inner = finished(std::move(renamed));
      }
      named_.emplace_back(table->name, std::move(inner));
    } while (tokens_.accept(","));
  }

  /// Returns the innermost statement of a WITH that has this name, or null.
  StatementPtr find_named(std::string_view name, std::size_t first = 0) const {
    for (std::size_t i = named_.size(); i-- > first;) {
      if (equal_without_case(named_[i].first, name)) return named_[i].second;
    }
    return nullptr;
  }

  // A run of UNIONs of one kind is one statement, however long it is.
  SelectStatement unions() {
    SelectStatement left = term();
    for (bool is_union = false; tokens_.peek().is("UNION"); is_union = true) {
      const Location location = tokens_.location();
      tokens_.take();
      const bool is_distinct = tokens_.accept("DISTINCT") || !tokens_.accept("ALL");
      const bool by_name = tokens_.accept("BY");
      if (by_name) tokens_.expect("NAME");
      if (!is_union || left.unites_by_name != by_name || (left.distinct && !is_distinct)) {
        left = all_from({finished(std::move(left))}, location);
      }
      left.distinct = is_distinct;
      left.unites_by_name = by_name;
      left.from_statements.push_back(finished(term()));
    }
    return left;
  }

  SelectStatement term() {
    const Location location = tokens_.location();
    if (tokens_.peek().is("(")) return all_from({parenthesized()}, location);
    SelectStatement select;
    if (tokens_.accept("FROM")) {
      source(select);
      tokens_.accept("SELECT") ? items(select) : select.items.push_back({.star = Star{location}});
    } else {
      tokens_.expect("SELECT");
      items(select);
      select.has_from = tokens_.peek().is("FROM") || std::ranges::any_of(select.items, needs_table);
      if (select.has_from) {
        tokens_.expect("FROM");
        source(select);
      }
    }
    for (SelectStatement::Item& item : select.items) {
      NodePtr& parent = item.star.parent;
      if (parent && parent->operands.empty() &&
          equal_without_case(parent->name, select.qualifier)) {
        parent = nullptr;
      }
    }
    if (tokens_.accept("WHERE")) select.where = Expr(grammar_.expression());
    if (tokens_.accept("GROUP")) group_by(select);
    if (tokens_.accept("HAVING")) select.having = Expr(grammar_.expression());
    if (tokens_.accept("QUALIFY")) select.qualify = Expr(grammar_.expression());
    return select;
  }

  void items(SelectStatement& select) {
    select.distinct = tokens_.accept("DISTINCT");
    if (select.distinct && tokens_.peek(1).is("(") && tokens_.accept("ON")) {
      select.distinct = false;
      one_or_more([&] { select.distinct_on.emplace_back(grammar_.expression()); });
    }
    do {
      select.items.push_back(item());
    } while (tokens_.accept(",") && !tokens_.peek().is("FROM"));
  }

  void source(SelectStatement& select) {
    select.from_location = tokens_.location();
    tokens_.peek().is("(") ? select.from_statements.push_back(parenthesized()) : table(select);
    refuse_table_clause();
    const Token& next = tokens_.peek();
    if (tokens_.accept("AS") || (next.is_name() && !starts_clause(next) && !starts_join(next))) {
      select.qualifier = name();
      select.column_names = column_names();
      refuse_table_clause();
    }
    if (select.reads_table() && !select.column_names.empty()) {
      select.from_statements.push_back(finished({.items = {{}},
                                                 .from_location = select.from_location,
                                                 .from = select.from,
                                                 .from_is_path = select.from_is_path}));
    }
    if (!tokens_.peek().is(",") && !starts_join(tokens_.peek())) return;
    if (tokens_.peek(1).is("UNNEST") || tokens_.peek(2).is("UNNEST")) refuse_unnest();
    refuse_join(tokens_.location());
  }

  /// Recognizes Spark's "[FOR] VERSION AS OF" and its kin, and DuckDB's "AT (VERSION => 1)".
  bool at_time_travel() const {
    const std::size_t as = tokens_.peek().is("FOR") ? 2 : 1;
    return (!starts_clause(tokens_.peek()) && tokens_.peek(as).is("AS") &&
            tokens_.peek(as + 1).is("OF")) ||
           (tokens_.peek().is("AT") && tokens_.peek(1).is("(") && tokens_.peek(3).is("="));
  }

  /// Refuses the clauses whose first word would pass for a table's alias.
  void refuse_table_clause() const {
    const Token& next = tokens_.peek();
    if (next.is("TABLESAMPLE") || (next.is("USING") && tokens_.peek(1).is("SAMPLE"))) {
      fail_at<Unsupported>(tokens_.location(),
                           "sampling in SQL is not supported; lamella has sample for that");
    }
    if (at_time_travel()) {
      fail_at<Unsupported>(tokens_.location(),
                           "time travel in SQL is not supported; give the option version or as_of, "
                           "or the flag --table-version or --as-of");
    }
    if ((next.is("PIVOT") || next.is("UNPIVOT")) && tokens_.peek(1).is("(")) {
      tokens_.refuse(to_upper(next.text));
    }
  }

  [[noreturn]] void refuse_unnest() const {
    fail_at<Unsupported>(tokens_.location(),
                         "unnest() in FROM is not supported; select it, as in SELECT id, "
                         "unnest(tags) FROM t");
  }

  bool at_reader() const {
    return std::ranges::any_of(kReaders,
                               [&](std::string_view name) { return tokens_.peek().is(name); }) &&
           tokens_.peek(1).is("(") && tokens_.peek(2).kind == Token::Kind::String &&
           tokens_.peek(3).is(")");
  }

  void table(SelectStatement& select) {
    if (at_reader()) {
      tokens_.take();
      return one_or_more([&] { table(select); });
    }
    select.from_is_path = tokens_.peek().kind == Token::Kind::String;
    if (!select.from_is_path) {
      if (!tokens_.peek().is_name()) {
        tokens_.fail_expecting("a path in single quotes or a table's name");
      }
      if (tokens_.peek(1).is("(")) {
        if (tokens_.peek().is("UNNEST")) refuse_unnest();
        fail_at<Unsupported>(tokens_.location(),
                             "a table function is not supported; give only the path, in single "
                             "quotes, and any options outside the statement");
      }
      if (tokens_.peek(1).is(".") || tokens_.peek(1).is("/")) {
        fail_at(tokens_.location(), "a path needs single quotes");
      }
    }
    select.from = tokens_.take().text;
    select.qualifier = select.from_is_path ? stem_of(select.from) : select.from;
    if (select.from_is_path) return;
    if (StatementPtr named = find_named(select.from)) select.from_statements = {std::move(named)};
  }

  /// Tells a comma at the end of GROUP BY from one before a column with the name of a clause.
  bool ends_keys() const {
    const Token& next = tokens_.peek();
    return next.kind == Token::Kind::End || next.is(")") || next.is(";") || next.is("HAVING") ||
           (next.is("ORDER") && tokens_.peek(1).is("BY"));
  }

  void group_by(SelectStatement& select) {
    tokens_.expect("BY");
    select.group_by_all = starts_clause(tokens_.peek(1)) && tokens_.accept("ALL");
    if (select.group_by_all) return;
    do {
      const Token& first = tokens_.peek();
      if (((first.is("ROLLUP") || first.is("CUBE")) && tokens_.peek(1).is("(")) ||
          (first.is("GROUPING") && tokens_.peek(1).is("SETS"))) {
        refuse_beyond_one_table(tokens_.location(), "ROLLUP, CUBE or GROUPING SETS");
      }
      select.group_by.emplace_back(grammar_.expression());
    } while (tokens_.accept(",") && !ends_keys());
  }

  void order_by(std::vector<SelectStatement::OrderKey>& keys) {
    tokens_.expect("BY");
    keys.push_back(order_key(true));
    while (keys[0].expr && tokens_.accept(",")) keys.push_back(order_key(false));
  }

  std::uint64_t row_count() {
    const Location location = tokens_.location();
    const NodePtr node = grammar_.expression();
    const Value::Variant& value = node->value.variant();
    if (const auto* count = std::get_if<std::uint64_t>(&value)) return *count;
    const auto* count = std::get_if<std::int64_t>(&value);
    if (count == nullptr || *count < 0) {
      fail_at(location, "expected a whole number of rows, 0 or more");
    }
    return *count;
  }

  void offset_and_limit(SelectStatement& select) {
    const auto limit = [&] {
      if (!tokens_.accept("LIMIT")) return false;
      if (!tokens_.accept("ALL")) select.limit = row_count();
      return true;
    };
    const bool is_limit_first = limit();
    if (tokens_.accept("OFFSET")) select.offset = row_count();
    if (!is_limit_first) limit();
    const bool has_unit = tokens_.peek().is("ROW") || tokens_.peek().is("ROWS");
    if (tokens_.peek(has_unit ? 1 : 0).is("FETCH")) {
      fail_at<Unsupported>(tokens_.location(),
                           "FETCH FIRST is not supported; use LIMIT and OFFSET");
    }
  }

  TokenStream& tokens_;
  Grammar grammar_;
  /// The statements of each WITH that is in scope, by name, with the innermost last.
  std::vector<std::pair<std::string, StatementPtr>> named_;
  std::size_t nesting_ = 0;
};

}  // namespace

SelectStatement parse_select(std::string_view text, const std::vector<Value>& params,
                             const Limits* limits) {
  TokenStream tokens(text, params, limits);
  SelectStatement statement = StatementParser::whole_statement(tokens);
  const bool has_semicolon = tokens.accept(";");
  if (tokens.peek().kind == Token::Kind::End) return statement;
  if (has_semicolon) tokens.refuse("more than one statement");
  tokens.fail_expecting("the end of the statement");
}

SelectStatement::Item parse_select_item(std::string_view text, const Limits* limits) {
  TokenStream tokens(text, {}, limits);
  SelectStatement::Item item = StatementParser(tokens).item();
  expect_end(tokens, "the end of the column");
  return item;
}

SelectStatement::OrderKey parse_order_key(std::string_view text, const Limits* limits) {
  TokenStream tokens(text, {}, limits);
  SelectStatement::OrderKey key = StatementParser(tokens).order_key(true);
  expect_end(tokens, "ASC, DESC, NULLS or the end of the key");
  return key;
}

}  // namespace lamella::internal::sql
