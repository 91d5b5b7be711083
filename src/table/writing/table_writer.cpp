#include "table/writing/table_writer.h"

#include <optional>
#include <span>
#include <utility>

#include "format/pandas_metadata.h"
#include "table/writing/partitioned_writer.h"
#include "variant/type.h"
#include "write/file_writer.h"
#include "write/shredded_variants.h"
#include "write/sorted_writer.h"

namespace lamella::internal::table {
namespace {

using write::UnshreddedPaths;

/// Returns the order of the stored columns. Within a file a partition key is constant, so sorting
/// by it is no work.
std::vector<write::SortTerm> stored_terms(const Schema& schema, const PartitionKeys& keys,
                                          const WriteOptions& options,
                                          UnshreddedPaths unshredded = UnshreddedPaths::LeftOut) {
  std::vector<write::SortTerm> terms;
  for (write::SortTerm& term : write::parse_sort_by(schema, options.sort_by, unshredded)) {
    const std::optional<std::size_t> column = keys.stored_position(term.path[0]);
    if (!column) continue;
    term.path[0] = *column;
    terms.push_back(std::move(term));
  }
  return terms;
}

write::WritePlan plan_files(Schema stored, std::span<const write::SortTerm> terms,
                            const WriteOptions& options,
                            UnshreddedPaths unshredded = UnshreddedPaths::LeftOut) {
  if (!options.partition_by.empty() || !options.sort_by.empty())
    format::drop_range_index(stored.metadata);
  write::WritePlan plan =
      write::plan_write(stored, write::with_variant_leaves(options, stored, unshredded));
  plan.sorting = write::sorting_columns(terms, plan.leaves);
  return plan;
}

write::WriteJob plan_job(const Schema& stored, std::span<const write::SortTerm> terms,
                         const WriteOptions& options, write::FileTarget target,
                         std::shared_ptr<Context> context) {
  context = writing_context(std::move(context), options.threads, options.memory_limit);
  const write::Settings settings =
      write::check_options(options, context->writer_bytes().value_or(UINT64_MAX));
  return {.settings = settings,
          .table = plan_files(stored, terms, options),
          .destination = std::move(target),
          .context = context,
          .queue = TaskQueue(context->scheduler()),
          .interrupted = options.interrupted};
}

}  // namespace

TableWriter::TableWriter(const Schema& schema, const WriteOptions& options,
                         write::FileTarget target, std::shared_ptr<Context> context)
    : schema_(schema),
      keys_(schema, options.partition_by),
      terms_(stored_terms(schema, keys_, options)),
      job_(plan_job(keys_.stored_schema(), terms_, options, std::move(target), std::move(context))),
      read_schema_(job_.table.stored) {
  variant::hide_shredding(read_schema_.fields);
}

void TableWriter::open(const WriteOptions& options, bool keeps_schema,
                       write::SiblingFiles siblings) {
  if (!variant::holds_variant(schema_.fields)) {
    rows_ = open_rows(schema_, keys_, options, keeps_schema, siblings);
    return;
  }
  // The leaves may be known only once the first rows have come, so the files are planned again.
  const auto open_shredded = [=, this](const Schema& shredded, UnshreddedPaths unshredded) {
    const PartitionKeys& keys = shredded_keys_.emplace(shredded, options.partition_by);
    terms_ = stored_terms(shredded, keys, options, unshredded);
    job_.table = plan_files(keys.stored_schema(), terms_, options, unshredded);
    return open_rows(shredded, keys, options, keeps_schema, siblings);
  };
  rows_ = write::has_variant_to_shred(schema_)
              ? write::make_shredding_writer(job_, schema_, options, open_shredded)
              : open_shredded(schema_, UnshreddedPaths::Refused);
}

std::unique_ptr<write::RowWriter> TableWriter::open_rows(const Schema& schema,
                                                         const PartitionKeys& keys,
                                                         const WriteOptions& options,
                                                         bool keeps_schema,
                                                         write::SiblingFiles siblings) {
  std::unique_ptr<write::RowWriter> rows;
  if (!keys.fields().empty()) {
    rows = make_partitioned_writer(job_, keys, terms_, options, keeps_schema);
  } else if (!terms_.empty()) {
    rows = write::make_sorted_writer(job_, schema, terms_, options.temp_directory);
  } else {
    rows = std::make_unique<write::FileWriter>(job_, job_.settings.memory_limit);
  }
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    if (keys.stored_position(i)) columns.push_back(i);
  }
  return write::with_ordered_categories(std::move(rows), job_, std::move(columns), siblings);
}

void TableWriter::write(const Batch& batch) {
  interruptibly([&] {
    write::check_batch_schema(batch.schema(), schema_);
    rows_->write(batch);
  });
  row_count_ += batch.row_count();
}

void TableWriter::end_row_group() {
  if (interruptibly([&] { return rows_->break_row_group(); })) return;
  fail<InvalidArgument>("the row groups of sorted or partitioned rows cannot be ended by a call");
}

std::uint64_t TableWriter::close() {
  interruptibly([&] { rows_->close(); });
  return row_count_;
}

}  // namespace lamella::internal::table
