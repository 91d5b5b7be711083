#include "tools/maintain/replace_files.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "arrow/ipc_schema.h"
#include "arrow/trim.h"
#include "arrow/type_traits.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/thread_pool.h"
#include "format/pandas_metadata.h"
#include "format/table_metadata.h"
#include "io/listing/single_file.h"
#include "io/open/storage_for.h"
#include "io/paths.h"
#include "lamella/convert.h"
#include "table/directory/discover.h"
#include "table/directory/partition_columns.h"
#include "table/directory/partition_value.h"
#include "table/logs/open_log.h"
#include "table/table_scan.h"
#include "table/writing/commit.h"
#include "table/writing/old_files.h"
#include "table/writing/table_writer.h"
#include "tools/keep_encryption.h"
#include "tools/maintain/dead_categories.h"
#include "tools/maintain/inherit_options.h"
#include "tools/progress.h"
#include "tools/rewriting.h"

namespace lamella::internal::tools {
namespace {

/// Small remote files take their time in round trips, not on a core.
constexpr unsigned kConcurrentRemoteFiles = 8;

io::StoredFile stored_file(const scan::TableFile& entry) {
  return {.location = entry.file->source().name(), .version = entry.file->origin().version};
}

std::uint64_t count_old_rows(const Replacement& replacement) {
  std::uint64_t rows = 0;
  for (const scan::TableFile& entry : replacement.files) rows += entry.rows().size();
  return rows;
}

std::uint64_t count_new_rows(const Replacement& replacement) {
  return replacement.rows ? replacement.rows->selected_count() : count_old_rows(replacement);
}

/// Returns the types that a file states for the keys in its path, which its successor has to
/// record.
Schema stated_keys_of(const file::ParquetFile& file) {
  Schema keys{table::recorded_partition_keys(file.footer().key_values())};
  if (!keys.fields.empty()) return keys;
  const std::vector<Field> stated = table::stated_key_types(file);
  for (const auto& [key, value] : io::parse_partitions(file.origin().location)) {
    const auto field = std::ranges::find(stated, key, &Field::name);
    if (field != stated.end())
      keys.fields.push_back({key, value_type(field->type), true, field->metadata});
  }
  return keys;
}

/// Whether the column is a partition key that only some of the files store. In the rows of the
/// others it would be null, and disagree with their directory.
bool is_partly_stored_key(const Field& column, std::span<const scan::TableFile> files) {
  const auto keys = io::parse_partitions(io::directory_of(files.front().file->origin().location));
  return std::ranges::count(keys, column.name, &io::PartitionSegment::key) != 0 &&
         std::ranges::any_of(files, [&](const scan::TableFile& entry) {
           const std::vector<Field>& own = entry.file->schema(std::nullopt)->fields;
           return std::ranges::count(own, column.name, &Field::name) == 0;
         });
}

/// Returns the rows that are kept, with the columns and types that the files themselves have.
/// Ordered categories stay whole, because they must agree with those of the other files.
BatchReader kept_rows(const Replacement& replacement, const ReadOptions& read,
                      const std::shared_ptr<Context>& context) {
  const std::shared_ptr<const table::Table> table = table::Table::of_files(replacement.files, read);
  const std::shared_ptr<const Schema> stored = table->schema(read);
  scan::TableRequest request{.rows = replacement.rows};
  Schema schema;
  std::vector<format::DerivedColumn> derived;
  for (std::size_t i = 0; i < stored->fields.size(); ++i) {
    const Field& field = stored->fields[i];
    if (is_partly_stored_key(field, replacement.files)) continue;
    request.columns.push_back({{i}});
    schema.fields.push_back(field);
    derived.push_back({.name = field.name, .type = &field.type});
    derived.back().source = field.name;
  }
  schema.metadata = format::derived_metadata(*stored, derived);
  BatchReader rows = table::TableScan(table, request, read).batches(nullptr, context);
  if (!replacement.rows) return with_schema(std::move(rows), std::move(schema));
  format::drop_range_index(schema.metadata);
  format::drop_row_summaries(schema.metadata);
  return trimmed(with_schema(std::move(rows), std::move(schema)), {});
}

void write_replacement(const Replacement& replacement, const ReadOptions& read, WriteOptions write,
                       const CategoriesByColumn& dead, io::ByteSink& sink) {
  const auto context = std::make_shared<Context>(read);
  BatchReader rows = without_categories(kept_rows(replacement, read, context), dead);
  if (!find_value(write.metadata, table::kPartitionsKey)) {
    const Schema keys = stated_keys_of(*replacement.files.front().file);
    if (!keys.fields.empty())
      write.metadata.emplace_back(table::kPartitionsKey, encode_stored_schema(keys));
  }
  table::TableWriter writer(rows.schema(), write,
                            {[&](const std::string&) -> io::ByteSink& { return sink; }, true},
                            context);
  writer.open(write, true);
  for (const Batch& batch : rows) writer.write(batch);
  if (const std::uint64_t count = writer.close(); count != count_new_rows(replacement)) {
    fail_in_file(replacement.files.front().file->source().name(),
                 CorruptData(fmt::format("{} rows were read where the footers promise {}", count,
                                         count_new_rows(replacement))));
  }
}

class Replacer {
 public:
  Replacer(const Source& source, const table::Table& table,
           const std::vector<Replacement>& replacements, const ReplaceOptions& options)
      : source_(source), table_(table), replacements_(replacements), options_(options) {
    for (const Source::Part& part : source.parts()) {
      if (part.bytes || io::origin_of(part.path) != io::origin_of(source.parts().front().path)) {
        fail<InvalidArgument>("only the files of one disk or bucket can be changed");
      }
    }
    storage_ = io::storage_for(source.parts().front().path, options.read.storage_options);
    if (!storage_->can_list()) fail<Unsupported>("only paths and s3:// URLs can be written");
    for (const Replacement& replacement : replacements) {
      std::ranges::transform(replacement.files, std::back_inserter(removed_), stored_file);
      result_.rows += count_new_rows(replacement);
      result_.removed_rows += count_old_rows(replacement);
    }
    for (const io::StoredFile& file : removed_) result_.removed_files.push_back(file.location);
  }

