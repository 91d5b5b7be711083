#include "format/file_values.h"

#include <algorithm>

#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "format/carried_annotation.h"

namespace lamella::internal::format {
namespace {

template <class Suits>
std::optional<Array> member_named(const Array& group, std::string_view name, Suits suits) {
  const std::vector<Field>& members = group.type().children;
  const auto found = std::ranges::find(members, name, &Field::name);
  if (found == members.end() || !suits(value_type(found->type).id)) return std::nullopt;
  return group.child(found - members.begin());
}

bool is_set(const std::optional<Array>& member, std::size_t row) {
  return member && !member->is_null(row);
}

std::optional<std::int64_t> number_at(const std::optional<Array>& member, std::size_t row) {
  if (!is_set(member, row)) return std::nullopt;
  if (member->type().id == TypeId::Int32) return member->values<std::int32_t>()[row];
  return member->values<std::int64_t>()[row];
}

void visit_file_values(const Array& group, const std::function<void(const FileValue&)>& visit) {
  const auto is_number = [](TypeId id) { return id == TypeId::Int64 || id == TypeId::Int32; };
  const std::optional<Array> contents = member_named(group, "inline", is_string_like);
  const std::optional<Array> uri = member_named(group, "uri", is_string_like);
  const std::optional<Array> offset = member_named(group, "offset", is_number);
  const std::optional<Array> size = member_named(group, "size", is_number);
  for (std::size_t row = 0; row < group.size(); ++row) {
    if (group.is_null(row)) continue;
    visit({.has_inline_bytes = is_set(contents, row),
           .has_uri = is_set(uri, row) && !uri->bytes(row).empty(),
           .offset = number_at(offset, row),
           .size = number_at(size, row)});
  }
}

}  // namespace

bool is_file_type(const Field& field) {
  if (field.type.id != TypeId::Struct) return false;
  const std::optional<CarriedAnnotation> carried = carried_annotation(field.metadata);
  return carried && carried->logical.kind == LogicalKind::File;
}

bool holds_file_type(const Field& field) {
  return is_file_type(field) || std::ranges::any_of(field.type.children, holds_file_type);
}

void for_each_file_value(const Field& field, const Array& array,
                         const std::function<void(const FileValue&)>& visit) {
  if (is_file_type(field)) return visit_file_values(array, visit);
  if (!is_nested(field.type.id)) return;
  for (std::size_t i = 0; i < field.type.children.size(); ++i) {
    const Field& child = field.type.children[i];
    if (!holds_file_type(child)) continue;
    for_each_file_value(
        child, field.type.id == TypeId::Struct ? struct_field(array, i) : elements_of(array),
        visit);
  }
}

}  // namespace lamella::internal::format
