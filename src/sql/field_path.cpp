#include "sql/field_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "arrow/projection.h"
#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/secrets.h"
#include "sql/sql_text.h"
#include "sql/suggestion.h"
#include "sql/token_stream.h"
#include "variant/type.h"

namespace lamella::internal::sql {
namespace {

/// Building the index of a scope costs about as much as this many searches.
constexpr std::size_t kSearchesBeforeIndexing = 32;

std::vector<std::size_t> search_fields(const std::vector<Field>& fields, std::string_view name) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (equal_without_case(fields[i].name, name)) positions.push_back(i);
  }
  return positions;
}

/// Looks among the fields of `parent`, or among the columns if that is null.
std::optional<std::size_t> find_field(const Scope& scope, const Type* parent,
                                      std::string_view name) {
  const std::vector<Field>& fields = parent != nullptr ? parent->children : scope.schema().fields;
  std::vector<std::size_t> found =
      parent != nullptr ? search_fields(fields, name) : scope.find(name);
  const auto differs = [&](std::size_t position) { return fields[position].name != name; };
  if (!std::ranges::all_of(found, differs)) std::erase_if(found, differs);
  if (found.size() > 1) {
    fail<InvalidArgument>(R"(the name "{}" is ambiguous: it fits both "{}" and "{}")", name,
                          fields[found[0]].name, fields[found[1]].name);
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

/// Follows names from the columns down.
class Walk {
 public:
  Walk(const Scope& scope, FieldPath start) : scope_(scope), path_(std::move(start)) {}

  /// Returns how many names have been followed.
  std::size_t taken() const { return taken_; }

  /// The elements of a list are the list, so a path never ends with a step to those.
  FieldPath path() const {
    FieldPath path = path_;
    for (FieldPath parent = path; parent.size() > 1; path = parent) {
      parent.pop_back();
      if (!is_list_like(field_at(scope_.schema(), parent).type.id)) break;
    }
    return path;
  }

  /// Returns false at the first name that is unknown.
  bool follow(std::span<const std::string_view> names) {
    while (taken_ < names.size()) {
      const std::size_t count = take(names.subspan(taken_));
      if (count == 0) return false;
      taken_ += count;
    }
    return true;
  }

  /// Works as `follow` does, but first tries each run of the names as one name that holds dots.
  bool follow_with_dots(std::span<const std::string> parts) {
    for (std::size_t count = 0; !parts.empty(); parts = parts.subspan(count)) {
      for (count = std::min(parts.size(), kMostDotsInName + 1); count > 1; --count) {
        if (take_field(fmt::format("{}", fmt::join(parts.first(count), ".")))) break;
      }
      if (count > 1) continue;
      const std::span next = parts.first(std::min<std::size_t>(2, parts.size()));
      count = take(std::vector<std::string_view>(next.begin(), next.end()));
      if (count == 0) return false;
    }
    return true;
  }

  /// Steps to a column, to a field of the structs here, or to the keys or values of the maps here.
  /// Those may lie within lists.
  bool take_field(std::string_view name) {
    FieldPath inner = path_;
    const Type* parent = within_lists(inner);
    std::optional<std::size_t> position;
    if (parent != nullptr && is_variant_at(inner)) return false;
    if (parent == nullptr || parent->id == TypeId::Struct) {
      position = find_field(scope_, parent, name);
    } else if (parent->id == TypeId::Map) {
      inner.push_back(0);
      position = side_of_map(*parent, name);
    }
    if (!position) return false;
    inner.push_back(*position);
    path_ = std::move(inner);
    return true;
  }

  [[noreturn]] void fail_at_name(std::string_view name, std::string_view advice = "") const {
    const Schema& schema = scope_.schema();
    FieldPath inner = path_;
    const Type* parent = within_lists(inner);
    if (parent == nullptr) {
      fail<InvalidArgument>("unknown column \"{}\"{}{}", clipped(name), advice,
                            suggestion(schema.fields, name));
    }
    if (is_variant_at(inner)) {
      fail<InvalidArgument>(R"("{}" is a Variant, so only an expression can name its field "{}")",
                            dotted_name(schema, path_), clipped(name));
    }
    if (parent->id != TypeId::Struct) {
      fail<InvalidArgument>(R"("{}" is {}, not a struct, so it has no field "{}")",
                            dotted_name(schema, path_), to_string(type()), clipped(name));
    }
    fail<InvalidArgument>(R"(unknown field "{}" of "{}"{})", clipped(name),
                          dotted_name(schema, path_), suggestion(parent->children, name));
  }

 private:
  static constexpr std::size_t kMostDotsInName = 16;

  const Type& type() const { return field_at(scope_.schema(), path_).type; }

  /// A name after a Variant is one of its keys, even if that is "value" or "metadata".
  bool is_variant_at(const FieldPath& path) const {
    return variant::is_variant(field_at(scope_.schema(), path));
  }

  /// Extends `path` to what lies within any lists there, and returns that. It is null for no path.
  const Type* within_lists(FieldPath& path) const {
    if (path.empty()) return nullptr;
    const Type* inner = &type();
    for (; is_list_like(inner->id) && inner->id != TypeId::Map; inner = &inner->children[0].type) {
      path.push_back(0);
    }
    return inner;
  }

  /// Follows the first one or two of the names, and returns how many, or 0.
  std::size_t take(std::span<const std::string_view> names) {
    if (path_.empty() || !is_list_like(type().id)) return take_field(names[0]) ? 1 : 0;
    const Field& child = type().children[0];
    if (type().id == TypeId::Map) {
      const bool names_entries = names[0] == child.name || names[0] == "key_value";
      if (names_entries && names.size() > 1 && take_field(names[1])) return 2;
      return take_field(names[0]) ? 1 : 0;
    }
    const auto is_element = [&](std::string_view name) {
      return name == child.name || name == "element";
    };
    // The schema does not keep the name of the level between a list and its element.
    const bool names_both_levels = names.size() > 1 && is_element(names[1]);
    if ((!names_both_levels || names[0] != "list") && take_field(names[0])) return 1;
    if (!names_both_levels && !is_element(names[0])) return 0;
    path_.push_back(0);
    return names_both_levels ? 2 : 1;
  }

  const Scope& scope_;
  FieldPath path_;
  std::size_t taken_ = 0;
};

/// The parts of a reference that go by name, after any that go by position.
struct Names {
  explicit Names(const ExprNode& reference) {
    const ExprNode* node = &reference;
    for (; node != nullptr && !node->position;
         node = node->operands.empty() ? nullptr : &node->operand()) {
      nodes.insert(nodes.begin(), node);
      names.insert(names.begin(), node->name);
    }
    if (node != nullptr) start = path_of(*node);
  }

  FieldPath start;
  std::vector<const ExprNode*> nodes;
  std::vector<std::string_view> names;
};

/// Other languages put text in double quotes.
std::string advice_on_quotes(const ExprNode& name) {
  const auto& [text, offset] = name.location;
  if (!text || offset >= text->size() || (*text)[offset] != '"') return "";
  return "; double quotes are for names, and text goes in single quotes: " +
         sql_text(Value(clipped(name.name)));
}

/// The parts of a dotted path, or none if its quotes are malformed.
std::vector<std::string> split_path(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (text.substr(at).starts_with('"')) {
      std::optional<std::string> part = read_quoted(text, at);
      if (!part || (at < text.size() && text[at] != '.')) return {};
      parts.push_back(std::move(*part));
    } else {
      const std::size_t end = std::min(text.find('.', at), text.size());
      parts.emplace_back(text.substr(at, end - at));
      at = end;
    }
  }
  return parts;
}

}  // namespace

