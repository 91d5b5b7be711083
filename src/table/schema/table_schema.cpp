#include "table/schema/table_schema.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "arrow/type_traits.h"
#include "base/interruption.h"
#include "format/leaf_type.h"
#include "table/schema/binary_as_text.h"
#include "table/schema/schema_union.h"
#include "variant/type.h"

namespace lamella::internal::table {
namespace {

/// Files often take turns at a few sets of columns, each of which needs to be remembered once.
constexpr std::size_t kRecentColumnSets = 8;

bool is_settled_field(const Field& field);

/// Returns whether all is settled but the field's own nullability.
bool has_settled_type(const Field& field) {
  const Type& type = field.type;
  if (find_value(field.metadata, kExtensionNameKey) == format::kVariantExtension) return false;
  if (may_declare_file(type)) return false;
  if (type.id == TypeId::Dictionary) return true;
  if (type.id != TypeId::Map) return std::ranges::all_of(type.children, is_settled_field);
  // No file has a map whose entries or keys may be null.
  const std::vector<Field>& entry = type.children.at(0).type.children;
  return !type.ordered && has_settled_type(entry.at(0)) && is_settled_field(entry.at(1));
}

bool is_settled_field(const Field& field) { return field.nullable && has_settled_type(field); }

}  // namespace

bool is_settled(const Schema& declared) {
  return std::ranges::all_of(declared.fields, is_settled_field);
}

TableSchema::TableSchema(const Schema& constants, const ReadOptions& options)
    : constants_(constants), options_(options) {
  if (options.schema) set_model(*options.schema);
}

void TableSchema::set_model(const Schema& model) {
  model_ = model;
  variant::hide_shredding(model_->fields);
  if (options_.binary_as_text && !options_.schema) read_binary_as_text(model_->fields);
  places_ = scan::match_fields(constants_.fields, model.fields);
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (places_[i] == scan::kNoMatch) continue;
    std::string& name = model_->fields[places_[i]].name;
    if (options_.schema) name = constants_.fields[i].name;
    if (name != constants_.fields[i].name) places_[i] = scan::kNoMatch;
  }
  stored_ = without_fields(model_->fields, constants_.fields);
}

format::OnConflict TableSchema::noting(const std::string& file,
                                       std::vector<scan::ColumnConflict>& conflicts) const {
  if (options_.strict_schema) return nullptr;
  return [&](const std::string& column, const std::string& reason) {
    if (std::ranges::count(conflicts, column, &scan::ColumnConflict::column) != 0) return;
    conflicts.push_back({file, column, reason});
  };
}

void TableSchema::add(const std::string& name, const std::shared_ptr<const Schema>& own,
                      const file::ParquetFile* file) {
  if (!model_) set_model(*own);
  naming_file(name, [&] {
    if (!previous_ || own->fields != previous_->fields) {
      previous_ = own;
      std::vector<Field> fields =
          options_.schema && file != nullptr
              ? scan::fields_as_declared(*file, options_.int96_unit, *options_.schema)
              : own->fields;
      if (options_.binary_as_text) read_binary_as_text(fields);
      add_columns({name, without_fields(std::move(fields), constants_.fields)});
    }
    // A declared schema's metadata stands for the files'.
    if (!options_.schema) metadata_.add(*own, noting(name, metadata_conflicts_));
  });
}

void TableSchema::add_columns(FileColumns columns) {
  if (options_.strict_schema) return require_same_fields(stored_, columns.fields);
  if (options_.schema) {
    return fit_declared_fields(stored_, columns.fields, noting(columns.file, conflicts_));
  }
  join_matching(unite_fields, columns);
  const auto recent = std::span(united_).last(std::min(united_.size(), kRecentColumnSets));
  if (std::ranges::count(recent, columns.fields, &FileColumns::fields) == 0) {
    united_.push_back(std::move(columns));
  }
}

/// Joins a file's columns with only those of the table's that it has, and appends any new ones.
void TableSchema::join_matching(Join join, const FileColumns& columns) {
  std::optional<std::vector<scan::FieldPair>> pairs = scan::match_in_order(stored_, columns.fields);
  if (!pairs) {
    while (names_.size() < stored_.size()) names_.add(stored_[names_.size()].name);
    pairs = names_.match(columns.fields);
  }
  std::vector<Field> part;
  for (const scan::FieldPair& pair : *pairs) part.push_back(std::move(stored_[pair.wanted]));
  join(part, columns.fields, noting(columns.file, conflicts_));

  ++join_count_;
  times_met_.resize(stored_.size() + part.size() - pairs->size());
  stored_.resize(times_met_.size());
  for (std::size_t i = 0; i < part.size(); ++i) {
    const std::size_t column =
        i < pairs->size() ? (*pairs)[i].wanted : stored_.size() - (part.size() - i);
    stored_[column] = std::move(part[i]);
    ++times_met_[column];
  }
}

scan::TableView TableSchema::finish(const Batch& constants) && {
  // A later file's names can change how an earlier one's match, so the whole union is checked.
  for (const FileColumns& columns : united_) {
    check_interruption();
    join_matching(fit_united_fields, columns);
  }
  for (std::size_t i = 0; i < times_met_.size(); ++i) {
    stored_[i].nullable |= times_met_[i] < join_count_;
  }
  std::ranges::move(metadata_conflicts_, std::back_inserter(conflicts_));

  auto schema = std::make_shared<Schema>(
      Schema{std::move(stored_), options_.schema ? model_->metadata : metadata_.result()});
  scan::TableView view{schema, nullptr, std::vector<std::optional<Array>>(schema->fields.size()),
                       std::move(conflicts_)};
  const auto insert = [&](std::size_t place, std::size_t constant, const std::string& name) {
    const auto offset = static_cast<std::ptrdiff_t>(place);
    schema->fields.insert(schema->fields.begin() + offset, constants_.fields[constant])->name =
        name;
    view.constants.insert(view.constants.begin() + offset, constants.columns()[constant]);
  };
  // Constants keep their places among the model's columns, and otherwise come last.
  const std::vector<Field>& model = (options_.schema ? *options_.schema : *model_).fields;
  for (std::size_t place = 0; place < model.size(); ++place) {
    const auto found = std::ranges::find(places_, place);
    if (found != places_.end()) insert(place, found - places_.begin(), model[place].name);
  }
  for (std::size_t i = 0; i < places_.size() && !options_.schema; ++i) {
    if (places_[i] == scan::kNoMatch) insert(schema->fields.size(), i, constants_.fields[i].name);
  }
  return view;
}

}  // namespace lamella::internal::table
