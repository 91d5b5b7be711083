#include "write/sort_by.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "format/geo_metadata.h"
#include "variant/type.h"

namespace lamella::internal::write {
namespace {

bool take_last_word(std::string_view& text, std::string_view word) {
  if (text.size() <= word.size()) return false;
  const std::size_t start = text.size() - word.size();
  if (!is_space(text[start - 1]) || !equal_without_case(text.substr(start), word)) return false;
  text = trimmed(text.substr(0, start));
  return true;
}

/// Returns the rest of a dotted name that goes on below the field, from its dot.
std::optional<std::string_view> name_below(std::string_view name, const Field& field) {
  if (!name.starts_with(field.name)) return std::nullopt;
  name.remove_prefix(field.name.size());
  return name.empty() || name[0] == '.' ? std::optional(name) : std::nullopt;
}

/// Returns the path from a Variant's group to the flat `typed_value` of keys such as ".user.id". It
/// is empty if they are not shredded.
sql::FieldPath shredded_leaf(const Type& group, std::string_view keys) {
  const std::optional<std::size_t> position = variant::find_child(group, variant::kTypedName);
  if (!position) return {};
  const Type& typed = group.children[*position].type;
  if (keys.empty()) return is_nested(typed.id) ? sql::FieldPath() : sql::FieldPath{*position};
  for (std::size_t i = 0; typed.id == TypeId::Struct && i < typed.children.size(); ++i) {
    const auto rest = name_below(keys.substr(1), typed.children[i]);
    sql::FieldPath leaf = rest ? shredded_leaf(typed.children[i].type, *rest) : sql::FieldPath();
    if (leaf.empty()) continue;
    leaf.insert(leaf.begin(), {*position, i});
    return leaf;
  }
  return {};
}

/// Returns no value unless the name leads into a Variant, and then its leaf's path, or an empty
/// one.
std::optional<sql::FieldPath> find_variant_leaf(const std::vector<Field>& fields,
                                                std::string_view name) {
  if (std::ranges::count(fields, name, &Field::name) != 0) return std::nullopt;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::optional<std::string_view> rest = name_below(name, fields[i]);
    if (!rest || fields[i].type.id != TypeId::Struct) continue;
    std::optional<sql::FieldPath> leaf =
        variant::is_variant(fields[i])
            ? shredded_leaf(fields[i].type, *rest)
            : find_variant_leaf(fields[i].type.children, rest->substr(1));
    if (leaf && !leaf->empty()) leaf->insert(leaf->begin(), i);
    if (leaf) return leaf;
  }
  return std::nullopt;
}

/// SQL's parser would not do, since here a name needs no quotes, whatever it holds. The term's path
/// is empty if it names a part of a Variant that is not shredded.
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
  if (std::optional<sql::FieldPath> leaf = find_variant_leaf(schema.fields, text)) {
    return {std::move(*leaf), is_descending, nulls_first};
  }
  sql::FieldPath path = sql::resolve_name(schema, text);
  if (const Type& type = sql::field_at(schema, path).type; is_nested(value_type(type).id)) {
    fail<Unsupported>("cannot sort by \"{}\", which is {}", text, to_string(type));
  }
  const std::optional<geo::Edges> edges = format::edges_of(sql::field_at(schema, path));
  return {std::move(path), is_descending, nulls_first, edges};
}

}  // namespace

std::vector<SortTerm> parse_sort_by(const Schema& schema, std::span<const std::string> sort_by,
                                    UnshreddedPaths unshredded) {
  if (sort_by.empty()) return {};
  Schema typed = schema;
  format::apply_geo(typed);
  std::vector<SortTerm> terms;
  for (const std::string& text : sort_by) {
    SortTerm term = parse_term(typed, text);
    if (term.path.empty()) {
      if (unshredded == UnshreddedPaths::Refused) refuse_unshredded("sort_by", text);
      continue;
    }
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