std::vector<std::size_t> Scope::find(std::string_view name) const {
  if (++searches_ <= kSearchesBeforeIndexing) return search_fields(schema_.fields, name);
  if (by_lower_name_.empty()) {
    for (std::size_t i = 0; i < schema_.fields.size(); ++i) {
      by_lower_name_[to_lower(schema_.fields[i].name)].push_back(i);
    }
  }
  const auto entry = by_lower_name_.find(to_lower(name));
  return entry != by_lower_name_.end() ? entry->second : std::vector<std::size_t>();
}

std::optional<std::size_t> side_of_map(const Type& map, std::string_view name) {
  const std::vector<Field>& sides = shown_children(map);
  if (name == "key" || name == sides[0].name) return 0;
  if (name == "value" || name == sides[1].name) return 1;
  return std::nullopt;
}

FieldPath resolve_column(const Scope& scope, std::string_view name) {
  if (const std::optional<std::size_t> whole = find_field(scope, nullptr, name)) return {*whole};
  std::vector<std::string> parts = split_path(name);
  if (parts.empty()) parts = {std::string(name)};
  const std::vector<std::string_view> names(parts.begin(), parts.end());
  Walk walk(scope, {});
  if (walk.follow(names)) return walk.path();
  if (Walk dotted(scope, {}); dotted.follow_with_dots(parts)) return dotted.path();
  walk.fail_at_name(walk.taken() == 0 ? name : names[walk.taken()]);
}

