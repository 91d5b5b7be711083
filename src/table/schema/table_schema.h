// A table's schema, from those of its files.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/metadata_union.h"
#include "scan/spec/match_fields.h"
#include "scan/spec/table_view.h"

namespace lamella::internal::table {

/// Returns whether a declared schema is the table's as it stands, whatever the files hold. It is
/// not if a file could yet make a field nullable, a map unordered, a struct a FILE or a Variant's
/// version mixed.
bool is_settled(const Schema& declared);

/// Builds a table's schema from one file after another, and keeps none of their footers. Each file
/// takes time in proportion to its own columns, however many the table has.
class TableSchema {
 public:
  /// `constants` are the columns that the table's list of files gives. Both arguments outlive this.
  TableSchema(const Schema& constants, const ReadOptions& options);

  /// Adds a part of the table under its name. `file` is null unless the part is a Parquet file.
  /// Throws InvalidArgument if its columns differ under `strict_schema`.
  void add(const std::string& name, const std::shared_ptr<const Schema>& own,
           const file::ParquetFile* file = nullptr);
  void add(const file::ParquetFile& file) {
    add(file.source().name(), file.schema(options_.int96_unit), &file);
  }
  /// Returns the table's columns, constants and conflicts, without its files. `constants` has the
  /// values of the files that were added, of which there may be none if the schema is declared.
  scan::TableView finish(const Batch& constants) &&;

 private:
  /// The columns of a run of files, and the first of those files.
  struct FileColumns {
    std::string file;
    std::vector<Field> fields;
  };
  using Join = void (*)(std::vector<Field>&, const std::vector<Field>&, const format::OnConflict&);

  void set_model(const Schema& model);
  void add_columns(FileColumns columns);
  void join_matching(Join join, const FileColumns& columns);
  format::OnConflict noting(const std::string& file,
                            std::vector<scan::ColumnConflict>& conflicts) const;

  const Schema& constants_;
  const ReadOptions& options_;
  /// The declared schema or the first file's, with each constant under its own spelling.
  std::optional<Schema> model_;
  /// The position of each constant in the model, or kNoMatch.
  std::vector<std::size_t> places_;

  /// The columns that the files store.
  std::vector<Field> stored_;
  scan::FieldMatcher names_;
  /// How often `join_matching` has been called, and how often it has met each stored column.
  std::size_t join_count_ = 0;
  std::vector<std::size_t> times_met_;

  std::shared_ptr<const Schema> previous_;
  std::vector<FileColumns> united_;
  format::MetadataUnion metadata_;
  std::vector<scan::ColumnConflict> conflicts_;
  std::vector<scan::ColumnConflict> metadata_conflicts_;
};

}  // namespace lamella::internal::table
