#include "tools/input_file.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/limit_checks.h"
#include "base/thread_pool.h"
#include "crypto/errors.h"
#include "table/directory/discover.h"
#include "table/logs/open_log.h"
#include "tools/progress.h"

namespace lamella::internal::tools {
namespace {

/// The footers that a table holds.
class KnownFooters {
 public:
  explicit KnownFooters(const table::Table* table) {
    if (table == nullptr) return;
    for (const scan::TableFile& entry : table->files()) {
      if (!entry.file) continue;
      by_bytes_.emplace(&entry.file->source(), entry.file);
      // A local file's origin is absolute, and a URL's name lacks its query.
      const std::string& location = entry.file->origin().location;
      if (location.empty()) continue;
      by_location_.emplace(io::is_url(location) ? location : entry.file->name(), entry.file);
    }
  }

  /// Returns null unless the table has this file's footer.
  std::shared_ptr<const file::ParquetFile> find(const table::FoundFile& found) const {
    const auto look_up = [](const auto& files, const auto& key) {
      const auto match = files.find(key);
      return match != files.end() ? match->second : nullptr;
    };
    return found.storage ? look_up(by_location_, found.stored.location)
                         : look_up(by_bytes_, found.opened.bytes.get());
  }

 private:
  /// A caller's own bytes have no location, and their names may repeat.
  std::map<const ByteSource*, std::shared_ptr<const file::ParquetFile>> by_bytes_;
  std::map<std::string, std::shared_ptr<const file::ParquetFile>> by_location_;
};

/// Returns the source's files, which for a table with a log are those of one version.
std::vector<table::FoundFile> find_inputs(const Source& source, const ReadOptions& options,
                                          std::uint64_t tail_bytes) {
  std::vector<table::FoundFile> found;
  const auto list = [&] { found = table::discover(source, options, tail_bytes); };
  const std::optional<table::LogPlace> place = table::find_log_or(source, options, list);
  if (!place) {
    table::refuse_versions(options);
    return found;
  }
  found.clear();
  std::size_t with_deletes = 0;
  for (const scan::TableFile& entry : table::live_files(*place, options)) {
    found.push_back({entry.storage, entry.stored});
    with_deletes += entry.logged->find_deleted ? 1 : 0;
  }
  const std::string name = io::display_name(source.parts()[0].path);
  if (found.empty()) fail_in_file(name, InvalidArgument("this version of the table has no file"));
  if (with_deletes > 0 && options.warn) {
    options.warn(fmt::format(
        "{}: the log deletes rows from {} of the {} files, which are taken here as they are stored",
        name, with_deletes, found.size()));
  }
  return found;
}

InputFile open_input(const table::FoundFile& found, const KnownFooters& known,
                     const ReadOptions& options) {
  if (auto file = known.find(found)) return {std::move(file), !found.partitions.empty()};
  io::OpenedFile opened =
      found.opened.bytes ? found.opened : found.storage->open(found.stored, file::kTailBytes);
  try {
    return {file::ParquetFile::open(std::move(opened), file::kTailBytes, false, options.limits,
                                    file::Decryption::of(options, found.storage.get())),
            !found.partitions.empty()};
  } catch (const CorruptData&) {
    return {.failure = std::current_exception()};
  } catch (const Unsupported&) {
    return {.failure = std::current_exception()};
  } catch (const LimitExceeded&) {
    return {.failure = std::current_exception()};
  }
}

}  // namespace

std::vector<InputFile> try_open_parquet_files(const Source& source, const ReadOptions& options,
                                              const table::Table* known) {
  validate(options.limits);
  const std::vector<table::FoundFile> found =
      find_inputs(source, options, known != nullptr ? 0 : file::kTailBytes);
  const KnownFooters footers(known);
  std::vector<InputFile> inputs(found.size());
  Progress progress(options, found.size());
  const unsigned threads =
      fetching_thread_count(options, io::is_url(found.front().stored.location));
  parallel_for(found.size(), threads, [&](std::size_t i) {
    inputs[i] = open_input(found[i], footers, options);
    progress.advance(1);
  });
  progress.poll();
  return inputs;
}

std::vector<InputFile> open_parquet_files(const Source& source, const ReadOptions& options,
                                          const table::Table* known) {
  std::vector<InputFile> inputs = try_open_parquet_files(source, options, known);
  const bool may_skip = options.skip_damaged && std::ranges::any_of(inputs, [](const auto& input) {
                          return input.file != nullptr;
                        });
  std::vector<InputFile> files;
  for (InputFile& input : inputs) {
    try {
      input.file ? files.push_back(std::move(input)) : std::rethrow_exception(input.failure);
    } catch (const crypto::NotAuthentic&) {
      throw;
    } catch (const CorruptData& error) {
      if (!may_skip) throw;
      if (options.warn) options.warn(std::string("skipped ") + error.what());
    }
  }
  return files;
}

unsigned fetching_thread_count(const ReadOptions& options, bool is_remote) {
  constexpr unsigned kMostWaitingThreads = 16;
  const unsigned wanted = is_remote
                              ? std::clamp(options.concurrent_requests, 1U, kMostWaitingThreads)
                              : options.threads;
  return Context({.threads = wanted, .memory_limit = options.memory_limit}).threads();
}

}  // namespace lamella::internal::tools
