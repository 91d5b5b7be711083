// The public Writer: it chooses how rows get to their files, and publishes those.
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/interruption.h"
#include "base/per_process.h"
#include "dataset/writing/old_files.h"
#include "dataset/writing/partitioned_writer.h"
#include "format/pandas_metadata.h"
#include "lamella/write.h"
#include "write/file_writer.h"
#include "write/sorted_writer.h"

namespace lamella {
namespace {

/// Of the stored columns. Within a file a partition key is constant, so sorting by it is no work.
std::vector<writing::SortTerm> stored_terms(const Schema& schema,
                                            const writing::PartitionKeys& keys,
                                            const WriteOptions& options) {
  std::vector<writing::SortTerm> terms;
  for (writing::SortTerm& term : writing::parse_sort_by(schema, options.sort_by)) {
    const std::optional<std::size_t> column = keys.stored_position(term.path[0]);
    if (!column) continue;
    term.path[0] = *column;
    terms.push_back(std::move(term));
  }
  return terms;
}

/// The schema of the files.
Schema stored_schema(const writing::PartitionKeys& keys, const WriteOptions& options) {
  Schema stored = keys.stored_schema();
  if (!options.partition_by.empty() || !options.sort_by.empty()) drop_range_index(stored.metadata);
  return stored;
}

writing::WriteJob plan_job(const std::string& destination, const Schema& stored,
                           std::span<const writing::SortTerm> terms, const WriteOptions& options) {
  const writing::Settings settings = writing::check_options(options);
  writing::TablePlan table = writing::plan_table(stored, options, settings.codec);
  table.sorting = writing::sorting_columns(terms, table.leaves);
  return {.settings = settings,
          .table = std::move(table),
          .destination = {destination, options},
          .queue = writing::TaskQueue(settings.threads),
          .interrupted = options.interrupted};
}

}  // namespace

class Writer::Implementation {
 public:
  Implementation(const std::string& destination, const Schema& schema, const WriteOptions& options)
      : path_(display_name(destination)),
        schema_(schema),
        mode_(options.mode),
        keys_(schema, options.partition_by),
        terms_(stored_terms(schema, keys_, options)),
        job_(plan_job(destination, stored_schema(keys_, options), terms_, options)),
        rows_(make_row_writer(options, check_old_files())) {}

  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  /// Tasks refer to most of the members.
  ~Implementation() { job_.queue.cancel(); }

  const std::string& path() const { return path_; }
  bool is_in_this_process() const { return birthplace_.is_here(); }

  void write(const Batch& batch) {
    const InterruptionScope scope(job_.interrupted, job_.queue.stop_flag());
    check_interruption();
    writing::check_batch_schema(batch.schema(), schema_);
    rows_->write(batch);
    row_count_ += batch.row_count();
  }

  WriteResult close() {
    const InterruptionScope scope(job_.interrupted, job_.queue.stop_flag());
    rows_->close();
    check_interruption();
    return writing::publish(job_.destination, mode_, keys_.fields(), row_count_);
  }

 private:
  /// Returns whether only this write's files will tell the dataset's columns.
  bool check_old_files() const {
    const writing::OldFiles old(job_.destination, mode_, keys_.fields());
    old.check_columns(job_.table.stored);
    return old.is_empty() || mode_ == WriteMode::Overwrite;
  }

  std::unique_ptr<writing::RowWriter> make_row_writer(const WriteOptions& options, bool is_alone) {
    if (!keys_.fields().empty()) {
      return writing::make_partitioned_writer(job_, keys_, terms_, options, is_alone);
    }
    if (!terms_.empty()) {
      return writing::make_sorted_writer(job_, schema_, terms_, options.temp_directory);
    }
    return std::make_unique<writing::FileWriter>(job_, job_.settings.memory_limit);
  }

  const Birthplace birthplace_{};
  const std::string path_;
  const Schema schema_;
  const WriteMode mode_;
  const writing::PartitionKeys keys_;
  const std::vector<writing::SortTerm> terms_;
  writing::WriteJob job_;
  std::unique_ptr<writing::RowWriter> rows_;
  std::uint64_t row_count_ = 0;
};

Writer::Writer(const std::string& destination, const Schema& schema, const WriteOptions& options) {
  try {
    const InterruptionScope scope(options.interrupted);
    implementation_ = std::make_unique<Implementation>(destination, schema, options);
  } catch (Error& error) {
    error.set_file(display_name(destination));
    throw;
  }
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
  Writer writer(destination, batches.schema(), options);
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
  return write(import_stream(stream), destination, options);
}

}  // namespace lamella
