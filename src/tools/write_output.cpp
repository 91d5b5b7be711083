#include "tools/write_output.h"

#include "arrow/readers.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "exchange/ipc/ipc_writer.h"
#include "io/compressing_sink.h"
#include "io/listing/single_file.h"
#include "io/open/storage_for.h"
#include "io/stream_sink.h"
#include "lamella/text.h"
#include "table/directory/origin.h"
#include "table/inputs/open_inputs.h"
#include "write/destination.h"
#include "write/plan_encryption.h"

namespace lamella::internal::tools {
namespace {

TextFormat text_format(FileFormat format) {
  switch (format) {
    case FileFormat::Csv: return TextFormat::Csv;
    case FileFormat::Tsv: return TextFormat::Tsv;
    case FileFormat::JsonLines: return TextFormat::JsonLines;
    default: return TextFormat::Json;
  }
}

}  // namespace

std::optional<FileFormat> output_format(const Output& output, const ConvertOptions& options) {
  const WriteOptions& how = options.write;
  const std::string name = io::output_name(output);
  const bool is_many = how.max_rows_per_file || !how.partition_by.empty() || name.ends_with('/');
  std::optional<FileFormat> format = options.format ? options.format : format_of(name);
  if (options.table) {
    format.reset();
  } else if (!format && (is_many || how.mode != WriteMode::Create)) {
    check_parquet_name(name);
    format = FileFormat::Parquet;
  } else if (!format) {
    fail<InvalidArgument>(
        "cannot tell the format of {}; end its name in .parquet, .csv, .tsv, .jsonl, .json, .arrow "
        "or .arrows, or give --format",
        name);
  }
  const bool is_dataset = is_many || write::adds_to_dataset(how.mode);
  if (format != FileFormat::Parquet && is_dataset) {
    fail<InvalidArgument>("only Parquet output can be sharded, partitioned or added to");
  }
  if (format != FileFormat::Parquet && !how.sort_by.empty()) {
    fail<InvalidArgument>(
        "sort_by is only for Parquet output; sort other output with ORDER BY or order_by");
  }
  if (format != FileFormat::Parquet && std::holds_alternative<Encryption>(how.encrypt)) {
    fail<InvalidArgument>("only Parquet output can be encrypted");
  }
  if (is_dataset && std::holds_alternative<OutputStream>(output)) {
    fail<InvalidArgument>("{} is a stream, and cannot be sharded, partitioned or added to", name);
  }
  return format;
}

}  // namespace lamella::internal::tools

namespace lamella {

using namespace internal;
using namespace internal::tools;

void write_arrow(BatchReader rows, const PieceSink& sink, FileFormat format) {
  if (!table::is_arrow(format))
    fail<InvalidArgument>("write_arrow writes only ArrowStream and ArrowFile");
  exchange::write(std::move(rows), sink, format == FileFormat::ArrowFile);
}

std::uint64_t write_file(const Output& output, const std::function<void(const PieceSink&)>& produce,
                         const StorageOptions& options) {
  const std::string name = io::output_name(output);
  const auto file = naming_file(name, [&]() -> std::unique_ptr<io::ByteSink> {
    const std::string* path = std::get_if<std::string>(&output);
    if (path == nullptr) return std::make_unique<io::StreamSink>(std::get<OutputStream>(output));
    return io::compressing_by_name(
        std::make_unique<io::SingleFile>(io::storage_for(*path, options), *path), name);
  });
  produce([&](std::string_view piece) {
    check_interruption();
    const Bytes bytes = bytes_of(piece);
    naming_file(name, [&] { file->append({&bytes, 1}); });
  });
  return naming_file(name, [&] {
    file->close();
    const std::uint64_t size = file->size();
    check_interruption();
    file->publish();
    return size;
  });
}

WriteResult convert_rows(BatchReader rows, const Output& output, const ConvertOptions& options) {
  const std::optional<FileFormat> format = output_format(output, options);
  const std::string* path = std::get_if<std::string>(&output);
  WriteOptions how = table::with_keys_of(rows.origin().get(), options.write);
  if (!how.keys) how.keys = options.input.read.keys;
  if (how.threads == 0) how.threads = options.input.read.threads;
  if (!how.interrupted) how.interrupted = options.input.read.interrupted;
  if (format == FileFormat::Parquet) {
    Writer writer(output, rows.schema(), how, rows);
    for (const Batch& batch : rows) writer.write(batch);
    return writer.close();
  }

  const InterruptionScope scope(how.interrupted);
  WriteResult result;
  // Text for a stream is there to be read, and leaves no copy behind.
  if (path != nullptr) write::refuse_unasked_plaintext(how.keys, how.encrypt);
  if (path != nullptr) result.files = {*path};
  if (path != nullptr && rows.origin()) {
    rows.origin()->refuse_spoiling(*io::storage_for(*path, how.storage_options), *path);
  }
  BatchReader counted = reader_of(std::make_shared<const Schema>(rows.schema()), [&] {
    std::optional<Batch> batch = rows.next();
    if (batch) result.rows += batch->row_count();
    return batch;
  });
  counted.set_context(writing_context(rows.context(), how.threads, how.memory_limit));
  const auto produce = [&](const PieceSink& sink) {
    if (table::is_arrow(format)) return write_arrow(std::move(counted), sink, *format);
    const Terminal terminal = options.table.value_or(Terminal());
    write_text(std::move(counted), sink,
               {.format = format ? text_format(*format) : options.table_style,
                .width = terminal.width,
                .threads = how.threads,
                .escape_formulas = options.escape_formulas,
                .color = terminal.color});
  };
  result.bytes = write_file(output, produce, how.storage_options);
  return result;
}

}  // namespace lamella
