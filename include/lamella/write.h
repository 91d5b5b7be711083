// Writing Parquet.
//
//     lamella::write(lamella::scan("trips.parquet", {.where = "fare > 50"}).batches(),
//                    "costly.parquet", {.bloom_filter = {"driver"}});
//
// Files are written under temporary names, synced and then renamed, so a failure leaves the
// destination as it was, and the destination may be the file being read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lamella/batch.h"
#include "lamella/encryption.h"
#include "lamella/source.h"
#include "lamella/streams.h"
#include "lamella/type.h"

#pragma GCC visibility push(default)
namespace lamella {

enum class Compression : std::uint8_t {
  None,
  Snappy,
  Gzip,
  Lz4,
  Brotli,
  Zstd,
  /// Zstd, except for the column chunks that it hardly shrinks, such as those of hashes and
  /// embeddings. With a `compression_level` or TwoPass, it is Zstd for all.
  Auto,
};

enum class WriteStrategy : std::uint8_t {
  /// Picks each column chunk's encoding from its first values.
  SinglePass,
  /// Keeps each row group in memory, tries the other encodings on it and stores the smallest.
  TwoPass,
};

/// The encodings that the writer may choose from.
enum class Encodings : std::uint8_t {
  /// Plain and dictionary, which every reader knows.
  Compatible,
  /// Also the delta encodings, byte stream split, and RLE for booleans.
  Modern,
};

enum class ColumnEncoding : std::uint8_t {
  Plain,
  Dictionary,
  Rle,
  DeltaBinaryPacked,
  DeltaLengthByteArray,
  DeltaByteArray,
  ByteStreamSplit,
  /// Stores floats that began as decimals as small integers. Few readers know it yet.
  Alp,
};

/// The order that a file declares for the statistics of its floating-point columns.
enum class FloatOrder : std::uint8_t {
  /// The order of the type, by which every reader prunes. A chunk that holds NaN gets no bounds.
  Type,
  /// The total order of IEEE 754, under which every chunk and page gets bounds. pyarrow 27 and
  /// Spark 4 ignore those, and DataFusion 55 skips rows of NaN by them.
  Total,
};

/// Encodings by column name. The other columns choose among the compatible ones.
using ColumnEncodings = std::map<std::string, ColumnEncoding>;

/// What a write does about files that its directory already holds. Readers see all of a write or
/// none of it. Files that another writer appends meanwhile stay, and if one replaces the same
/// files, the later of the two throws Conflict.
enum class WriteMode : std::uint8_t {
  /// Refuses a directory that holds data.
  Create,
  /// Adds files. They may have new columns, and lack those that can be null.
  Append,
  /// Appends, and removes the older files of each partition that gets rows.
  ReplacePartitions,
  /// Adds files, and removes all older ones.
  Overwrite,
};

/// Where an option names a column, "device.os" is a struct's field, and the name of a nested
/// column stands for everything in it.
struct WriteOptions {
  Compression compression = Compression::Auto;
  /// The level for Zstd (default 2, or up to 3 for text), Gzip (6), Brotli (4) and Lz4 (1). By
  /// default TwoPass also tries Zstd at 1 and 9.
  std::optional<int> compression_level{};

  /// The target for a page's encoded bytes before compression. By default pages end at 32 KiB or
  /// 65,536 rows, and those of compressed strings without a dictionary at 128 KiB.
  std::optional<std::uint64_t> page_bytes{};
  /// The target for a row group's stored bytes.
  std::uint64_t row_group_bytes = std::uint64_t{128} << 20;
  /// The most rows of a row group.
  std::uint64_t row_group_rows = std::uint64_t{1} << 20;
  /// A row group's size is checked at multiples of this many rows.
  std::size_t batch_rows = 4096;
  /// A page's size is checked at multiples of this many rows, or of `batch_rows` if that is less.
  /// It is checked sooner where that many rows have over 16 KiB and would overfill a page.
  std::size_t sub_batch_rows = 1024;

  WriteStrategy strategy = WriteStrategy::SinglePass;
  std::variant<Encodings, ColumnEncodings> encodings = Encodings::Compatible;
  /// The columns that get Bloom filters.
  std::vector<std::string> bloom_filter{};
  /// The version of the data pages: 1 or 2.
  int page_version = 1;
  /// Converts every timestamp to Milli, Micro or Nano. A value that would change is an error.
  std::optional<TimeUnit> timestamp_unit{};
  /// Footer key-values, added to the schema's own.
  Metadata metadata{};

