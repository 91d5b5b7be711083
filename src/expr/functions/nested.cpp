// The parts of lists, maps and structs.
//
// Taking a field commutes with taking elements, so `items[1].price` is bound as
// `items.price[1]`, and `map['k']` as the element of `map_values(map)` at the position of 'k' in
// `map_keys(map)`. Each of those is a Column, whose other leaves are then never read.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/projection.h"
#include "base/utf8.h"
#include "expr/bound/array_call.h"
#include "expr/bound/conditions.h"
#include "expr/bound/constant.h"
#include "expr/bound/program.h"
#include "expr/functions/characters.h"
#include "expr/functions/functions.h"
#include "expr/functions/variant.h"
#include "expr/vector/arrays.h"

namespace lamella::internal::expr {
namespace {

bool is_list(TypeId id) { return is_list_like(id) && id != TypeId::Map; }

/// Positions count from 1, or from -1 at the end.
Array take_elements(const BoundExpr& self, const Frame& frame) {
  const Array lists = run_as_array(self.operand(), frame);
  const Vector positions = self.operand(1).run(frame);
  const std::vector<Elements> elements = element_ranges(lists);
  std::vector<RowRef> rows(frame.size(), {RowRef::kNull, 0});
  (frame.wanted & positions.valid).for_each([&](std::size_t row) {
    const auto [first, count] = elements[row];
    const auto position = positions.as<std::uint64_t>()[row];
    const std::uint64_t index =
        positions.as<std::int64_t>()[row] < 0 ? count + position : position - 1;
    if (index < count) rows[row] = {0, static_cast<std::uint32_t>(first + index)};
  });
  return take(lists.data().children, rows);
}

BoundPtr element_at(const sql::ExprNode& source, const BoundPtr& lists, const BoundPtr& position) {
  Field element = lists->type().children[0];
  element.name = lists->field.name;
  element.nullable = true;
  return make_array_call(source, std::move(element), {lists, position}, take_elements,
                         BoundExpr::Kind::Element);
}

/// Returns lists whose elements lie end to end, and which are null but for `rows`. `ends` holds a 0
/// and then the end of each list.
Array lists_of(Field element, const Mask& rows, Buffer ends, Array elements) {
  element.type = elements.type();
  ArrayData lists{.type = std::make_shared<const Type>(
                      Type{.id = TypeId::List, .children = {std::move(element)}}),
                  .length = rows.size(),
                  .null_count = rows.size() - rows.count()};
  if (lists.null_count != 0) {
    lists.validity = Buffer::copy_of(
        {reinterpret_cast<const std::uint8_t*>(rows.words()), divide_up(rows.size(), 8)});
  }
  lists.values = std::move(ends);
  lists.children = {std::move(elements)};
  return make_array(std::move(lists));
}

/// Returns the part [first, end) of `count` things that a slice takes. Its bounds are both
/// included, and count from 1, or from -1 at the end.
std::pair<std::int64_t, std::int64_t> slice_range(std::int64_t count, std::int64_t from,
                                                  std::int64_t to) {
  const auto first = std::clamp<std::int64_t>(from < 0 ? count + from : from - 1, 0, count);
  return {first, std::clamp(to < 0 ? count + to + 1 : to, first, count)};
}

Array take_slices(const BoundExpr& self, const Frame& frame) {
  const Array lists = run_as_array(self.operand(), frame);
  const Vector from = self.operand(1).run(frame);
  const Vector to = self.operand(2).run(frame);
  const Mask rows = frame.wanted & validity(lists) & from.valid & to.valid;
  const std::vector<Elements> elements = element_ranges(lists);
  std::vector<RowRef> taken;
  MutableBuffer ends;
  *ends.extend<std::uint32_t>(1) = 0;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (rows.has(row)) {
      const auto [first, end] =
          slice_range(static_cast<std::int64_t>(elements[row].count), from.as<std::int64_t>()[row],
                      to.as<std::int64_t>()[row]);
      for (std::int64_t i = first; i < end; ++i) {
        taken.push_back({0, static_cast<std::uint32_t>(elements[row].first + i)});
      }
    }
    if (taken.size() > INT32_MAX) fail<ArrayTooLarge>("the slices overflow one array");
    *ends.extend<std::uint32_t>(1) = taken.size();
  }
  return lists_of(self.type().children[0], rows, std::move(ends).freeze(),
                  take(lists.data().children, taken));
}

BoundPtr slice_of(const sql::ExprNode& source, const BoundPtr& lists, const BoundPtr& from,
                  const BoundPtr& to) {
  return make_array_call(
      source, {lists->field.name, Type{.id = TypeId::List, .children = lists->type().children}},
      {lists, from, to}, take_slices, BoundExpr::Kind::Element);
}

/// Binds `text[from:to]`, or `text[at]`, whose one position is both bounds.
BoundPtr bind_text_slice(const Site& site) {
  std::vector<BoundPtr> operands{site.text(0), site.integer(1)};
  if (site.size() == 3) operands.push_back(site.integer(2));
  return site.call(TypeId::String, std::move(operands),
                   writing([](const Call& call, std::size_t row, std::string& out) {
                     const Text text = call[0].text(row);
                     const auto [first, end] =
                         slice_range(count_characters(text), integer_at(call, 1, row),
                                     integer_at(call, call.arguments.size() - 1, row));
                     out = characters(text, first, end);
                   }));
}

/// Returns the field at `path` within the value's type.
BoundPtr projected(const sql::ExprNode& source, const BoundPtr& value, sql::FieldPath path) {
  if (value->is_column() && value->stored->id != TypeId::Dictionary)
    return column_below(source, *value, path);
  if (value->kind == BoundExpr::Kind::Element && value->operands.size() == 3) {
    return slice_of(source, projected(source, value->operands[0], path), value->operands[1],
                    value->operands[2]);
  }
  if (value->kind == BoundExpr::Kind::Element) {
    path.insert(path.begin(), 0);
    return element_at(source, projected(source, value->operands[0], path), value->operands[1]);
  }
  return make_array_call(source, project_field(value->field, path), {value},
                         [path](const BoundExpr& self, const Frame& frame) {
                           return project_array(run_as_array(self.operand(), frame), path);
                         });
}

/// Returns what lies within any lists, and adds the steps to it to `path`.
const Type& within_lists(const Type& type, sql::FieldPath& path) {
  const Type* inner = &type;
  for (; is_list(inner->id); inner = &inner->children[0].type) path.push_back(0);
  return *inner;
}

/// Returns the keys or the values of maps, which may lie within lists.
template <std::size_t kSide>
BoundPtr bind_map_side(const Site& site) {
  sql::FieldPath path;
  if (within_lists(site[0]->type(), path).id != TypeId::Map) site.refuse(0, "a map");
  path.insert(path.end(), {0, kSide});
  return projected(site.node, site[0], std::move(path));
}

/// Returns the position of the first element of each list that equals `wanted`, or 0.
BoundPtr position_in(const sql::ExprNode& source, const BoundPtr& lists, const BoundPtr& wanted) {
  const bool is_constant = wanted->constant.has_value();
  Schema pair{{lists->type().children[0], wanted->field}};
  pair.fields[0].name = lists->field.name + "[]";
  const Program equality(compare(source, make_column(source, pair, {0}), sql::Comparison::Equal,
                                 is_constant ? wanted : make_column(*wanted->source, pair, {1})));
  const auto body = [equality, is_constant](const BoundExpr& self, const Frame& frame) {
    const Array array = run_as_array(self.operand(), frame);
    const std::vector<Elements> elements = element_ranges(array);
    const std::size_t begin = elements.empty() ? 0 : elements.front().first;
    const std::size_t end = elements.empty() ? 0 : elements.back().first + elements.back().count;
    const Vector sought = self.operand(1).run(frame);
    std::vector<Array> sides{array.child().slice(begin, end - begin)};
    if (!is_constant) {
      std::vector<RowRef> owners(end - begin, {RowRef::kNull, 0});
      frame.wanted.for_each([&](std::size_t row) {
        std::fill_n(owners.begin() + (elements[row].first - begin), elements[row].count,
                    RowRef{0, static_cast<std::uint32_t>(row)});
      });
      const Array values = to_array(sought, cheapest_layout(self.operand(1).type()));
      sides.push_back(take({&values, 1}, owners));
    }
    const Vector verdicts = equality.run(sides, end - begin);
    const Mask hits = verdicts.valid & verdicts.truth;
    Vector positions = tabulate<std::int64_t>(frame.size(), [&](std::size_t row) -> std::int64_t {
      const std::size_t first = elements[row].first - begin;
      const std::size_t last = first + elements[row].count;
      const std::size_t hit =
          first == last ? last : kernels::find_bit(hits.words(), first, last, true);
      return hit < last ? hit - first + 1 : 0;
    });
    positions.valid = validity(array) & sought.valid;
    return positions;
  };
  return make_bound({.source = source.shared_from_this(),
                     .field = Field{.type = {.id = TypeId::Int64}},
                     .operands = {lists, wanted},
                     .body = body});
}

BoundPtr look_up(const sql::ExprNode& source, const BoundPtr& maps, const BoundPtr& key) {
  return element_at(source, projected(source, maps, {0, 1}),
                    position_in(source, projected(source, maps, {0, 0}), key));
}

BoundPtr bind_map_contains(const Site& site) {
  if (site[0]->id() != TypeId::Map) site.refuse(0, "a map");
  return list_has(site.node, projected(site.node, site[0], {0, 0}), site[1]);
}

BoundPtr bind_array_length(const Site& site) {
  if (!is_list_like(site[0]->id())) site.refuse(0, "a list or a map");
  return list_length(site.node, site[0]);
}

/// Calls `add` with each part. An empty separator splits between characters.
template <class Add>
void split_text(std::string_view text, std::string_view separator, Add add) {
  while (true) {
    const bool takes_character = separator.empty() && !text.empty();
    const std::size_t end = takes_character ? next_character(text, 0) : text.find(separator);
    add(text.substr(0, end));
    if (end >= text.size()) return;
    text.remove_prefix(end + separator.size());
  }
}

BoundPtr bind_string_split(const Site& site) {
  const auto type = std::make_shared<const Type>(
      Type{.id = TypeId::List, .children = {{"element", {.id = TypeId::String}}}});
  const auto body = [type](const BoundExpr& self, const Frame& frame) {
    const Vector texts = self.operand().run(frame);
    const Vector separators = self.operand(1).run(frame);
    const Mask rows = frame.wanted & texts.valid;
    MutableBuffer heap;
    MutableBuffer part_ends;
    *part_ends.extend<std::uint32_t>(1) = 0;
    std::size_t part_count = 0;
    const auto add = [&](std::string_view part) {
      heap.append(bytes_of(part));
      if (std::max(heap.size(), ++part_count) > INT32_MAX) {
        fail<ArrayTooLarge>("the parts of the strings overflow one array");
      }
      *part_ends.extend<std::uint32_t>(1) = heap.size();
    };
    Buffer list_ends = tabulate<std::uint32_t>(frame.size() + 1, [&](std::size_t next) {
                         if (const std::size_t row = next - 1; next != 0 && rows.has(row)) {
                           separators.valid.has(row)
                               ? split_text(texts.text(row), separators.text(row), add)
                               : add(texts.text(row));
                         }
                         return part_count;
                       }).values;
    return lists_of(type->children[0], rows, std::move(list_ends),
                    make_array({.type = child_type(type, 0),
                                .length = part_count,
                                .values = std::move(part_ends).freeze(),
                                .heaps = {std::move(heap).freeze()}}));
  };
  return make_array_call(site.node, {.type = *type}, {site.text(0), site.text(1)}, body);
}

constexpr auto kNestedFunctions = std::to_array<Function>({
    of_nested("array_extract", 2, bind_subscript),
    of_nested("array_length", 1, bind_array_length),
    of_nested("array_slice", 3, bind_subscript),
    of_nested("cardinality", 1, bind_array_length),
    of_nested("list_extract", 2, bind_subscript),
    of_nested("list_slice", 3, bind_subscript),
    of_nested("map_contains", 2, bind_map_contains),
    of_nested("map_extract_value", 2, bind_subscript),
    of_nested("map_keys", 1, bind_map_side<0>),
    of_nested("map_values", 1, bind_map_side<1>),
    of_nested("struct_extract", 2, bind_subscript),
    {"split", 2, 2, bind_string_split},
    {"str_split", 2, 2, bind_string_split},
    {"string_split", 2, 2, bind_string_split},
    {"string_to_array", 2, 2, bind_string_split},
});

}  // namespace

