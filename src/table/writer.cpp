// The public Writer: it takes rows to a destination's files, and publishes those.
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "arrow/distinct_names.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/per_process.h"
#include "io/stream_sink.h"
#include "lamella/write.h"
#include "table/writing/old_files.h"
#include "table/writing/table_writer.h"
#include "write/plan_encryption.h"

namespace lamella {

using namespace internal;
using namespace internal::table;

class Writer::Implementation {
 public:
  Implementation(const Output& destination, const Schema& given, const WriteOptions& options,
                 std::shared_ptr<const Origin> origin, std::shared_ptr<Context> context)
      : path_(io::output_name(destination)),
        encrypt_(options.encrypt),
        has_repeated_names_(has_repeated_names(given)) {
    write::check_options(options);
    const auto* encryption = std::get_if<Encryption>(&encrypt_);
    if (has_repeated_names_ && encryption != nullptr && !encryption->columns.empty()) {
      fail<InvalidArgument>(
          "encrypt chooses columns by name, but two have the same name; rename one");
    }
    const Schema schema = has_repeated_names_ ? with_distinct_names(given) : given;
    if (const auto* path = std::get_if<std::string>(&destination)) {
      open_files(*path, schema, options, std::move(origin), std::move(context));
    } else {
      open_stream(std::get<OutputStream>(destination), schema, options, std::move(context));
    }
  }

  const Encrypt& encrypt() const { return encrypt_; }
  const std::string& path() const { return path_; }
  bool is_in_this_process() const { return owning_process_.is_here(); }

  void write(const Batch& given) {
    const Batch batch = has_repeated_names_ ? with_distinct_names(given) : given;
    rows_->write(adoption_ ? adoption_->apply(batch) : batch);
  }

  void end_row_group() { rows_->end_row_group(); }

  WriteResult close() {
    const std::uint64_t row_count = rows_->close();
    if (stream_) return {.rows = row_count, .bytes = stream_->size()};
    return rows_->interruptibly([&] { return old_->publish(row_count); });
  }

 private:
  void open_files(const std::string& path, const Schema& schema, const WriteOptions& options,
                  std::shared_ptr<const Origin> origin, std::shared_ptr<Context> context) {
    destination_.emplace(path, options);
    old_.emplace(*destination_, options, std::move(origin));
    adoption_ = old_->adopt(schema, options.partition_by);
    const auto add_file = [this](const std::string& partition) -> io::ByteSink& {
      return destination_->add_file(partition);
    };
    rows_.emplace(adoption_ ? adoption_->schema() : schema, options,
                  write::FileTarget{add_file, !io::is_url(path)}, std::move(context));
    old_->admit({rows_->keys(), rows_->stored_schema()});
    rows_->open(options, old_->leaves_none(), siblings(options.mode));
  }

  void open_stream(const OutputStream& stream, const Schema& schema, const WriteOptions& options,
                   std::shared_ptr<Context> context) {
    if (options.max_rows_per_file || !options.partition_by.empty() ||
        write::adds_to_dataset(options.mode)) {
      fail<InvalidArgument>("a stream cannot be sharded, partitioned or added to");
    }
    stream_.emplace(stream);
    const auto only_file = [this](const std::string& /*partition*/) -> io::ByteSink& {
      return *stream_;
    };
    rows_.emplace(schema, options, write::FileTarget{only_file, false}, std::move(context));
    rows_->open(options, true);
  }

  write::SiblingFiles siblings(WriteMode mode) const {
    if (!destination_->is_directory()) return write::SiblingFiles::None;
    const bool adds = mode == WriteMode::Append || mode == WriteMode::ReplacePartitions;
    return adds || destination_->is_staged() ? write::SiblingFiles::OfOtherJobs
                                             : write::SiblingFiles::OfThisJob;
  }

  const OwningProcess owning_process_{};
  const std::string path_;
  const Encrypt encrypt_;
  /// Readers refuse a file that has two columns of one name.
  const bool has_repeated_names_;
  std::optional<Adoption> adoption_;
  /// They outlive the tasks that write.
  std::optional<io::StreamSink> stream_;
  std::optional<write::Destination> destination_;
  std::optional<OldFiles> old_;
  std::optional<TableWriter> rows_;
};

Writer::Writer(const Output& destination, const Schema& schema, const WriteOptions& options,
               std::shared_ptr<const Origin> origin)
    : Writer(destination, schema, options, std::move(origin), nullptr) {}

Writer::Writer(const Output& destination, const Schema& schema, const WriteOptions& options,
               const BatchReader& rows)
    : Writer(destination, schema, options, rows.origin(), rows.context()) {}

Writer::Writer(const Output& destination, const Schema& schema, const WriteOptions& options,
               std::shared_ptr<const Origin> origin, std::shared_ptr<Context> context) {
  const InterruptionScope scope(options.interrupted);
  naming_file(io::output_name(destination), [&] {
    const WriteOptions keyed = with_keys_of(origin.get(), options);
    implementation_ = std::make_unique<Implementation>(destination, schema, keyed,
                                                       std::move(origin), std::move(context));
  });
}

Writer::Writer(Writer&& other) noexcept = default;

Writer& Writer::operator=(Writer&& other) noexcept {
  if (this == &other) return *this;
  abort();
  implementation_ = std::move(other.implementation_);
  return *this;
}

Writer::~Writer() { abort(); }

template <class Work>
auto Writer::attempt(Work work) {
  if (!implementation_) fail<InvalidArgument>("the writer has been closed or aborted");
  if (!implementation_->is_in_this_process()) {
    fail<InvalidArgument>("a writer cannot be used after a fork");
  }
  try {
    return work();
  } catch (Error& error) {
    const std::unique_ptr<Implementation> failed = std::move(implementation_);
    error.set_file(failed->path());
    throw;
  } catch (...) {
    abort();
    throw;
  }
}

void Writer::write(const Batch& batch) {
  attempt([&] { implementation_->write(batch); });
}

void Writer::write(BatchReader& rows) {
  if (const auto& origin = rows.origin()) {
    attempt([&] { write::refuse_unasked_plaintext(origin->keys(), implementation_->encrypt()); });
  }
  for (const Batch& batch : rows) write(batch);
}

void Writer::end_row_group() {
  attempt([&] { implementation_->end_row_group(); });
}

WriteResult Writer::close() {
  WriteResult result = attempt([&] { return implementation_->close(); });
  implementation_.reset();
  return result;
}

void Writer::abort() noexcept {
  // A forked child must neither wait for its parent's threads nor remove its parent's files.
  if (implementation_ && !implementation_->is_in_this_process())
    std::ignore = implementation_.release();
  implementation_.reset();
}

WriteResult write(BatchReader batches, const std::string& destination,
                  const WriteOptions& options) {
  Writer writer(destination, batches.schema(), options, batches);
  for (const Batch& batch : batches) writer.write(batch);
  return writer.close();
}

WriteResult write(const Batch& batch, const std::string& destination, const WriteOptions& options) {
  Writer writer(destination, batch.schema(), options);
  writer.write(batch);
  return writer.close();
}

WriteResult write(ArrowArrayStream* stream, const std::string& destination,
                  const WriteOptions& options) {
  return lamella::write(import_stream(stream), destination, options);
}

}  // namespace lamella