  /// Writes numbered shards. The destination is then a directory that holds no data, or a name
  /// such as "out/part-*.parquet" that matches no file.
  std::optional<std::uint64_t> max_rows_per_file{};

  /// Threads at work, the caller's included; 0 for all usable cores. No byte depends on it.
  unsigned threads = 0;
  /// Row groups end early to keep the writer's buffers within this. At least 1 MiB; by default
  /// 2 GiB, or four times `row_group_bytes` if that is more. If the rows come from a scan, the
  /// smaller of its limit and this one bounds the two together, and `threads` works the same way.
  std::optional<std::uint64_t> memory_limit{};
  /// Polled by the calling thread. Returning true ends the write with Cancelled.
  std::function<bool()> interrupted{};

  /// Columns whose values name Hive directories, such as "day=2024-01-01", and are not stored.
  std::vector<std::string> partition_by{};
  WriteMode mode = WriteMode::Create;
  /// The most partitions' files that are open at once.
  unsigned max_open_files = 128;

  /// Sorts the rows by these, each a column's name with DESC after it if wanted. Nulls go last.
  std::vector<std::string> sort_by{};
  /// Where sorting spills past `memory_limit`. By default TMPDIR, or else /tmp.
  std::string temp_directory{};

  /// How to reach a destination in a cloud.
  StorageOptions storage_options{};

  /// The keys that `encrypt` names. If the rows come from a scan, these are by default its keys.
  Keys keys{};
  /// How to encrypt the files. A write that has keys throws InvalidArgument unless this is set, so
  /// decrypted rows are stored in the clear only if it is Plaintext.
  Encrypt encrypt{};

  /// The order of the statistics of floating-point columns.
  FloatOrder float_order = FloatOrder::Type;
};

struct WriteResult {
  /// The paths written, in row order.
  std::vector<std::string> files{};
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  /// The older Parquet files that the write replaced, and the rows that they held.
  std::vector<std::string> removed_files{};
  std::uint64_t removed_rows = 0;
};

/// Writes batches as they come. Use it from one thread at a time.
///
/// Nothing appears at the destination before `close()`. Any failure aborts the writer, as does
/// destroying it unclosed; after that `write` and `close` throw InvalidArgument.
///
/// An OutputStream instead takes one file piece by piece, and gets its footer only from `close()`.
class Writer {
 public:
  /// Throws InvalidArgument for a bad option and Unsupported for a type that Parquet cannot hold,
  /// before anything is created. If the rows come from a scan, pass the `origin()` of its batches,
  /// as `write` does. The writer then replaces no file that the scan has not read.
  Writer(const Output& destination, const Schema& schema, const WriteOptions& options = {},
         std::shared_ptr<const internal::table::Origin> origin = {});
  /// Makes a writer for rows that will be read from `rows`. If those come from a scan, the two
  /// share one set of threads and one memory limit, and the writer heeds their `origin()`.
  Writer(const Output& destination, const Schema& schema, const WriteOptions& options,
         const BatchReader& rows);
  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;
  ~Writer();

  /// The batch has the schema's names and types, and any number of rows. Its values are copied.
  void write(const Batch& batch);
  /// Writes all batches of a reader. Throws InvalidArgument if they come from a scan with keys, and
  /// the writer's `encrypt` is not set.
  void write(BatchReader& rows);
  /// Ends the row group, if it has rows. Throws InvalidArgument if the rows are sorted or
  /// partitioned.
  void end_row_group();
  /// Completes the files and gives them their names.
  WriteResult close();
  /// Removes what was written. Does nothing once the writer is closed or aborted.
  void abort() noexcept;

 private:
  class [[gnu::visibility("hidden")]] Implementation;

  Writer(const Output& destination, const Schema& schema, const WriteOptions& options,
         std::shared_ptr<const internal::table::Origin> origin, std::shared_ptr<Context> context);

  template <class Work>
  auto attempt(Work work);

  std::unique_ptr<Implementation> implementation_;
};

WriteResult write(BatchReader batches, const std::string& destination,
                  const WriteOptions& options = {});
WriteResult write(const Batch& batch, const std::string& destination,
                  const WriteOptions& options = {});
/// Takes the stream over, and releases it even on failure.
WriteResult write(ArrowArrayStream* stream, const std::string& destination,
                  const WriteOptions& options = {});

}  // namespace lamella
#pragma GCC visibility pop
