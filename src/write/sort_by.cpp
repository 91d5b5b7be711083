#include "write/sort_by.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "format/geo_metadata.h"

namespace lamella::internal::write {
namespace {

bool take_last_word(std::string_view& text, std::string_view word) {
  if (text.size() <= word.size()) return false;
  const std::size_t start = text.size() - word.size();
  if (!is_space(text[start - 1]) || !equal_without_case(text.substr(start), word)) return false;
  text = trimmed(text.substr(0, start));
  return true;
}

/// SQL's parser would not do, since here a name needs no quotes, whatever it holds.
SortTerm parse_term(const Schema& schema, std::string_view text) {
  bool is_descending = false;
  bool nulls_first = false;
  if (std::ranges::count(schema.fields, text, &Field::name) == 0) {
    text = trimmed(text);
    std::string_view rest = text;
    const bool is_first = take_last_word(rest, "FIRST");
    if ((is_first || take_last_word(rest, "LAST")) && take_last_word(rest, "NULLS")) {
      nulls_first = is_first;
      text = rest;
    }
    is_descending = take_last_word(text, "DESC");
    if (!is_descending) take_last_word(text, "ASC");
  }
  sql::FieldPath path = sql::resolve_name(schema, text);
  if (const Type& type = sql::field_at(schema, path).type; is_nested(value_type(type).id)) {
    fail<Unsupported>("cannot sort by \"{}\", which is {}", text, to_string(type));
  }
  const std::optional<geo::Edges> edges = format::edges_of(sql::field_at(schema, path));
  return {std::move(path), is_descending, nulls_first, edges};
}

}  // namespace

std::vector<SortTerm> parse_sort_by(const Schema& schema, std::span<const std::string> sort_by) {
  if (sort_by.empty()) return {};
  Schema typed = schema;
  format::apply_geo(typed);
  std::vector<SortTerm> terms;
  for (const std::string& text : sort_by) {
    SortTerm term = parse_term(typed, text);
    // A column that comes again finds only ties.
    if (std::ranges::count(terms, term.path, &SortTerm::path) == 0)
      terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<format::SortingColumn> sorting_columns(std::span<const SortTerm> terms,
                                                   std::span<const Leaf> leaves) {
  std::vector<format::SortingColumn> columns;
  for (const SortTerm& term : terms) {
    const auto found = std::ranges::find_if(leaves, [&](const Leaf& leaf) {
      return std::ranges::equal(leaf.path, term.path, {}, &Leaf::PathPart::index);
    });
    if (found->storage.order == format::SortOrder::None) break;
    columns.push_back(
        {static_cast<std::int32_t>(found - leaves.begin()), term.is_descending, term.nulls_first});
  }
  return columns;
}

}  // namespace lamella::internal::write
