#include "file/fixed_lists.h"

#include <algorithm>
#include <span>

#include "arrow/type_traits.h"

namespace lamella::internal::file {
namespace {

std::size_t first_leaf_under(const format::SchemaNode& node) {
  return node.children.empty() ? node.leaf : first_leaf_under(node.children.front());
}

/// Returns whether the lists above the leaf all have fixed sizes, whose product is `entries`.
bool has_fixed_entries(std::span<const format::SchemaNode> nodes, std::span<const Field> fields,
                       std::size_t leaf, std::uint64_t entries) {
  const auto after = std::ranges::upper_bound(nodes, leaf, {}, first_leaf_under);
  if (after == nodes.begin() || nodes.size() != fields.size()) return false;
  const format::SchemaNode& node = after[-1];
  if (node.is_leaf()) return node.leaf == leaf && entries == 1;
  const Type& type = fields[after - nodes.begin() - 1].type;
  if (is_list_like(type.id)) {
    if (type.id != TypeId::FixedList || type.fixed_size <= 0) return false;
    if (entries % type.fixed_size != 0) return false;
    entries /= type.fixed_size;
  }
  return has_fixed_entries(node.children, type.children, leaf, entries);
}

}  // namespace

std::optional<std::uint64_t> fixed_entries_per_row(const ParquetFile& file, std::size_t row_group,
                                                   std::size_t leaf,
                                                   const format::ColumnChunk& chunk) {
  const std::uint64_t rows = file.footer().row_groups()[row_group].row_count;
  if (rows == 0 || chunk.entry_count % rows != 0) return std::nullopt;
  const std::uint64_t entries = chunk.entry_count / rows;
  if (!has_fixed_entries(file.nodes(), file.stored_schema().fields, leaf, entries))
    return std::nullopt;
  return entries;
}

}  // namespace lamella::internal::file
