#include "write/file_writer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "format/file_values.h"

namespace lamella::internal::write {
namespace {

/// The range that a FILE value names in its own file would hold other bytes in a new one.
void refuse_self_references(const Field& field, const Array& column) {
  format::for_each_file_value(field, column, [&](const format::FileValue& value) {
    if (!value.is_self_reference()) return;
    fail_in_column(field.name,
                   Unsupported("a FILE value refers to bytes of the file that it was read from, "
                               "which cannot be copied; leave out the column or those rows"));
  });
}

}  // namespace

FileWriter::FileWriter(WriteJob& job, std::uint64_t memory_limit, std::string partition)
    : job_(job),
      settings_(job.settings.within(memory_limit)),
      partition_(std::move(partition)),
      builder_(job.table.leaves, settings_, job.queue) {
  file_.emplace(job_.table, job_.destination.add_file(partition_));
}

void FileWriter::write(const Batch& batch) {
  for (const auto& [column, field] : job_.table.file_columns) {
    refuse_self_references(field, batch.columns()[column]);
  }
  for (std::size_t first = 0; first < batch.row_count();) {
    const std::uint64_t max_rows = std::min(
        settings_.row_group_rows, settings_.file_rows - (ended_rows_ % settings_.file_rows));
    first += builder_.append(batch, first, max_rows);
    if (builder_.row_count() == max_rows || builder_.is_full()) end_row_group();
    check_interruption();
  }
}

bool FileWriter::break_row_group() {
  if (builder_.row_count() != 0) end_row_group();
  return true;
}

void FileWriter::flush() {
  break_row_group();
  job_.queue.wait(storing_);
}

void FileWriter::close() {
  flush();
  if (file_) file_->finish();
}

void FileWriter::end_row_group() {
  builder_.finish(ended_);
  ended_rows_ += ended_.row_count;
  job_.queue.wait(storing_);
  std::swap(stored_, ended_);
  const bool ends_file = ended_rows_ % settings_.file_rows == 0;
  job_.queue.add(storing_, TaskQueue::Length::Long, [this, ends_file] { store(ends_file); });
}

void FileWriter::store(bool ends_file) {
  if (!file_) file_.emplace(job_.table, job_.destination.add_file(partition_));
  for (std::unique_ptr<EncodedChunk>& chunk : stored_.chunks) {
    job_.queue.wait(chunk->sealing);
    file_->add_chunk(*chunk, stored_.row_count);
    chunk.reset();
  }
  if (!ends_file) return;
  file_->finish();
  file_.reset();
}

}  // namespace lamella::internal::write