  WriteResult run() && {
    const auto& files = table_.origin()->files();
    const bool is_one_file = files.size() == 1 && files.begin()->second.is_named;
    if (is_one_file && removed_.empty()) return result_;
    const std::string folder = is_one_file ? "" : choose_folder();
    if (options_.dry_run) return result_;
    is_one_file ? replace_in_place() : replace_in(folder);
    return std::move(result_);
  }

 private:
  /// Returns the directory to commit in, after checking that one commit can cover all the files.
  std::string choose_folder() const {
    const std::string& first = source_.parts().front().path;
    const bool is_named = table_.origin()->files().begin()->second.is_named;
    std::string named = is_named ? std::string(io::directory_of(first)) : table::fixed_part(first);
    if (removed_.empty()) return named;

    const std::string root = io::dataset_root(io::directory_of(removed_.front().location));
    const std::string real_root = io::real_directory(*storage_, root);
    for (const io::StoredFile& file : removed_) {
      check_interruption();
      if (io::dataset_root(io::directory_of(file.location)) != root) {
        fail_in_file(
            file.location,
            InvalidArgument(fmt::format(
                "this file and {} belong to two datasets, which cannot be changed at once; "
                "name one directory at a time",
                removed_.front().location)));
      }
      const io::Match match = io::match_file(*storage_, file.location);
      if (!match.target.empty() ||
          match.identity != real_root + file.location.substr(root.size())) {
        fail_in_file(file.location,
                     InvalidArgument("cannot replace a file behind a symbolic link"));
      }
    }
    // Only the root tells whether the dataset is losing its last file.
    const bool may_empty = result_.rows == 0 && removed_.size() == table_.origin()->files().size();
    const bool is_within = source_.parts().size() == 1 && named.starts_with(root) && !may_empty;
    std::string folder = is_within ? named : root;
    std::vector<std::string> around = io::directories_above(*storage_, folder);
    around.push_back(folder);
    for (const io::LoggedTable& table : io::probe(*storage_, around).tables)
      io::refuse_to_change(table, folder);
    return folder;
  }

