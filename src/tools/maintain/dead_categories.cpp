#include "tools/maintain/dead_categories.h"

#include <algorithm>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/polars_enum.h"
#include "arrow/readers.h"
#include "arrow/trim.h"
#include "arrow/type_traits.h"
#include "io/listing/find_files.h"
#include "io/listing/hive_names.h"
#include "io/open/storage_for.h"
#include "io/paths.h"
#include "table/table_scan.h"
#include "table/writing/old_footers.h"

namespace lamella::internal::tools {
namespace {

/// Writers differ in what they call the element of a list, so only a struct's fields are named.
std::string name_below(const std::string& name, const Type& type, std::size_t child) {
  return type.id == TypeId::Struct ? name + '.' + type.children[child].name : name;
}

/// Returns the array with `change(name, dictionary)` in the place of each dictionary, at any depth.
template <class Change>
Array change_dictionaries(const Array& array, const std::string& name, const Change& change) {
  if (array.type().id == TypeId::Dictionary) return change(name, array);
  if (!is_nested(array.type().id)) return array;
  ArrayData data = array.data();
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    data.children[i] =
        change_dictionaries(data.children[i], name_below(name, array.type(), i), change);
  }
  return make_array(std::move(data));
}

void drop_from_enums(Field& field, const std::string& name, const CategoriesByColumn& dead) {
  if (const auto values = dead.find(name); values != dead.end())
    drop_enum_values(values->second, field);
  for (std::size_t i = 0; i < field.type.children.size(); ++i) {
    drop_from_enums(field.type.children[i], name_below(name, field.type, i), dead);
  }
}

/// Narrows the categories of the deleted rows down to those that no other row has.
class Census {
 public:
  Census(const ReadOptions& options, const std::vector<Replacement>& replacements)
      : options_(faithful_reading(options)) {
    for (const Replacement& replacement : replacements) {
      const scan::TableFile& file = replacement.files.front();
      const auto schema = file.file->schema(std::nullopt);
      if (!std::ranges::any_of(schema->fields, has_dictionary, &Field::type)) continue;
      for_each_category(file, replacement.rows->complement(),
                        [&](const std::string& column, std::string_view category, bool is_used) {
                          if (is_used) dead_[column].emplace(category);
                        });
    }
  }

  const CategoriesByColumn& dead() const { return dead_; }

  /// Counts these rows of a file, and returns the file's categories that may yet be dead.
  CategoriesByColumn count(const scan::TableFile& file, const std::optional<RowSelection>& rows) {
    CategoriesByColumn listed;
    if (dead_.empty()) return listed;
    for_each_category(file, rows,
                      [&](const std::string& column, std::string_view category, bool is_used) {
                        const auto values = dead_.find(column);
                        if (values == dead_.end() || !values->second.contains(category)) return;
                        if (!is_used) return void(listed[column].emplace(category));
                        values->second.erase(std::string(category));
                        if (values->second.empty()) dead_.erase(values);
                      });
    return listed;
  }

  bool has_dead(const CategoriesByColumn& listed) const {
    return std::ranges::any_of(listed, [&](const auto& column) {
      const auto values = dead_.find(column.first);
      return values != dead_.end() &&
             std::ranges::any_of(column.second, [&](const std::string& one) {
               return values->second.contains(one);
             });
    });
  }

 private:
  /// Calls `visit(column, category, is_used)` for each entry of the file's dictionaries, where
  /// `is_used` says whether one of `rows` has it.
  template <class Visit>
  void for_each_category(const scan::TableFile& file, const std::optional<RowSelection>& rows,
                         const Visit& visit) const {
    const std::shared_ptr<const table::Table> table = table::Table::of_files({file}, options_);
    const std::shared_ptr<const Schema> schema = table->schema(options_);
    scan::TableRequest request{.rows = rows};
    for (std::size_t i = 0; i < schema->fields.size(); ++i) {
      if (has_dictionary(schema->fields[i].type)) request.columns.push_back({{i}});
    }
    if (request.columns.empty()) return;
    const auto visit_entries = [&](const std::string& column, const Array& array) {
      const Array& entries = array.data().children[0];
      const std::vector<bool> used = used_entries(array);
      for (std::size_t entry = 0; entry < used.size(); ++entry) {
        if (!entries.is_null(entry)) visit(column, entries.bytes(entry), used[entry]);
      }
      return array;
    };
    for (const Batch& batch : table::TableScan(table, request, options_).batches()) {
      for (std::size_t i = 0; i < batch.columns().size(); ++i) {
        change_dictionaries(batch.columns()[i], batch.schema().fields[i].name, visit_entries);
      }
    }
  }

  const ReadOptions options_;
  CategoriesByColumn dead_;
};

/// Counts the rows of the other partitions, if the source is only a part of a partitioned dataset.
void count_neighbours(const table::Table& table, const std::string& location,
                      const ReadOptions& options, Census& census) {
  const std::string root = io::dataset_root(io::directory_of(location));
  if (root == io::directory_of(location) || census.dead().empty()) return;
  const auto storage = io::storage_for(location, options.storage_options);
  for (const io::Match& match :
       io::find_files(*storage, root, io::Glob("*=*/**/*.parquet")).files) {
    if (census.dead().empty()) return;
    if (table.origin()->files().contains(match.identity)) continue;
    if (auto file =
            table::open_old_file({*storage, file::Decryption::of(options, nullptr)}, match.file))
      census.count(scan::TableFile::of(std::move(file)), {});
  }
}

}  // namespace

CategoriesByColumn plan_dead_categories(const Source& source,
                                        std::shared_ptr<const table::Table> table,
                                        const ReadOptions& options,
                                        std::vector<Replacement>& replacements) {
  Census census(options, replacements);
  std::set<std::string> replaced;
  for (const Replacement& replacement : replacements) {
    replaced.insert(replacement.files.front().file->source().name());
    census.count(replacement.files.front(), replacement.rows);
  }
  if (census.dead().empty()) return {};

  if (!table->is_whole()) table = table::Table::open(source, options);
  std::vector<std::pair<scan::TableFile, CategoriesByColumn>> listings;
  for (const scan::TableFile& file : table->files()) {
    if (replaced.contains(file.file->source().name())) continue;
    listings.emplace_back(file, census.count(file, std::nullopt));
  }
  count_neighbours(*table, replacements.front().files.front().file->origin().location, options,
                   census);
  for (const auto& [file, listed] : listings) {
    if (census.has_dead(listed)) replacements.push_back({.files = {file}});
  }
  return census.dead();
}

BatchReader without_categories(BatchReader rows, const CategoriesByColumn& dead) {
  if (dead.empty()) return rows;
  const auto schema = std::make_shared<Schema>(rows.schema());
  for (Field& field : schema->fields) drop_from_enums(field, field.name, dead);
  const auto drop_entries = [&dead](const std::string& column, const Array& array) {
    const auto values = dead.find(column);
    if (values == dead.end()) return array;
    const Array& entries = array.data().children[0];
    std::vector<bool> keep(entries.size());
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      keep[entry] = entries.is_null(entry) || !values->second.contains(entries.bytes(entry));
    }
    return keep_entries(array, keep);
  };
  const auto source = std::make_shared<BatchReader>(std::move(rows));
  return reader_of(schema, [=]() -> std::optional<Batch> {
    const std::optional<Batch> batch = source->next();
    if (!batch) return std::nullopt;
    std::vector<Array> columns = batch->columns();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i] = change_dictionaries(columns[i], schema->fields[i].name, drop_entries);
    }
    return Batch(schema, std::move(columns), batch->row_count());
  });
}

}  // namespace lamella::internal::tools