std::span<const Function> nested_functions() { return kNestedFunctions; }

BoundPtr bind_member(const sql::ExprNode& member, const BoundPtr& value) {
  const auto key = [&] { return bind_literal(*sql::make_literal(member.name, member.location)); };
  if (is_json(*value)) return json_part(member, value, key());
  if (is_variant(*value) && !member.position) {
    return variant_path(member, value, std::array{variant::Step{member.name}});
  }
  sql::FieldPath path;
  if (member.position) {
    within_lists(value->type(), path);
    path.push_back(*member.position);
  } else if (value->id() == TypeId::Map && !sql::side_of_map(value->type(), member.name)) {
    return look_up(member, value, key());
  } else {
    path = sql::resolve_member(*value->source, value->type(), member.name, member.location);
  }
  return projected(member, value, std::move(path));
}

BoundPtr bind_subscript(const Site& site) {
  const BoundPtr& container = site[0];
  const bool is_slice = site.size() == 3;
  if (is_variant(*container) && !is_slice) return bind_variant_subscript(site);
  if (is_json(*container) && !is_slice) {
    return json_part(site.node, container,
                     is_integer(site[1]->id()) ? site.integer(1) : site.text(1));
  }
  if (container->id() == TypeId::String || container->id() == TypeId::Null)
    return bind_text_slice(site);
  if (is_slice) {
    if (!is_list(container->id())) site.refuse(0, "a list or a string");
    return slice_of(site.node, container, site.integer(1), site.integer(2));
  }
  if (is_list(container->id())) return element_at(site.node, container, site.integer(1));
  if (container->id() == TypeId::Map) return look_up(site.node, container, site[1]);
  if (container->id() != TypeId::Struct) site.refuse(0, "a list, a map, a struct or a string");
  const std::string* name = site.constant_text(1);
  if (name == nullptr) site.refuse(1, "the name of a field");
  return projected(site.node, container,
                   sql::resolve_member(*container->source, container->type(), *name,
                                       site.node.operand(1).location));
}

BoundPtr list_has(const sql::ExprNode& source, const BoundPtr& lists, const BoundPtr& wanted) {
  return make_test(source, position_in(source, lists, wanted), sql::Comparison::Greater, 0);
}

BoundPtr list_length(const sql::ExprNode& source, const BoundPtr& lists) {
  const auto body = [](const BoundExpr& self, const Frame& frame) {
    const Array array = run_as_array(self.operand(), frame);
    const std::vector<Elements> elements = element_ranges(array);
    Vector lengths = tabulate<std::int64_t>(array.size(), [&](std::size_t row) {
      return static_cast<std::int64_t>(elements[row].count);
    });
    lengths.valid = validity(array);
    return lengths;
  };
  sql::FieldPath leaf = sql::cheapest_leaf(lists->type());
  return make_bound({.source = source.shared_from_this(),
                     .field = Field{.type = {.id = TypeId::Int64}},
                     .operands = {leaf.empty() ? lists : projected(source, lists, std::move(leaf))},
                     .body = body});
}

}  // namespace lamella::internal::expr
