// Names, SELECT, and the errors for text that is wrong or asks for too much.
#include <gtest/gtest.h>

#include "expr/predicate.h"
#include "expr/select_statement.h"
#include "lamella/error.h"

namespace lamella {
namespace {

const Schema& schema() {
  static const Schema kSchema{{
      {"origin", {TypeId::String}},
      {"delay", {TypeId::Int32}},
      {"day", {TypeId::Date32}},
      {"a", {.id = TypeId::Struct, .children = {{"b", {TypeId::Int8}}, {"c.d", {TypeId::Int8}}}}},
      {"a.b", {TypeId::Int8}},
      {"id", {TypeId::Int8}},
      {"ID", {TypeId::Int8}},
  }};
  return kSchema;
}

template <class Failure>
std::string failure_of(const std::string& text, const std::vector<Value>& params = {}) {
  try {
    if (text.starts_with("SELECT")) {
      parse_select(text, params);
    } else {
      bind_filter(sql(text, params), schema());
    }
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "no failure";
}

struct Fault {
  /// With @ before the place.
  std::string text;
  std::string reason;
};

template <class Failure>
void expect_faults(const std::vector<Fault>& faults) {
  for (auto [text, reason] : faults) {
    const std::size_t place = text.find('@');
    text.erase(place, 1);
    const std::string message = failure_of<Failure>(text);
    EXPECT_NE(message.find(reason), std::string::npos) << message;
    EXPECT_TRUE(message.ends_with("\n  " + text + "\n  " + std::string(place, ' ') + "^"))
        << message;
  }
}

TEST(Errors, point_at_malformed_text) {
  expect_faults<InvalidArgument>({
      {"@", "expected a column or a value"},
      {"delay > @", "but the text ends"},
      {"delay > 1 @delay", "expected AND, OR or the end"},
      {"(delay > 1@", "expected \")\""},
      {"origin = @'SEA", "string is not closed"},
      {"delay > 1 @/* x", "comment is not closed"},
      {"delay > @1x", "number is malformed"},
      {"delay > 1 @&& TRUE", "AND, OR and NOT"},
      {"delay IS @1", "expected NULL"},
      {"delay BETWEEN 1 @OR 2", "expected AND"},
      {"delay > @?", "expected 1 parameter,"},
      {"day > DATE @'2023-02-29'", "is not a date"},
      {"day > @300::TINYINT", "out of range for int8"},
      {"SELECT day@", "expected FROM"},
      {"SELECT * FROM @t.parquet", "needs single quotes"},
      {"SELECT * FROM t LIMIT @-1", "whole number"},
  });
  EXPECT_NE(failure_of<InvalidArgument>("delay > ?", {1, 2}).find("but got 2"), std::string::npos);
  EXPECT_NE(failure_of<InvalidArgument>("delay IN ?", {1}).find("a list"), std::string::npos);
}

TEST(Errors, point_at_wrong_names_and_types) {
  expect_faults<InvalidArgument>({
      {"delay > 1 AND @orign = 'SEA'", R"(unknown column "orign"; did you mean "origin"?)"},
      {"FALSE AND @dealy = 1", R"(did you mean "delay"?)"},
      {"a.@bb = 1", R"(unknown field "bb" of "a"; did you mean "b"?)"},
      {"delay.@x = 1", "not a struct"},
      {"@Id = 1", "ambiguous"},
      {"delay IN (1, @'x')", "'x' is not a number"},
      {"origin > @5", "cannot compare"},
      {"day = @delay", "cannot compare"},
      {"@delay", "expected a condition"},
      {"@delay LIKE '1%'", "LIKE needs strings"},
      {"origin LIKE 'a!' ESCAPE @'!'", "ends in its escape"},
      {"len(@delay) > 1", "needs a list"},
  });
}

TEST(Errors, refuse_other_sql_by_name) {
  expect_faults<Unsupported>({
      {"delay @+ 1 > 2", "arithmetic"},
      {"@lower(origin) = 'a'", "the function lower()"},
      {"origin NOT @ILIKE 'a'", "ILIKE"},
      {"delay IN (@SELECT 1)", "a subquery"},
      {"@delay::DOUBLE > 1", "a cast"},
      {"day > @INTERVAL '1 day'", "INTERVAL"},
      {"SELECT @count(*) FROM t", "the function count()"},
      {"SELECT @DISTINCT a FROM t", "DISTINCT"},
      {"SELECT @1 FROM t", "anything but columns"},
      {"SELECT * FROM t @x LEFT JOIN u ON a = b", "a join"},
      {"SELECT * FROM t@, u", "a join"},
      {"SELECT * FROM t @x WHERE a", "a table alias"},
      {"SELECT * FROM @(SELECT * FROM t)", "a subquery"},
      {"SELECT * FROM t @GROUP BY a, b", "GROUP BY"},
      {"SELECT * FROM t WHERE a @order by b", "ORDER BY"},
      {"SELECT * FROM t; @SELECT * FROM u", "more than one statement"},
  });
}

TEST(Errors, quote_only_the_text_near_the_place) {
  EXPECT_TRUE(failure_of<InvalidArgument>("TRUE AND\n\t'éé' = #\nOR TRUE")
                  .ends_with("\n   'éé' = #\n          ^"));
  const std::string blanks(48, ' ');
  EXPECT_TRUE(
      failure_of<InvalidArgument>("TRUE" + blanks + "#" + blanks + "TRUE")
          .ends_with("\n  ..." + blanks + "#" + blanks.substr(1) + "...\n     " + blanks + "^"));
}

TEST(Errors, cap_nesting) {
  const auto repeated = [](const std::string& text) {
    std::string all;
    for (int i = 0; i < 20'000; ++i) all += text;
    return all;
  };
  for (const std::string& text : {repeated("("), repeated("NOT "), repeated("len("),
                                  "a" + repeated(".b"), "id" + repeated(" IS TRUE")}) {
    EXPECT_NE(failure_of<InvalidArgument>(text).find("levels deep"), std::string::npos);
  }
  Expr deep = col("id");
  EXPECT_THROW(for (int i = 0; i < 1000; ++i) deep = !deep, InvalidArgument);
  EXPECT_EQ(failure_of<InvalidArgument>(repeated("id > 1 AND ") + "TRUE"), "no failure");
}

TEST(Names, prefer_whole_and_exact_matches) {
  EXPECT_EQ(resolve_name(schema(), "a.b"), FieldPath{4});
  EXPECT_EQ(resolve_name(schema(), R"("a".b)"), (FieldPath{3, 0}));
  EXPECT_EQ(resolve_name(schema(), R"(A."c.d")"), (FieldPath{3, 1}));
  EXPECT_EQ(resolve_name(schema(), "ID"), FieldPath{6});
  EXPECT_EQ(resolve_reference(schema(), sql("a.b")), (FieldPath{3, 0}));
  EXPECT_EQ(resolve_reference(schema(), col("a.b")), FieldPath{4});
  EXPECT_EQ(dotted_name(schema(), {3, 0}), "a.b");
  for (const char* name : {"", "a.", "\"a", "\"a\"b", "x.y"}) {
    EXPECT_THROW(resolve_name(schema(), name), InvalidArgument) << name;
  }
}

TEST(Expr, prints_as_sql) {
  EXPECT_EQ(
      to_string(col("from") == "it's" && (col("a").field("b c") > 0.5 || col("x").is_not_null())),
      R"("from" = 'it''s' AND (a."b c" > 0.5e0 OR x IS NOT NULL))");
}

TEST(Select, takes_every_clause) {
  const SelectStatement select = parse_select(
      R"(select *, a.b AS "x y", date d from 'it''s.parquet' where delay > ? limit ? offset 3;)",
      {60, 10});
  ASSERT_EQ(select.items.size(), 3U);
  EXPECT_FALSE(select.items[0].expr);
  EXPECT_EQ(to_string(select.items[1].expr.value()), "a.b");
  EXPECT_EQ(select.items[1].alias, "x y");
  EXPECT_EQ(select.items[2].alias, "d");
  EXPECT_TRUE(select.from_is_path);
  EXPECT_EQ(select.from, "it's.parquet");
  EXPECT_EQ(to_string(select.where.value()), "delay > 60");
  EXPECT_EQ(select.limit, 10U);
  EXPECT_EQ(select.offset, 3U);

  const SelectStatement plain = parse_select("SELECT limit FROM t OFFSET 1", {});
  EXPECT_FALSE(plain.from_is_path || plain.where || plain.limit);
  EXPECT_EQ(plain.offset, 1U);
}

}  // namespace
}  // namespace lamella
