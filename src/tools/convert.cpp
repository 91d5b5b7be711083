#include "lamella/convert.h"

#include <algorithm>
#include <cerrno>

#include "arrow/process_bound_reader.h"
#include "arrow/readers.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "scan/spec/conform.h"
#include "table/directory/partition_columns.h"
#include "tools/input_table.h"
#include "tools/keep_encryption.h"
#include "tools/rewriting.h"
#include "tools/write_output.h"
#include "write/destination.h"

namespace lamella {

using namespace internal;
using namespace internal::tools;

namespace {

std::vector<Source> sources_of(const std::vector<Input>& inputs) {
  std::vector<Source> sources;
  for (const Input& input : inputs) {
    if (const Source* source = std::get_if<Source>(&input)) sources.push_back(*source);
  }
  return sources;
}

/// Returns the columns of the dataset at `output`, or none if it has no file yet.
std::vector<Field> stored_fields(const std::string& output, const ConvertOptions& options) {
  const ReadOptions& read = options.input.read;
  ReadOptions how = with_keys_for(options.write, {});
  if (!how.keys) how.keys = read.keys;
  how.threads = read.threads;
  how.interrupted = read.interrupted;
  how.storage_options = options.write.storage_options;
  how.warn = nullptr;
  how.skip_damaged = true;
  try {
    const Dataset dataset(output, how);
    std::vector<Field> fields = dataset.schema().fields;
    // Directories that merely look like integers may be codes, whose zeros count.
    const std::vector<Field> recorded =
        table::recorded_partition_keys(dataset.metadata().key_values);
    std::erase_if(fields, [&](const Field& field) {
      return field.type.id == TypeId::Int64 &&
             std::ranges::count(options.write.partition_by, field.name) != 0 &&
             std::ranges::count(recorded, field.name, &Field::name) == 0;
    });
    return fields;
  } catch (const IoError& error) {
    if (error.code() != ENOENT) throw;
    return {};
  }
}

}  // namespace

BatchReader with_schema(BatchReader rows, Schema schema) {
  const auto wanted = std::make_shared<const Schema>(std::move(schema));
  const auto source = std::make_shared<BatchReader>(std::move(rows));
  BatchReader conformed = reader_of(wanted, [wanted, source] {
    const std::optional<Batch> batch = source->next();
    return batch ? std::optional(scan::conform(*batch, wanted)) : std::nullopt;
  });
  conformed.set_origin(source->origin());
  conformed.set_context(source->context());
  return conformed;
}

BatchReader read_inputs(const std::vector<Input>& inputs, const InputOptions& options) {
  const InterruptionScope scope(options.read.interrupted);
  const auto table = std::make_shared<InputTable>(inputs, options);
  table->text().plan_from_all();
  table->text().warn_of_plan();
  return bound_to_process(table->rows());
}

WriteResult convert(const std::vector<Input>& inputs, const Output& output,
                    const ConvertOptions& options) {
  const std::optional<FileFormat> format = output_format(output, options);
  const std::string* path = std::get_if<std::string>(&output);
  // A stream cannot take back the rows that a late value would give another type.
  if (path == nullptr) return convert_rows(read_inputs(inputs, options.input), output, options);
  const InterruptionScope scope(options.input.read.interrupted);
  const auto table = std::make_shared<InputTable>(inputs, options.input);
  if (table->rejects()) table->rejects()->refuse_replacing(*path);
  check_overlap(sources_of(inputs), *path, options.input.read, options.write);
  if (format == FileFormat::Parquet && options.write.mode != WriteMode::Create) {
    table->text().require_whole_lines();
  }
  if (write::adds_to_dataset(options.write.mode) && !table->text().is_empty()) {
    table->text().adopt_types(stored_fields(*path, options));
  }
  if (table->is_repeatable()) {
    try {
      table->text().plan_from_samples();
      return convert_rows(table->rows(), output, options);
    } catch (const exchange::Unsettled&) {
      if (table->text().has_seen_all()) throw;
    }
  }
  table->text().plan_from_all();
  return convert_rows(table->rows(), output, options);
}

}  // namespace lamella
