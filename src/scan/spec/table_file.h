// The entries of a table's list of files, and the reading of their footers.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/context.h"
#include "file/parquet_file.h"
#include "io/prefetcher.h"
#include "scan/spec/column_mapping.h"
#include "scan/spec/live_rows.h"

namespace lamella::internal::scan {

struct TableFile;

/// What the log of a Delta or Iceberg table says of one file.
struct LogEntry {
  FileConstants constants{};
  /// The number of live rows, if the log tells it.
  std::optional<std::uint64_t> row_count{};
  /// Reads which of an open file's rows are deleted. It is empty if none can be, and is called on
  /// any thread.
  std::function<RowSelection(const TableFile& opened)> find_deleted{};
};

/// One file of a table. A listing needs to give only `storage` and `stored`.
struct TableFile {
  /// Returns the entry of a file that is open, as the first of its table.
  static TableFile of(std::shared_ptr<const file::ParquetFile> file);

  std::shared_ptr<const io::Storage> storage{};
  io::StoredFile stored{};
  /// The file's bytes once they have been opened, after which no other version is ever read.
  io::OpenedFile opened{};
  /// The file with its footer. Null unless that has been read and is kept in memory.
  std::shared_ptr<const file::ParquetFile> file{};

  // The counts are known once the table has been counted. They leave out deleted rows.
  std::uint64_t first_row = 0;
  std::uint64_t row_count = 0;
  std::size_t row_group_count = 0;

  /// Null unless the table has a log.
  std::shared_ptr<const LogEntry> logged{};
  /// Null unless the file has been opened and rows may have been deleted from it.
  std::shared_ptr<const LiveRows> live{};

  /// Returns the name that errors and reports show.
  std::string name() const;
  bool is_remote() const;
  RowRange rows() const { return {first_row, first_row + row_count}; }
  /// Numbers the file's rows from `first`. Throws CorruptData if the numbers would overflow.
  void number_from(std::uint64_t first);
};

/// Throws if a file that has just been opened cannot be a part of its table. It is given the file's
/// position in the list, and is called on several threads at once.
using FileCheck = std::function<void(std::size_t index, const TableFile& file)>;

/// Returns how many bytes of remote files' tails a table may keep.
std::uint64_t kept_tail_bytes(const Context& context);
/// Returns how many bytes of parsed footers a table may keep.
std::uint64_t kept_footer_bytes(const Context& context);
/// Estimates the memory that a file's parsed footer takes.
std::uint64_t footer_memory(const file::ParquetFile& file);

/// Returns a prefetcher for a remote file, and null for any other.
std::unique_ptr<const io::Prefetcher> make_prefetcher(const file::ParquetFile& file,
                                                      io::RequestQueue& requests,
                                                      const ReadOptions& options);

/// Returns the positions from 0 up to `count`.
std::vector<std::size_t> positions_below(std::size_t count);

/// Hands out some of a list's files in order, each with its footer. It reads footers ahead and side
/// by side, as many as fit a share of the memory. Use it from one thread at a time.
class FileOpener {
 public:
  struct Result {
    /// The file's position in the list.
    std::size_t index = 0;
    /// The entry with its footer, and with its rows numbered from 0.
    TableFile entry{};
    /// Whether the footer had to be read, because the list did not hold it.
    bool was_read = false;
    /// The Error of opening or checking the file, if there was one.
    std::exception_ptr failure{};
    /// Whether that failure is damage to the footer.
    bool is_damaged = false;

    /// Throws the failure, if there was one.
    void require_sound() const {
      if (failure) std::rethrow_exception(failure);
    }
  };

  /// Local files are opened on the threads of `context`, which outlives the opener, as `files` and
  /// `options` do. Remote files keep their tails until those have taken `tail_budget` bytes in all.
  FileOpener(std::span<const TableFile> files, std::vector<std::size_t> wanted,
             const Context& context, const ReadOptions& options, std::uint64_t tail_budget,
             FileCheck check = {});

  bool has_more() const { return has_ready() || next_ < wanted_.size(); }
  /// Returns whether the next file has been opened already.
  bool has_ready() const { return !ready_.empty(); }
  /// Returns the next file. If none is ready, this opens up to `most_at_once`.
  Result next(std::size_t most_at_once = SIZE_MAX);

 private:
  void open_ahead(std::size_t most);
  Result open(std::size_t index);
  std::shared_ptr<const file::ParquetFile> read_footer(const TableFile& entry);

  std::span<const TableFile> files_;
  std::vector<std::size_t> wanted_;
  const Context& context_;
  const ReadOptions& options_;
  const std::uint64_t tail_budget_;
  /// How much of a remote file's end is fetched at first, which is less for many files.
  const std::uint64_t tail_bytes_;
  FileCheck check_;

  std::size_t next_ = 0;  // in `wanted_`
  std::deque<Result> ready_;
  std::atomic<std::uint64_t> tails_kept_{0};
};

/// Calls `visit` on this thread for each of the files in order, with its footer. Throws the first
/// failure to open one.
void for_each_open_file(std::span<const TableFile> files, const ReadOptions& options,
                        const std::function<void(TableFile entry)>& visit);

}  // namespace lamella::internal::scan
