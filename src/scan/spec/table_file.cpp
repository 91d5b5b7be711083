#include "scan/spec/table_file.h"

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "crypto/errors.h"

namespace lamella::internal::scan {
namespace {

constexpr std::uint64_t kKeptTailBytes = 64 << 20;
constexpr std::uint64_t kKeptFooterBytes = 256 << 20;
constexpr std::uint64_t kShortTailBytes = 64 << 10;
constexpr std::size_t kMostFilesAtOnce = 4096;

io::OpenedFile open_stored(const TableFile& entry, std::uint64_t tail_bytes) {
  try {
    return entry.storage->open(entry.stored, tail_bytes);
  } catch (const IoError& error) {
    if (!entry.logged || error.code() != ENOENT) throw;
    fail_in_file(entry.name(),
                 IoError(error.reason() + "; this version of the table lists the file, which may "
                                          "have been vacuumed or expired since",
                         ENOENT));
  }
}

/// Gives a file that has just been opened what the log says of it, and takes away its deleted rows.
void apply_log(const TableFile& listed, TableFile& opened) {
  opened.logged = listed.logged;
  opened.live = listed.live;
  if (!opened.live && listed.logged->find_deleted) {
    opened.live =
        std::make_shared<const LiveRows>(listed.logged->find_deleted(opened).complement());
  }
  if (opened.live) {
    if (opened.live->positions().row_count() != opened.row_count) {
      fail_in_file(opened.name(), IoError("the file changed after it was opened", ESTALE));
    }
    opened.row_count = opened.live->positions().selected_count();
  }
  if (listed.row_count != 0 && listed.row_count != opened.row_count) {
    fail_in_file(opened.name(),
                 CorruptData(fmt::format("the table's log counts {} rows, but the file has {}",
                                         listed.row_count, opened.row_count)));
  }
}

}  // namespace

TableFile TableFile::of(std::shared_ptr<const file::ParquetFile> file) {
  const format::Footer& footer = file->footer();
  return {.opened = io::OpenedFile{.bytes = file->shared_source(), .origin = file->origin()},
          .file = std::move(file),
          .row_count = footer.row_count(),
          .row_group_count = footer.row_groups().size()};
}

std::string TableFile::name() const {
  return opened.bytes ? opened.bytes->name() : io::display_name(stored.location);
}

bool TableFile::is_remote() const {
  return opened.bytes ? opened.bytes->request_cost().has_value() : io::is_url(stored.location);
}

void TableFile::number_from(std::uint64_t first) {
  first_row = first;
  if (rows().end > INT64_MAX) {
    fail_in_file(name(), CorruptData("the files claim too many rows to count"));
  }
}

std::uint64_t kept_tail_bytes(const Context& context) {
  return std::min(kKeptTailBytes, context.memory_limit().value_or(UINT64_MAX) / 8);
}

std::uint64_t kept_footer_bytes(const Context& context) {
  return context.memory_limit() ? *context.memory_limit() / 8 : kKeptFooterBytes;
}

std::uint64_t footer_memory(const file::ParquetFile& file) {
  constexpr std::uint64_t kBytesPerField = 512;
  const format::Footer& footer = file.footer();
  return sizeof(file) + (2 * footer.bytes().size()) + (kBytesPerField * footer.schema().size());
}

std::unique_ptr<const io::Prefetcher> make_prefetcher(const file::ParquetFile& file,
                                                      io::RequestQueue& requests,
                                                      const ReadOptions& options) {
  if (!file.source().request_cost()) return nullptr;
  return std::make_unique<const io::Prefetcher>(
      file.shared_source(), file.tail(), requests,
      io::RequestShape{options.request_gap_bytes, options.request_bytes});
}

std::vector<std::size_t> positions_below(std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

FileOpener::FileOpener(std::span<const TableFile> files, std::vector<std::size_t> wanted,
                       const Context& context, const ReadOptions& options,
                       std::uint64_t tail_budget, FileCheck check)
    : files_(files),
      wanted_(std::move(wanted)),
      context_(context),
      options_(options),
      tail_budget_(tail_budget),
      tail_bytes_(std::clamp(kept_tail_bytes(context) / 2 / (wanted_.size() + 1), kShortTailBytes,
                             file::kTailBytes)),
      check_(std::move(check)) {}

FileOpener::Result FileOpener::next(std::size_t most_at_once) {
  if (!has_ready() && !check_ && files_[wanted_[next_]].file) return open(wanted_[next_++]);
  if (!has_ready()) open_ahead(std::clamp<std::size_t>(most_at_once, 1, kMostFilesAtOnce));
  Result result = std::move(ready_.front());
  ready_.pop_front();
  return result;
}

void FileOpener::open_ahead(std::size_t most) {
  const auto indexes = std::span(wanted_).subspan(next_, std::min(most, wanted_.size() - next_));
  const bool is_remote =
      std::ranges::any_of(indexes, [this](std::size_t i) { return files_[i].is_remote(); });
  // Threads that wait for remote files use no core, so the run's threads do not bound them.
  const Scheduler scheduler =
      is_remote ? Scheduler(options_.concurrent_requests) : context_.scheduler();
  const std::size_t threads = std::min<std::size_t>(indexes.size(), scheduler.threads());

  // The threads take the files in order, so those that get opened are the first ones.
  std::vector<Result> results(indexes.size());
  std::atomic<std::size_t> taken{0};
  std::atomic<std::uint64_t> bytes{0};
  std::atomic<bool> should_stop{false};
  scheduler.for_each(threads, [&](std::size_t /*thread*/) {
    for (std::size_t i = 0; !should_stop && (i = taken++) < indexes.size();) {
      check_interruption();
      const Result& result = results[i] = open(indexes[i]);
      if (result.was_read) bytes += footer_memory(*result.entry.file);
      if (bytes > kept_footer_bytes(context_) / 4 || (result.failure && !result.is_damaged)) {
        should_stop = true;
      }
    }
  });
  results.resize(std::min<std::size_t>(taken, results.size()));
  next_ += results.size();
  std::ranges::move(results, std::back_inserter(ready_));
}

FileOpener::Result FileOpener::open(std::size_t index) {
  const TableFile& listed = files_[index];
  Result result{.index = index};
  try {
    result.entry = TableFile::of(listed.file ? listed.file : read_footer(listed));
    result.entry.storage = listed.storage;
    result.was_read = !listed.file;
    if (listed.file) tails_kept_ += listed.file->tail().size();
    if (listed.logged) apply_log(listed, result.entry);
    if (check_) check_(index, result.entry);
  } catch (const Cancelled&) {
    throw;
  } catch (const crypto::NotAuthentic&) {
    result.failure = std::current_exception();
  } catch (const CorruptData&) {
    result.failure = std::current_exception();
    result.is_damaged = !result.entry.file;
  } catch (const Error&) {
    result.failure = std::current_exception();
  }
  return result;
}

std::shared_ptr<const file::ParquetFile> FileOpener::read_footer(const TableFile& entry) {
  io::OpenedFile opened = entry.opened.bytes ? entry.opened : open_stored(entry, tail_bytes_);
  const std::uint64_t tail_bytes =
      std::max<std::uint64_t>(opened.tail.size(), std::min(tail_bytes_, opened.bytes->size()));
  const bool keeps_tail = tails_kept_.fetch_add(tail_bytes) < tail_budget_;
  auto file = file::ParquetFile::open(std::move(opened), tail_bytes_, keeps_tail, options_.limits,
                                      file::Decryption::of(options_, entry.storage.get()));
  file->check_total_rows();
  // A caller's own source has no version by which to tell that it has changed.
  if (entry.row_group_count != 0 && !entry.live && entry.row_count != file->footer().row_count()) {
    fail_in_file(entry.name(), IoError("the file changed after it was opened", ESTALE));
  }
  return file;
}

void for_each_open_file(std::span<const TableFile> files, const ReadOptions& options,
                        const std::function<void(TableFile entry)>& visit) {
  const Context context(options);
  FileOpener opener(files, positions_below(files.size()), context, options,
                    kept_tail_bytes(context));
  while (opener.has_more()) {
    check_interruption();
    FileOpener::Result result = opener.next();
    result.require_sound();
    result.entry.first_row = files[result.index].first_row;
    visit(std::move(result.entry));
  }
}

}  // namespace lamella::internal::scan
