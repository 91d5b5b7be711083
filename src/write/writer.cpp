// While one row group is being encoded, a task writes the one before it to the file.
#include <algorithm>

#include "base/fail.h"
#include "lamella/write.h"
#include "write/destination.h"
#include "write/file_assembler.h"
#include "write/row_group_builder.h"

namespace lamella {

class Writer::Implementation {
 public:
  Implementation(const std::string& destination, const Schema& schema, const WriteOptions& options)
      : path_(display_name(destination)),
        schema_(schema),
        interrupted_(options.interrupted),
        settings_(writing::check_options(options)),
        table_(writing::plan_table(schema, options, settings_.codec)),
        destination_(destination, options),
        queue_(settings_.threads),
        builder_(table_.leaves, settings_, queue_) {
    file_.emplace(table_, destination_.add_file());
  }

  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  /// Tasks refer to most of the members.
  ~Implementation() { queue_.cancel(); }

  const std::string& path() const { return path_; }

  void write(const Batch& batch) {
    poll();
    writing::check_batch_schema(batch.schema(), schema_);
    for (std::size_t first = 0; first < batch.row_count(); poll()) {
      const std::uint64_t max_rows = std::min(
          settings_.row_group_rows, settings_.file_rows - (ended_rows_ % settings_.file_rows));
      first += builder_.append(batch, first, max_rows);
      if (builder_.row_count() == max_rows || builder_.is_full()) end_row_group();
    }
  }

  WriteResult close() {
    if (builder_.row_count() != 0) end_row_group();
    queue_.wait(storing_);
    if (file_) file_->finish();
    poll();
    return {destination_.publish(), ended_rows_, destination_.bytes()};
  }

 private:
  void poll() const {
    if (interrupted_ && interrupted_()) throw Cancelled("the write was interrupted");
  }

  void end_row_group() {
    builder_.finish(ended_);
    ended_rows_ += ended_.row_count;
    queue_.wait(storing_);
    std::swap(stored_, ended_);
    const bool ends_file = ended_rows_ % settings_.file_rows == 0;
    queue_.add(storing_, writing::TaskQueue::Length::Long, [this, ends_file] { store(ends_file); });
  }

  void store(bool ends_file) {
    if (!file_) file_.emplace(table_, destination_.add_file());
    for (std::unique_ptr<writing::EncodedChunk>& chunk : stored_.chunks) {
      queue_.wait(chunk->sealing);
      file_->add_chunk(*chunk, stored_.row_count);
      chunk.reset();
    }
    if (!ends_file) return;
    file_->finish();
    file_.reset();
  }

  const std::string path_;
  const Schema schema_;
  const std::function<bool()> interrupted_;
  const writing::Settings settings_;
  const writing::TablePlan table_;
  writing::Destination destination_;
  writing::TaskQueue queue_;

  writing::RowGroupBuilder builder_;
  writing::EncodedRowGroup ended_;
  std::uint64_t ended_rows_ = 0;

  /// These belong to the storing task while it runs. There is no file between shards.
  writing::TaskQueue::Group storing_;
  writing::EncodedRowGroup stored_;
  std::optional<writing::FileAssembler> file_;
};

Writer::Writer(const std::string& destination, const Schema& schema, const WriteOptions& options) {
  try {
    implementation_ = std::make_unique<Implementation>(destination, schema, options);
  } catch (Error& error) {
    error.set_file(display_name(destination));
    throw;
  }
}

Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

template <class Work>
auto Writer::attempt(Work work) {
  if (!implementation_) fail<InvalidArgument>("the writer has been closed or aborted");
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

void Writer::abort() noexcept { implementation_.reset(); }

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
