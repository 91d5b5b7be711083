#include "table/batch_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/constant.h"
#include "arrow/readers.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "format/geo_metadata.h"
#include "lamella/build.h"
#include "scan/spec/conform.h"
#include "table/logs/open_log.h"
#include "table/schema/table_schema.h"
#include "table/table_scan.h"

namespace lamella::internal::table {
namespace {

class Chain final : public BatchReader::Producer {
 public:
  Chain(std::vector<BatchSource> parts, std::shared_ptr<const Schema> schema)
      : parts_(std::move(parts)), schema_(std::move(schema)) {}

  std::optional<Batch> next() override {
    for (; number_ < parts_.size(); ++number_, current_.reset()) {
      check_interruption();
      const BatchSource& part = parts_[number_];
      if (auto batch = naming_file(part.name, [&] { return next_of(part); })) return batch;
    }
    return std::nullopt;
  }

 private:
  std::optional<Batch> next_of(const BatchSource& part) {
    if (!current_) current_ = part.start();
    const std::optional<Batch> batch = current_->next();
    return batch ? std::optional(scan::conform(*batch, schema_)) : std::nullopt;
  }

  /// The parts outlive the reader, which may refer to what they hold.
  std::vector<BatchSource> parts_;
  std::shared_ptr<const Schema> schema_;
  std::size_t number_ = 0;
  std::optional<BatchReader> current_;
};

Field name_field(const std::string& column) {
  return {.name = column, .type = {.id = TypeId::String}, .nullable = false};
}

/// Starts a part. Unless `column` is empty, its batches end with the part's name in that column.
BatchReader start_named(const BatchSource& part, const std::string& column) {
  const auto rows = std::make_shared<BatchReader>(part.start());
  if (rows->schema().fields != part.schema->fields) {
    fail<InvalidArgument>("the source has other columns than when the scan was made");
  }
  if (column.empty()) return std::move(*rows);
  const auto schema = std::make_shared<Schema>(*part.schema);
  schema->fields.push_back(name_field(column));
  return reader_of(schema, [rows, schema, name = array_of(std::array{part.name})] {
    const std::optional<Batch> batch = rows->next();
    if (!batch) return std::optional<Batch>();
    std::vector<Array> columns = batch->columns();
    columns.push_back(
        repeat_value(name, 0, field_type(schema, columns.size()), batch->row_count()));
    return std::optional(Batch(schema, std::move(columns), batch->row_count()));
  });
}

/// Returns Parquet files as a part whose batches end with any `filename_column`.
BatchSource part_of_files(const std::vector<Source>& files, ReadOptions options) {
  const std::shared_ptr<const Table> table = Table::open(files, options, {}, Footers::OnDemand);
  const TableScan scan(table, {.columns = scan::all_columns(*table->schema(options))}, options);
  options.filename_column.clear();
  const Source::Part& first = files.front().parts().front();
  return {first.bytes ? first.bytes->name() : io::display_name(first.path), table->schema(options),
          [scan] { return scan.batches(); }, table->origin()};
}

}  // namespace

Schema united_schema(std::span<const BatchSource> parts, const ReadOptions& options) {
  const Batch constants = no_constants(parts.size());
  TableSchema schema(constants.schema(), options);
  for (const BatchSource& part : parts) schema.add(part.name, part.schema);
  const scan::TableView united = std::move(schema).finish(constants);
  if (!united.conflicts.empty()) united.conflicts.front().refuse();
  Schema result = *united.schema;
  if (!options.schema) format::apply_geo(result);
  return result;
}

BatchReader chain(std::vector<BatchSource> parts, const std::shared_ptr<const Schema>& schema) {
  const auto origin = std::make_shared<Origin>();
  for (const BatchSource& part : parts) {
    if (part.origin) origin->add(*part.origin);
  }
  BatchReader rows(schema, std::make_unique<Chain>(std::move(parts), schema));
  rows.set_origin(origin);
  return rows;
}

std::shared_ptr<const BatchTable> BatchTable::open(const Source& source,
                                                   const ReadOptions& options) {
  const auto has_batches = [](const Source::Part& part) { return part.batches != nullptr; };
  if (std::ranges::none_of(source.parts(), has_batches)) return nullptr;
  scan::check_options(options);
  refuse_versions(options);
  std::vector<BatchSource> parts;
  std::vector<Source> files;
  for (const Source::Part& part : source.parts()) {
    if (!part.batches) {
      files.push_back(Source::of(part));
      continue;
    }
    if (!files.empty()) parts.push_back(part_of_files(std::exchange(files, {}), options));
    parts.emplace_back(*part.batches).start = [rows = part.batches,
                                               column = options.filename_column] {
      return start_named(*rows, column);
    };
  }
  if (!files.empty()) parts.push_back(part_of_files(files, options));
  return std::make_shared<const BatchTable>(std::move(parts), options);
}

BatchTable::BatchTable(std::vector<BatchSource> parts, const ReadOptions& options)
    : parts_(std::move(parts)) {
  Schema schema = united_schema(parts_, options);
  if (options.schema) {
    scan::AbsentColumns absent(*options.schema);
    for (const BatchSource& part : parts_) absent.add(part.schema->fields);
    absent.report(options.warn);
  }
  if (const std::string& column = options.filename_column; !column.empty()) {
    if (scan::match_fields(std::array{name_field(column)}, schema.fields)[0] != scan::kNoMatch) {
      fail<InvalidArgument>("filename_column \"{}\" is already the name of a column", column);
    }
    schema.fields.push_back(name_field(column));
  }
  schema_ = std::make_shared<const Schema>(std::move(schema));
}

}  // namespace lamella::internal::table