FieldPath resolve_name(const Scope& scope, std::string_view name) {
  FieldPath path = resolve_column(scope, name);
  if (lists_on_path(scope.schema().fields[path[0]].type, std::span(path).subspan(1)) != 0) {
    fail<InvalidArgument>("\"{}\" lies within a list or a map, so a row has no one value of it",
                          name);
  }
  return path;
}

FieldPath resolve_reference(const Scope& scope, const Expr& column) {
  if (!is_reference(column.node())) fail_at(column.node().location, "expected a column");
  const Names names(column.node());
  Walk walk(scope, names.start);
  if (blaming(column.node().location, [&] { return walk.follow(names.names); })) return walk.path();
  const ExprNode& unknown = *names.nodes[walk.taken()];
  return blaming(unknown.location, [&]() -> FieldPath {
    walk.fail_at_name(unknown.name, advice_on_quotes(unknown));
  });
}

std::optional<FieldPath> find_reference(const Scope& scope, const ExprNode& column) {
  if (column.position) return path_of(column);
  const Names names(column);
  Walk walk(scope, names.start);
  if (!blaming(column.location, [&] { return walk.follow(names.names); })) return std::nullopt;
  return walk.path();
}

FieldPath resolve_member(const ExprNode& value, const Type& type, std::string_view name,
                         const Location& location) {
  const Schema alone{{{clipped(sql_text(value)), type}}};
  const Scope scope(alone);
  return blaming(location, [&] {
    Walk walk(scope, {0});
    if (!walk.take_field(name)) walk.fail_at_name(name);
    const FieldPath path = walk.path();
    return FieldPath(path.begin() + 1, path.end());
  });
}

NodePtr reference_to(const Schema& schema, const FieldPath& path, const Location& location) {
  NodePtr node;
  const Type* parent = nullptr;
  for (const std::size_t position : path) {
    const Field& field = parent != nullptr ? parent->children[position] : schema.fields[position];
    const bool is_element =
        parent != nullptr && is_list_like(parent->id) && parent->id != TypeId::Map;
    node = make_reference(node, is_element ? "" : field.name, location, position);
    parent = &field.type;
  }
  return node;
}

NodePtr resolved(const NodePtr& node, const Scope& scope) {
  if (!is_reference(*node) || node->position) return node;
  return reference_to(scope.schema(), resolve_reference(scope, Expr(node)), node->location);
}

FieldPath path_of(const ExprNode& node) {
  if (!is_reference(node) || !node.position) return {};
  FieldPath path = node.operands.empty() ? FieldPath() : path_of(node.operand());
  path.push_back(*node.position);
  return path;
}

const Field& field_at(const Schema& schema, const FieldPath& path) {
  const Field* field = &schema.fields[path[0]];
  for (std::size_t i = 1; i < path.size(); ++i) field = &field->type.children[path[i]];
  return *field;
}

Field projected_field(const Schema& schema, const FieldPath& path) {
  return project_field(schema.fields[path[0]], std::span(path).subspan(1));
}

FieldPath cheapest_leaf(const Type& type) {
  const auto cost = [](const Field& field) {
    return is_nested(field.type.id) || is_string_like(field.type.id) ? SIZE_MAX
                                                                     : slot_width(field.type);
  };
  FieldPath path;
  std::size_t length = 0;
  for (const Type* at = &type; is_nested(at->id) && !at->children.empty();
       at = &at->children[path.back()].type) {
    path.push_back(std::ranges::min_element(at->children, {}, cost) - at->children.begin());
    if (at->id == TypeId::Struct) length = path.size();
  }
  path.resize(length);
  return path;
}

std::string dotted_name(const Schema& schema, const FieldPath& path) {
  const Field* field = &schema.fields[path[0]];
  std::string name = field->name;
  for (const std::size_t position : std::span(path).subspan(1)) {
    const bool is_named = field->type.id == TypeId::Struct;
    field = &field->type.children[position];
    if (is_named) name += '.' + field->name;
  }
  return name;
}

}  // namespace lamella::internal::sql
