#include "query/union_all.h"

#include <utility>

#include "arrow/trim.h"
#include "arrow/type_traits.h"
#include "format/carried_annotation.h"
#include "format/geo_metadata.h"
#include "scan/spec/match_fields.h"

namespace lamella::internal::query {
namespace {

/// Returns the field of a branch's column, or null if it lacks one or gives a NULL without a type.
const Field* typed_field(const LogicalQuery& branch, std::size_t column) {
  if (column == scan::kNoMatch) return nullptr;
  const QueryStage& stage = branch.stages().back();
  const Field& field = stage.schema->fields[column];
  const bool is_bare_null = !stage.passes_through() && stage.outputs[column]->is_always_null() &&
                            stage.outputs[column]->source->kind == sql::ExprNode::Kind::Literal &&
                            !stage.outputs[column]->source->type;
  return is_bare_null || field.type.id == TypeId::Null ? nullptr : &field;
}

/// Nested types unite as those of a table's files do.
std::optional<Type> type_of_both(const Type& a, const Type& b) {
  if (!is_nested(a.id) && !is_nested(b.id)) {
    return expr::common_type(expr::computing_type(a), expr::computing_type(b));
  }
  const auto part = [](const Type& type) {
    return BatchSource{.schema = std::make_shared<const Schema>(Schema{{{.type = type}}})};
  };
  try {
    return table::united_schema(std::vector{part(a), part(b)}).fields[0].type;
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
}

Metadata metadata_of_both(const Field& a, const Field& b, const sql::Location& location) {
  if (is_geometry(a) && is_geometry(b)) {
    const std::optional<std::string> ours = format::reference_system(a, {});
    const std::optional<std::string> theirs = format::reference_system(b, {});
    if (ours == theirs)
      return metadata_of_values(format::edges_of(b) > format::edges_of(a) ? b : a);
    sql::fail_at(
        location,
        "UNION cannot mix {} and {} in the column \"{}\"; cast both to BLOB for their bytes",
        ours.value_or(""), theirs.value_or(""), a.name);
  }
  const Metadata kept = format::metadata_of_result(a);
  return kept == format::metadata_of_result(b) ? kept : Metadata();
}

void unite(Field& common, const Field& other, const sql::Location& location) {
  // The entries of two ordered dictionaries have no common order.
  const bool is_same = common.type == other.type && !is_ordered_dictionary(other.type);
  if (!is_same || common.metadata != other.metadata) {
    common.metadata = metadata_of_both(common, other, location);
  }
  if (is_same) return;
  const std::optional<Type> type = type_of_both(common.type, other.type);
  if (!type) {
    sql::fail_at(location,
                 "UNION cannot mix {} with {} in the column \"{}\"; give one of them a CAST",
                 to_string(common.type), to_string(other.type), common.name);
  }
  common.type = *type;
}

/// Returns the names of the result's columns, as fields without types.
std::vector<Field> united_names(std::span<const LogicalQuery> branches, bool by_name,
                                const sql::Location& location) {
  std::vector<Field> names;
  for (const LogicalQuery& branch : branches) {
    const std::vector<Field>& fields = branch.schema()->fields;
    if (!by_name && &branch != branches.data()) {
      if (fields.size() == names.size()) continue;
      sql::fail_at(
          location,
          "the branches of UNION have {} and {} columns; UNION ALL BY NAME pairs them by name",
          names.size(), fields.size());
    }
    const std::vector<std::size_t> matches = scan::match_fields(fields, names);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (matches[i] == scan::kNoMatch) names.push_back({fields[i].name});
    }
  }
  return names;
}

/// Gives the branch the union's columns. The operator turns what a cast leaves, which is the layout
/// of strings, the name of a zone and the types within a nested value.
void fit_branch(LogicalQuery& branch, std::span<const std::size_t> columns, const Schema& united,
                const sql::Location& location) {
  std::vector<ResultItem> items;
  for (const Field& common : united.fields) {
    const std::size_t column = columns[items.size()];
    const Field* own = typed_field(branch, column);
    sql::NodePtr value = own != nullptr ? sql::reference_to(*branch.schema(), {column}, location)
                                        : sql::make_literal(Value(), location);
    const Type type = expr::computing_type(common.type);
    if (own != nullptr && own->type != common.type && !is_nested(type.id) &&
        (expr::computing_type(own->type) != type || !is_string_like(type.id))) {
      value = sql::make_cast(value, type);
    }
    items.push_back({std::move(value), common.name});
  }
  branch.select(items);
}

}  // namespace

LogicalQuery union_all(std::vector<LogicalQuery> branches, bool by_name,
                       const sql::Location& location) {
  Schema united{united_names(branches, by_name, location)};
  std::vector<std::vector<std::size_t>> columns;
  for (const LogicalQuery& branch : branches) {
    const std::vector<Field>& fields = branch.schema()->fields;
    columns.push_back(scan::match_fields(by_name ? united.fields : fields, fields));
    for (std::size_t i = 0; i < united.fields.size(); ++i) {
      const Field* own = typed_field(branch, columns.back()[i]);
      Field& common = united.fields[i];
      if (own == nullptr) continue;
      if (common.type.id == TypeId::Null) {
        common = {common.name, own->type, true, own->metadata};
      } else {
        unite(common, *own, location);
      }
    }
  }
  const ReadOptions options = branches[0].options();
  for (Field& field : united.fields) {
    if (field.type.id == TypeId::Null) field.type.id = TypeId::Int32;
  }
  united = *with_string_layout(std::make_shared<Schema>(std::move(united)), options.strings);
  for (std::size_t i = 0; i < branches.size(); ++i)
    fit_branch(branches[i], columns[i], united, location);
  return {std::move(branches), std::move(united), options};
}

}  // namespace lamella::internal::query