  WriteOptions writing_for(const Replacement& replacement) const {
    return inherit_options(replacement.files, options_.write, options_.given);
  }

  void replace_in_place() {
    io::SingleFile file(storage_, removed_.front().location, removed_.front().version);
    write_replacement(replacements_.front(), faithful_reading(options_.read),
                      writing_for(replacements_.front()), options_.dead_categories, file);
    result_.files = result_.removed_files;
    result_.bytes = file.size();
    file.publish();
  }

  /// Rows under a name that the source's glob does not match would seem to be lost.
  void require_found(const std::string& location) const {
    const table::Origin& origin = *table_.origin();
    if (origin.search_that_finds(io::match_file(*storage_, location).identity)) return;
    fail_in_file(io::display_name(location),
                 InvalidArgument("the source's glob would not match this new file; name its "
                                 "directory, or use a glob such as *.parquet"));
  }

  void replace_in(const std::string& folder) {
    write::Destination destination(storage_, folder);
    write_all(destination);
    if (std::ranges::none_of(table_.origin()->files(),
                             [](const auto& one) { return one.second.is_named; })) {
      for (const std::string& location : destination.locations()) require_found(location);
    }
    if (result_.rows == 0 && !removed_.empty()) keep_columns(destination);
    result_.files = destination.locations();
    result_.bytes = destination.bytes();
    table::commit(destination, removed_);
  }

  io::ByteSink& add_file(write::Destination& destination, const std::string& old_location,
                         const Replacement& replacement) const {
    if (destination.local() == nullptr) return destination.add_successor(old_location, {});
    std::vector<io::StoredFile> old;
    std::ranges::transform(replacement.files, std::back_inserter(old), stored_file);
    return destination.add_successor(
        old_location, table::permissions_of(*destination.local(), destination.folder(), old));
  }

  /// Many files are written side by side, each on one of the job's threads and with an equal share
  /// of its memory. Few are written in turn, on all of the threads.
  void write_all(write::Destination& destination) const {
    const unsigned cores = usable_cores();
    unsigned wanted = options_.read.threads;
    if (wanted == 0) wanted = options_.write.threads;
    const bool is_waiting = wanted == 0 && destination.local() == nullptr;
    if (is_waiting) wanted = std::max(cores, kConcurrentRemoteFiles);
    Context job({.threads = wanted, .memory_limit = options_.read.memory_limit});
    job.add_writer(options_.write.threads, options_.write.memory_limit);
    const std::size_t busy = is_waiting ? std::min(cores, job.threads()) : job.threads();
    const bool are_many = replacements_.size() >= 2 * busy;
    const unsigned threads = are_many ? job.threads() : 1;

    // Only the caller's thread may ask the caller whether to stop.
    StopFlag& stop = *InterruptionScope::current_flag();
    ReadOptions read = faithful_reading(options_.read);
    read.interrupted = [&, caller = std::this_thread::get_id()] {
      const auto& ask = options_.read.interrupted;
      return stop || (ask && std::this_thread::get_id() == caller && ask());
    };
    if (are_many) read.threads = 1;
    if (job.memory_limit()) read.memory_limit = *job.memory_limit() / threads;

    Progress progress(options_.read, result_.removed_rows);
    std::once_flag first_failure;
    std::exception_ptr failure;
    const auto replace = [&](const Replacement& replacement) {
      if (count_new_rows(replacement) == 0) return;
      WriteOptions write = writing_for(replacement);
      write.interrupted = read.interrupted;
      if (are_many) write.threads = 1;
      if (write.memory_limit)
        write.memory_limit = std::max<std::uint64_t>(*write.memory_limit / threads, 1 << 20);
      const std::string old = stored_file(replacement.files.front()).location;
      naming_file(old, [&] {
        write_replacement(replacement, read, write, options_.dead_categories,
                          add_file(destination, old, replacement));
      });
    };
    try {
      job.scheduler().set_threads(threads);
      job.scheduler().for_each(replacements_.size(), [&](std::size_t i) {
        try {
          replace(replacements_[i]);
        } catch (...) {
          std::call_once(first_failure, [&, own = std::current_exception()] { failure = own; });
          stop = true;
          throw;
        }
        progress.advance(count_old_rows(replacements_[i]));
      });
    } catch (...) {
      std::rethrow_exception(failure ? failure : std::current_exception());
    }
    progress.poll();
  }

