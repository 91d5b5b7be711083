#include "tools/input_table.h"

#include <algorithm>

#include "arrow/readers.h"
#include "arrow/type_limits.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "exchange/ipc/ipc_reader.h"
#include "io/open/storage_for.h"
#include "io/storage.h"
#include "table/batch_table.h"
#include "tools/progress.h"

namespace lamella::internal::tools {

InputTable::InputTable(const std::vector<Input>& inputs, const InputOptions& options)
    : options_(exchange::checked_options(options)), text_(options_) {
  if (inputs.empty()) fail<InvalidArgument>("the list of inputs is empty");
  options_.read.storage_options = io::given_for_inputs(options.read.storage_options, inputs);
  options_.read.warn = [this, warn = options_.read.warn](const std::string& message) {
    if (warnings_.insert(message).second) warn(message);
  };
  for (table::OpenInput& input : table::open_inputs(inputs, options_))
    parts_.push_back({std::move(input)});
  for (Part& part : parts_) {
    check_interruption();
    part.position = total_bytes_;
    open(part);
    total_bytes_ += part.size;
  }
  if (text_.is_empty()) exchange::refuse_text_options(options);
  if (!is_repeatable()) total_bytes_ = 0;
  if (options.rejects.empty()) return;
  rejects_.emplace(options_);
  for (const Part& part : parts_) rejects_->refuse_replacing(part.name);
}

void InputTable::open(Part& part) {
  io::InputBytes* bytes = part.input.bytes.get();
  if (bytes == nullptr) {
    ReadOptions how = options_.read;
    if (how.progress) {
      how.progress = [this, &part](std::uint64_t done, std::uint64_t total) {
        const double share =
            static_cast<double>(done) / static_cast<double>(std::max(total, done + 1));
        report(part, static_cast<std::uint64_t>(share * static_cast<double>(part.size)));
      };
    }
    const Dataset dataset(part.input.sources, how);
    part.scan = dataset.scan();
    part.size = dataset.metadata().bytes;
    const Source::Part& first = part.input.sources[0].parts()[0];
    part.name = first.bytes ? first.bytes->name() : io::display_name(first.path);
    return;
  }
  const ReadOptions& read = options_.read;
  if (read.schema || !read.filename_column.empty() || !read.row_number_column.empty()) {
    read.warn("--schema, --filename-column and --row-number-column apply to Parquet inputs alone");
  }
  part.name = bytes->name();
  part.size = bytes->stored_size();
  if (table::is_arrow(part.input.format)) return;
  part.text_number = text_.add(*bytes, part.input.format,
                               [this, &part](std::uint64_t done) { report(part, done); });
}

BatchSource InputTable::rows_of(const Part& part, const std::shared_ptr<Context>& context) {
  BatchSource rows{part.name};
  if (part.scan) {
    rows.schema = std::make_shared<const Schema>(part.scan->schema());
    rows.origin = part.scan->batches().origin();
    rows.start = [&part, context] {
      BatchReader batches = part.scan->batches();
      batches.context()->join(*context);
      return batches;
    };
  } else if (part.text_number) {
    rows.schema = text_.schema();
    rows.start = [this, &part, context] {
      return text_.rows(*part.text_number, context, rejects_ ? rejects_->sink() : nullptr);
    };
    naming_file(part.name, [&] { check_schema(*rows.schema, options_.read.limits); });
  } else {
    const auto reader = std::make_shared<BatchReader>(
        exchange::read(part.input.bytes, options_.read, [this, &part](std::uint64_t done) {
          report(part, part.input.bytes->stored_offset(done));
        }));
    rows.schema = std::make_shared<const Schema>(reader->schema());
    rows.start = [reader] { return std::move(*reader); };
  }
  rows.start = [table = shared_from_this(), &part, start = rows.start] {
    if (table->total_bytes_ != 0) table->report(part, 0);
    return start();
  };
  return rows;
}

BatchReader InputTable::rows() {
  const auto context = std::make_shared<Context>(options_.read);
  std::vector<BatchSource> sources;
  sources.reserve(parts_.size());
  for (const Part& part : parts_) sources.push_back(rows_of(part, context));
  const auto schema = std::make_shared<Schema>(
      table::united_schema(sources, {.binary_as_text = options_.read.binary_as_text}));
  text_.type_empty_columns(schema->fields);
  const auto all = std::make_shared<BatchReader>(table::chain(std::move(sources), schema));
  BatchReader rows = reader_of(schema, [table = shared_from_this(), all] {
    const InterruptionScope scope(table->options_.read.interrupted);
    std::optional<Batch> batch = all->next();
    if (batch) return batch;
    if (table->total_bytes_ != 0) table->report(table->parts_.back(), table->parts_.back().size);
    table->text_.warn_of_plan();
    if (table->rejects_) table->rejects_->publish();
    return batch;
  });
  rows.set_origin(all->origin());
  rows.set_context(context);
  return rows;
}

bool InputTable::is_repeatable() const {
  return std::ranges::all_of(parts_, [](const Part& part) {
    return !part.input.bytes || part.input.bytes->is_repeatable();
  });
}

void InputTable::report(const Part& part, std::uint64_t done) const {
  if (options_.read.progress) options_.read.progress(part.position + done, total_bytes_);
}

}  // namespace lamella::internal::tools
