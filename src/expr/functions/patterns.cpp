// Searching text: LIKE, its special cases, and regular expressions.
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "arrow/type_traits.h"
#include "expr/bound/conditions.h"
#include "expr/bound/constant.h"
#include "expr/functions/characters.h"
#include "expr/functions/plain_regexp.h"
#include "sql/literal.h"

namespace lamella::internal::expr {
namespace {

template <class Test>
Vector rows_where(const Call& call, Test test) {
  Mask truth(call.size(), false);
  call.rows.for_each([&](std::size_t row) {
    if (test(row)) truth.add(row);
  });
  return {.truth = std::move(truth)};
}

const std::string* known_bytes(const BoundExpr& expr) {
  return expr.constant && sql::is_bytes(sql::family_of(*expr.constant))
             ? &sql::bytes_value(*expr.constant)
             : nullptr;
}

/// Returns the pattern that matches just `text`, given a backslash as the escape.
std::string escaped_for_like(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c == '%' || c == '_' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

/// A constant needle makes it a LIKE with these wildcards, which searches many strings at once.
BoundPtr bind_search(const Site& site, const char* before, const char* after,
                     bool (*test)(Text text, Text needle)) {
  // A constant prefix is a range of keys, which blobs have too.
  const bool takes_blobs = *before == '\0' && site[1]->constant && site[0]->lane() == Lane::Bytes;
  const BoundPtr text = takes_blobs ? site[0] : site.text(0);
  const BoundPtr needle = takes_blobs && site[1]->lane() == Lane::Bytes ? site[1] : site.text(1);
  if (const std::string* known = known_bytes(*needle)) {
    return is_like(site.node, text, {before + escaped_for_like(*known) + after, "\\"});
  }
  return site.call(TypeId::Boolean, {text, needle}, [test](Call& call) {
    return rows_where(call,
                      [&](std::size_t row) { return test(call[0].text(row), call[1].text(row)); });
  });
}

BoundPtr bind_starts_with(const Site& site) {
  return bind_search(site, "", "%",
                     [](Text text, Text needle) { return text.starts_with(needle); });
}
BoundPtr bind_ends_with(const Site& site) {
  return bind_search(site, "%", "", [](Text text, Text needle) { return text.ends_with(needle); });
}
BoundPtr bind_contains(const Site& site) {
  return bind_search(site, "%", "%",
                     [](Text text, Text needle) { return text.find(needle) != Text::npos; });
}

Vector like_by_row(Call& call, const std::string& escape) {
  std::optional<filter::LikePattern> pattern;
  Text compiled;
  return rows_where(call, [&](std::size_t row) {
    if (!pattern || compiled != call[1].text(row)) {
      compiled = call[1].text(row);
      try {
        pattern.emplace(compiled, escape);
      } catch (const InvalidArgument& error) {
        call.reject(row, error.reason());
      }
    }
    return pattern->matches(call[0].text(row));
  });
}

re2::StringPiece piece_of(Text text) { return {text.data(), text.size()}; }

struct Regexp {
  /// Null if the pattern or the options are NULL.
  std::shared_ptr<const RE2> program{};
  std::optional<PlainRegexp> plain{};
  bool is_global = false;
};

/// The whole of a match, and then its groups.
using Pieces = std::array<re2::StringPiece, PlainRegexp::Groups().size()>;

/// Finds groups in the texts of one call. It leaves them all to RE2 once backtracking has given up
/// more often than it has answered.
class GroupFinder {
 public:
  explicit GroupFinder(const Regexp& regexp) : regexp_(regexp) {}

  const Regexp& regexp() const { return regexp_; }

  /// Returns whether the text has a match, and sets the first `count` pieces to those of the first.
  bool search(Text text, Pieces& pieces, int count) {
    if (regexp_.plain && patience_ > 0) {
      PlainRegexp::Groups groups;
      if (const std::optional<bool> has_match = regexp_.plain->search(text, groups)) {
        ++patience_;
        std::transform(groups.begin(), groups.begin() + count, pieces.begin(), piece_of);
        return *has_match;
      }
      --patience_;
    }
    return regexp_.program->Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, pieces.data(),
                                  count);
  }

 private:
  const Regexp& regexp_;
  std::int64_t patience_ = 16;
};

/// The pattern is the second argument, and the options, if given, are at `options_index`.
Regexp compile(const Site& site, std::size_t options_index) {
  const std::string none;
  const std::string* pattern = site.constant_text(1);
  const std::string* letters =
      options_index < site.size() ? site.constant_text(options_index) : &none;
  Regexp regexp;
  if (pattern == nullptr || letters == nullptr) return regexp;
  RE2::Options options;
  options.set_log_errors(false);
  for (const char letter : *letters) {
    if (letter == 'c' || letter == 'i') {
      options.set_case_sensitive(letter == 'c');
    } else if (letter == 's' || letter == 'm' || letter == 'n' || letter == 'p') {
      options.set_dot_nl(letter == 's');
    } else if (letter == 'l') {
      options.set_literal(true);
    } else if (letter == 'g' && site.node.name == "regexp_replace") {
      regexp.is_global = true;
    } else {
      sql::fail_at(site.node.operand(options_index).location,
                   "the options are i, c, s, m, n, p and l, and for regexp_replace(), g");
    }
  }
  regexp.program = std::make_shared<const RE2>(*pattern, options);
  if (!regexp.program->ok()) {
    sql::fail_at(site.node.operand(1).location, "the regular expression is malformed: {}",
                 regexp.program->error());
  }
  if (letters->empty()) regexp.plain = PlainRegexp::compile(*pattern);
  return regexp;
}

BoundPtr bind_matches(const Site& site) {
  const BoundPtr text = site.text(0);
  const Regexp regexp = compile(site, 2);
  if (!regexp.program) return site.null(TypeId::Boolean);
  const auto anchor = site.node.name == "regexp_matches" ? RE2::UNANCHORED : RE2::ANCHOR_BOTH;
  return site.call(TypeId::Boolean, {text}, [regexp, anchor](Call& call) {
    return rows_where(call, [&](std::size_t row) {
      const re2::StringPiece piece = piece_of(call[0].text(row));
      return regexp.program->Match(piece, 0, piece.size(), anchor, nullptr, 0);
    });
  });
}

/// Returns whether there was a match.
bool replace_first(GroupFinder& finder, Text text, re2::StringPiece replacement,
                   std::string& result) {
  Pieces pieces;
  const int count = RE2::MaxSubmatch(replacement) + 1;
  if (!finder.search(text, pieces, count)) {
    result = text;
    return false;
  }
  const std::size_t start = pieces[0].data() - text.data();
  result = text.substr(0, start);
  finder.regexp().program->Rewrite(&result, replacement, pieces.data(), count);
  result += text.substr(start + pieces[0].size());
  return true;
}

void replace_matches(Call& call, GroupFinder& finder, std::string_view text,
                     re2::StringPiece replacement, std::string& result) {
  const Regexp& regexp = finder.regexp();
  const auto replace = [&](re2::StringPiece by) -> std::size_t {
    if (!regexp.is_global) return replace_first(finder, text, by, result) ? 1 : 0;
    result = text;
    return RE2::GlobalReplace(&result, *regexp.program, by);
  };
  if ((text.size() + 1) * replacement.size() <= kMaxGrowth / 16) {
    replace(replacement);
    return call.grow(1, result.size() - std::min(result.size(), text.size()));
  }
  // RE2 cannot be stopped midway, so a result that may be huge is sized up by a dry run.
  call.grow(replace(""), replacement.size());
  const std::size_t groups = std::ranges::count(replacement, '\\');
  if (groups > 1) call.grow(groups - 1, text.size() - result.size());
  replace(replacement);
}

BoundPtr bind_regexp_replace(const Site& site) {
  const BoundPtr text = site.text(0);
  const BoundPtr rewrite = site.text(2);
  const Regexp regexp = compile(site, 3);
  if (!regexp.program) return site.null(TypeId::String);
  const std::string* known = known_bytes(*rewrite);
  std::string fault;
  if (known != nullptr && !regexp.program->CheckRewriteString(*known, &fault)) {
    sql::fail_at(site.node.operand(2).location, "the replacement is malformed: {}", fault);
  }
  const auto kernel = [regexp, is_checked = known != nullptr](Call& call) {
    TextBuilder texts(call.size());
    GroupFinder finder(regexp);
    std::string result;
    call.rows.for_each([&](std::size_t row) {
      const re2::StringPiece replacement = piece_of(call[1].text(row));
      if (!is_checked && !regexp.program->CheckRewriteString(replacement, &result)) {
        call.reject(row, "a malformed replacement");
      }
      replace_matches(call, finder, call[0].text(row), replacement, result);
      texts.set(row, result);
    });
    return std::move(texts).finish();
  };
  return site.call({.id = TypeId::String}, {text, rewrite}, kernel, throws_if(known == nullptr));
}

BoundPtr bind_regexp_extract(const Site& site) {
  constexpr int kLastGroup = 9;
  const BoundPtr text = site.text(0);
  const Regexp regexp = compile(site, 3);
  const std::int64_t group = site.size() > 2 ? constant_integer(*site.integer(2)).value_or(-1) : 0;
  if (group < 0 || group > kLastGroup) {
    sql::fail_at(site.node.operand(2).location, "the group must be a constant from 0 to {}",
                 kLastGroup);
  }
  if (!regexp.program) return site.null(TypeId::String);
  return site.call(TypeId::String, {text}, [regexp, group](Call& call) {
    TextBuilder texts(call.size());
    GroupFinder finder(regexp);
    Pieces groups;
    call.rows.for_each([&](std::size_t row) {
      if (finder.search(call[0].text(row), groups, static_cast<int>(group) + 1)) {
        texts.set(row, {groups[group].data(), groups[group].size()});
      }
    });
    return std::move(texts).finish();
  });
}

constexpr auto kPatterns = std::to_array<Function>({
    {"starts_with", 2, 2, bind_starts_with},
    {"prefix", 2, 2, bind_starts_with},
    {"ends_with", 2, 2, bind_ends_with},
    {"suffix", 2, 2, bind_ends_with},
    {"contains", 2, 2, bind_contains},
    {"regexp_matches", 2, 3, bind_matches},
    {"regexp_full_match", 2, 3, bind_matches},
    {"regexp_replace", 3, 4, bind_regexp_replace},
    {"regexp_extract", 2, 4, bind_regexp_extract},
});

}  // namespace

BoundPtr bind_like(const Site& site) {
  if (is_geometry(site[0]->field)) site.refuse(0, "a string, such as st_astext gives");
  const bool ignores_case = site.node.kind == sql::ExprNode::Kind::ILike;
  if (const BoundExpr& column = *site[0]; !ignores_case && column.is_column() &&
                                          column.lane() != Lane::Bytes &&
                                          !column.is_always_null()) {
    sql::fail_at(column.source->location, "LIKE needs strings, but \"{}\" is {}", column.field.name,
                 to_string(value_type(*column.stored)));
  }
  const auto operand = [&](std::size_t index) {
    if (ignores_case) return change_case(site, site.text(index), false);
    return site[index]->lane() == Lane::Bytes ? site[index] : site.text(index);
  };
  const BoundPtr text = operand(0);
  const BoundPtr pattern = operand(1);
  std::string escape;
  if (site.size() > 2) {
    if (site.constant_text(2) == nullptr) return site.null(TypeId::Boolean);
    escape = *known_bytes(*operand(2));
  }
  const std::string* known = known_bytes(*pattern);
  filter::LikePattern compiled = sql::blaming(site.node.operands.back()->location, [&] {
    return filter::LikePattern(known != nullptr ? Text(*known) : Text(), escape);
  });
  if (known != nullptr) return is_like(site.node, text, std::move(compiled));
  return site.call(
      {.id = TypeId::Boolean}, {text, pattern},
      [escape](Call& call) { return like_by_row(call, escape); }, throws_if(!escape.empty()));
}

std::span<const Function> pattern_functions() { return kPatterns; }

}  // namespace lamella::internal::expr