  /// A dataset that loses its last file gets an empty one in the partition of nulls, so that it can
  /// still be read.
  void keep_columns(write::Destination& destination) const {
    const std::string& folder = destination.folder();
    if (removed_.size() != table_.origin()->files().size() || folder != io::dataset_root(folder) ||
        table::take_snapshot({storage_, folder}).files(0).size() != removed_.size()) {
      return;
    }
    const Replacement& last = replacements_.back();
    std::vector<io::PartitionSegment> partitions =
        io::parse_partitions(removed_.back().location.substr(folder.size()));
    const std::shared_ptr<const Schema> columns = table_.schema(options_.read);
    Schema keys;
    for (auto& [key, value] : partitions) {
      value = io::kHiveNull;
      const auto field = std::ranges::find(columns->fields, key, &Field::name);
      if (field != columns->fields.end()) keys.fields.push_back(*field);
    }
    WriteOptions write = writing_for(last);
    if (!partitions.empty() && keys.fields.size() == partitions.size())
      write.metadata.emplace_back(table::kPartitionsKey, encode_stored_schema(keys));
    write_replacement(
        last, faithful_reading(options_.read), write, options_.dead_categories,
        add_file(destination, folder + io::partition_path(partitions) + "part.parquet", last));
  }

  const Source& source_;
  const table::Table& table_;
  const std::vector<Replacement>& replacements_;
  const ReplaceOptions& options_;
  std::shared_ptr<const io::Storage> storage_;
  std::vector<io::StoredFile> removed_;
  WriteResult result_;
};

}  // namespace

ReadOptions faithful_reading(const ReadOptions& given) {
  return {.threads = given.threads,
          .memory_limit = given.memory_limit,
          .int96_unit = given.int96_unit,
          .legacy_calendar = given.legacy_calendar,
          .verify_checksums = given.verify_checksums,
          .interrupted = given.interrupted,
          .concurrent_requests = given.concurrent_requests,
          .limits = given.limits};
}

ReplaceOptions replace_options(bool dry_run, ReadOptions read, WriteOptions write,
                               const std::vector<std::string>& keep) {
  std::vector<std::string> given = given_options(write, keep);
  for (const char* name : {"partition_by", "mode", "max_rows_per_file", "timestamp_unit"}) {
    if (std::ranges::count(given, name) == 0) continue;
    fail<InvalidArgument>("{} cannot be given: the files keep their directories and their types",
                          name);
  }
  write::check_options(write);
  share_interruption(read, write);
  share_keys(read, write);
  // The override is for reading alone.
  read.table_format = TableFormat::Auto;
  return {dry_run, std::move(read), std::move(write), std::move(given)};
}

void refuse_logged_table(const Source& source, const table::Table& table, const ReadOptions& read) {
  if (!table.has_log()) return;
  io::refuse_to_change(table::find_log(source, read).value().table, source.parts()[0].path);
}

WriteResult replace_files(const Source& source, const table::Table& table,
                          const std::vector<Replacement>& replacements,
                          const ReplaceOptions& options) {
  return Replacer(source, table, replacements, options).run();
}

}  // namespace lamella::internal::tools
