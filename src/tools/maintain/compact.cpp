#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "io/listing/hive_names.h"
#include "io/paths.h"
#include "lamella/maintain.h"
#include "table/schema/schema_union.h"
#include "tools/keep_encryption.h"
#include "tools/maintain/replace_files.h"

namespace lamella {

using namespace internal;
using namespace internal::tools;

namespace {

/// Small files of one partition that are to become one.
struct Bin {
  Replacement replacement{};
  std::vector<Field> columns{};
  std::uint64_t bytes = 0;
  std::optional<Encryption> encryption{};

  /// Returns false if the file does not fit, by its size, its encryption or its columns.
  bool add(const scan::TableFile& entry, const CompactOptions& options) {
    const std::uint64_t size = entry.file->source().size();
    if (bytes + size > options.file_bytes) return false;
    if (std::holds_alternative<std::monostate>(options.write.encrypt)) {
      std::optional<Encryption> its = encryption_of(*entry.file);
      if (!replacement.files.empty() && its != encryption) return false;
      encryption = std::move(its);
    }
    const std::shared_ptr<const Schema> own = entry.file->schema(options.read.int96_unit);
    if (replacement.files.empty()) columns = own->fields;
    if (columns != own->fields) {
      std::vector<Field> united = columns;
      try {
        table::unite_fields(united, own->fields);
      } catch (const InvalidArgument&) {
        return false;
      }
      columns = std::move(united);
    }
    replacement.files.push_back(entry);
    bytes += size;
    return true;
  }
};

std::vector<Replacement> plan_compaction(const std::vector<scan::TableFile>& files,
                                         const CompactOptions& options) {
  // An empty string and a null share a directory, but not a file.
  std::map<std::string, std::vector<Bin>> by_partition;
  for (const scan::TableFile& entry : files) {
    check_interruption();
    if (entry.file->source().size() >= options.file_bytes / 2) continue;
    const std::string location = entry.file->source().name();
    std::vector<Bin>& bins =
        by_partition[std::string(io::directory_of(location)).append(io::empty_tag_of(location))];
    // The latest bin is tried first, so that rows keep their order where they can.
    if (std::none_of(bins.rbegin(), bins.rend(),
                     [&](Bin& bin) { return bin.add(entry, options); })) {
      bins.emplace_back().add(entry, options);
    }
  }
  std::vector<Replacement> replacements;
  for (auto& [partition, bins] : by_partition) {
    for (Bin& bin : bins) {
      if (bin.replacement.files.size() > 1) replacements.push_back(std::move(bin.replacement));
    }
  }
  return replacements;
}

}  // namespace

WriteResult compact(const Source& source, const CompactOptions& given) {
  if (given.file_bytes == 0) fail<InvalidArgument>("file_bytes must be at least 1");
  const ReplaceOptions options =
      replace_options(given.dry_run, given.read, given.write, given.keep);
  const InterruptionScope scope(options.read.interrupted);
  const std::shared_ptr<const table::Table> table = table::Table::open(source, options.read);
  refuse_logged_table(source, *table, options.read);
  return replace_files(source, *table, plan_compaction(table->files(), given), options);
}

}  // namespace lamella
