#include "tools/rewriting.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.h"
#include "format/legacy_calendar.h"
#include "format/metadata_union.h"
#include "format/spark_metadata.h"
#include "io/listing/single_file.h"
#include "io/local/local_storage.h"
#include "io/open/storage_for.h"
#include "lamella/option_table.h"
#include "query/planned_query.h"
#include "table/directory/discover.h"
#include "tools/keep_encryption.h"
#include "tools/progress.h"
#include "write/destination.h"

namespace lamella::internal::tools {

std::vector<std::string> given_options(const WriteOptions& options,
                                       std::span<const std::string> keep) {
  const WriteOptions usual;
  std::vector<std::string> names;
  for (const Option<WriteOptions>& option : option_table(options)) {
    const bool is_given =
        option.get(options) != option.get(usual) || std::ranges::count(keep, option.name) > 0;
    if (is_given && option.group == OptionGroup::Layout) names.emplace_back(option.name);
  }
  return names;
}

void share_interruption(ReadOptions& read, WriteOptions& write) {
  if (!read.interrupted && !write.interrupted) return;
  read.interrupted = [first = read.interrupted, second = write.interrupted] {
    return (first && first()) || (second && second());
  };
  write.interrupted = read.interrupted;
}

std::unique_ptr<io::ByteSink> create_file(const std::string& destination,
                                          const WriteOptions& options, std::string read_version) {
  return naming_file(io::display_name(destination), [&] {
    return std::make_unique<io::SingleFile>(io::storage_for(destination, options.storage_options),
                                            destination, std::move(read_version));
  });
}

Source open_written(const std::string& location, const WriteOptions& options) {
  constexpr std::uint64_t kLeastTailBytes = 8;
  return io::storage_for(location, options.storage_options)
      ->open({location}, kLeastTailBytes)
      .bytes;
}

Metadata common_metadata(std::span<const InputFile> files, std::vector<std::string>& notes) {
  format::MetadataUnion united;
  for (const file::ParquetFile& file : files) {
    file.naming_errors([&] { united.add(file.schema()); });
  }
  for (const std::string& key : united.disputed_keys()) {
    if (format::is_calendar_key(key)) continue;
    notes.push_back(
        fmt::format("The metadata \"{}\" is left out, as the files do not agree on it.", key));
  }
  Metadata common = united.result();
  std::erase_if(common, [](const auto& pair) {
    return format::is_calendar_key(pair.first) && pair.first != format::kSparkSchemaKey &&
           pair.first != format::kHiveZoneKey;
  });
  return common;
}

RewriteSource::RewriteSource(const Source& source, const ReadOptions& given)
    : options(without_progress(given)) {
  options.strings = Strings::Plain;
  table = table::Table::open(source, options);
  if (table->has_log()) {
    fail_in_file(io::display_name(source.parts()[0].path),
                 Unsupported("the files of a Delta or Iceberg table cannot be merged or optimized "
                             "as they are; convert the table to a Parquet file first"));
  }
  options.warn = nullptr;
  files = open_parquet_files(source, options, table.get());
}

Scan RewriteSource::rows(const ReadOptions& watched) const {
  ReadOptions how = options;
  how.progress = watched.progress;
  return query::make_scan({table, how}, false);
}

WriteOptions RewriteSource::encrypting_alike(WriteOptions write) const {
  std::vector<const file::ParquetFile*> all;
  all.reserve(files.size());
  for (const InputFile& input : files) all.push_back(input.file.get());
  keep_encryption(all, write);
  return write;
}

void RewriteSource::note_losses(std::vector<std::string>& notes) const {
  std::set<std::string> told;
  const auto tell = [&](std::string note) {
    if (told.insert(note).second) notes.push_back(std::move(note));
  };
  for (const file::ParquetFile& file : files) {
    for (const format::LeafColumn& leaf : file.leaves()) {
      if (leaf.is_understood) continue;
      tell(
          fmt::format("Column \"{}\" keeps its values but loses its annotation, which is unknown "
                      "or does not fit its type.",
                      leaf.name));
    }
  }
}

std::string check_overlap(const Source& source, const std::string& destination,
                          const ReadOptions& read, const WriteOptions& write) {
  const auto storage = io::storage_for(destination, write.storage_options);
  const std::string target = io::match_file(*storage, destination).identity + '/';
  const bool may_overlap = std::ranges::any_of(source.parts(), [&](const Source::Part& part) {
    return !part.bytes && io::origin_of(part.path) == io::origin_of(destination) &&
           target.starts_with(io::real_directory(*storage, table::fixed_part(part.path)));
  });
  if (!may_overlap) return {};
  table::Origin origin;
  table::discover(source, read, 0, &origin);
  origin.refuse_doubling(write::Destination(destination, write), {}, write.mode);
  return origin.find(*storage, destination) != nullptr ? io::version_of(*storage, destination) : "";
}

}  // namespace lamella::internal::tools
