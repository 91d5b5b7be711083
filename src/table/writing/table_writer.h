// Rows into unpublished files: sorted, partitioned and sharded as the options say.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/interruption.h"
#include "table/writing/partition_keys.h"
#include "write/ordered_categories.h"
#include "write/sort_by.h"
#include "write/write_job.h"

namespace lamella::internal::table {

class TableWriter {
 public:
  /// Checks the options against the schema, and creates nothing yet. If the rows come from a run,
  /// the writer joins its `context`, and so shares its threads and its memory limit.
  TableWriter(const Schema& schema, const WriteOptions& options, write::FileTarget target,
              std::shared_ptr<Context> context = {});
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  /// Cancels the tasks first, since they refer to most of the members.
  ~TableWriter() { job_.queue.cancel(); }

  const std::vector<Field>& keys() const { return keys_.fields(); }
  /// The columns of the files, as they will be read.
  const Schema& stored_schema() const { return read_schema_; }

  /// With `keeps_schema`, a partitioned table without rows still gets a file.
  void open(const WriteOptions& options, bool keeps_schema,
            write::SiblingFiles siblings = write::SiblingFiles::None);
  void write(const Batch& batch);
  /// Throws InvalidArgument if the rows are sorted or partitioned.
  void end_row_group();
  /// Closes the files, and returns the number of rows.
  std::uint64_t close();

  /// Runs `work` so that it heeds the write's `interrupted` option.
  template <class Work>
  auto interruptibly(const Work& work) {
    const InterruptionScope scope(job_.interrupted, job_.queue.stop_flag());
    check_interruption();
    return work();
  }

 private:
  /// Returns the writer for rows of `schema`, whose keys are `keys`, by the job's present plan.
  std::unique_ptr<write::RowWriter> open_rows(const Schema& schema, const PartitionKeys& keys,
                                              const WriteOptions& options, bool keeps_schema,
                                              write::SiblingFiles siblings);

  const Schema schema_;
  const PartitionKeys keys_;
  std::vector<write::SortTerm> terms_;
  write::WriteJob job_;
  Schema read_schema_;
  /// The keys of the rows once their Variants have been shredded.
  std::optional<PartitionKeys> shredded_keys_;
  std::unique_ptr<write::RowWriter> rows_;
  std::uint64_t row_count_ = 0;
};

}  // namespace lamella::internal::table
