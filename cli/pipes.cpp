#include "pipes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "descriptor.h"
#include "lamella/error.h"
#include "lamella/write.h"
#include "request.h"
#include "signals.h"

namespace lamella::cli {
namespace {

using File = std::shared_ptr<const Descriptor>;

constexpr std::size_t kMagicBytes = 6;

/// A private directory for one file. Both are gone when it is, even if a signal comes.
class Scratch {
 public:
  explicit Scratch(const ReadOptions& how) {
    const char* usual = std::getenv("TMPDIR");
    std::string parent = how.temp_directory;
    if (parent.empty()) parent = usual != nullptr && *usual != '\0' ? usual : "/tmp";
    directory_ = parent + "/lamella-XXXXXX";
    if (mkdtemp(directory_.data()) == nullptr) {
      const int code = errno;
      throw IoError(
          parent + ": cannot create a temporary file: " + std::generic_category().message(code),
          code);
    }
    path_ = directory_ + "/input.parquet";
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    unlink(path_.c_str());
    rmdir(directory_.c_str());
  }

  const std::string& path() const { return path_; }
  /// The file, new or not, which then lasts as long as the descriptor.
  File keep(std::string name) const {
    return std::make_shared<Descriptor>(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                                        std::move(name));
  }

 private:
  DeferredSignals deferred_;
  std::string directory_;
  std::string path_;
};

class FirstRows final : public BatchReader::Producer {
 public:
  FirstRows(BatchReader rows, std::uint64_t count) : rows_(std::move(rows)), left_(count) {}

  std::optional<Batch> next() override {
    std::optional<Batch> batch = left_ == 0 ? std::nullopt : rows_.next();
    if (!batch) return batch;
    const std::uint64_t count = std::min<std::uint64_t>(left_, batch->row_count());
    left_ -= count;
    return batch->slice(0, count);
  }

 private:
  BatchReader rows_;
  std::uint64_t left_;
};

File open_argument(const std::string& argument) {
  if (argument != "-") {
    return std::make_shared<Descriptor>(::open(argument.c_str(), O_RDONLY | O_CLOEXEC),
                                        std::string(argument));
  }
  return std::make_shared<Descriptor>(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input");
}

/// A pipe whose first bytes have been looked at.
struct Peeked {
  File file;
  bool is_whole_file = false;
  std::string start{};

  explicit Peeked(const std::string& argument)
      : file(open_argument(argument)), is_whole_file(file->is_whole_file()) {
    if (argument == "-" && isatty(STDIN_FILENO) != 0) {
      throw Misuse("standard input is a terminal; pipe a file into it");
    }
    for (std::byte byte{}; start.size() < kMagicBytes && file->read_next({&byte, 1}) != 0;) {
      start += static_cast<char>(byte);
    }
  }

  bool is_arrow() const { return start == "ARROW1" || start.starts_with("\xFF\xFF\xFF\xFF"); }
  /// All of its bytes, the first included.
  InputStream stream() const {
    return {file->name(), [file = file, start = start](std::span<std::byte> out) mutable {
              if (start.empty()) return file->read_next(out);
              const std::size_t count = std::min(out.size(), start.size());
              std::memcpy(out.data(), start.data(), count);
              start.erase(0, count);
              return count;
            }};
  }
};

Source spool_parquet(const Peeked& pipe, const ReadOptions& how) {
  constexpr std::size_t kBufferBytes = 1 << 20;
  if (pipe.start.empty()) throw CorruptData(pipe.file->name() + " is empty");
  if (!pipe.start.starts_with("PAR")) {
    throw CorruptData(pipe.file->name() + " is not Parquet; lamella convert reads other formats");
  }
  if (pipe.is_whole_file) return pipe.file;

  const File copy = Scratch(how).keep(pipe.file->name());
  const InputStream stream = pipe.stream();
  std::vector<std::byte> buffer(kBufferBytes);
  std::uint64_t copied = 0;
  while (const std::size_t count = stream.read(buffer)) {
    copy->append(std::span(buffer).first(count));
    copied += count;
    if (how.progress) how.progress(copied, 0);
  }
  return copy;
}

}  // namespace

bool is_pipe(const std::string& argument) {
  struct stat status{};
  return argument == "-" || (stat(argument.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
}

InputStream open_pipe(const std::string& argument) {
  const File file = open_argument(argument);
  return {file->name(), [file](std::span<std::byte> out) { return file->read_next(out); }};
}

Source spool(const std::string& argument, const ReadOptions& how) {
  return spool_parquet(Peeked(argument), how);
}

Source spool_as_parquet(const std::string& argument, const ReadOptions& how,
                        std::optional<std::uint64_t> row_limit) {
  const Peeked pipe(argument);
  if (!pipe.is_arrow()) return spool_parquet(pipe, how);

  const Input input = pipe.is_whole_file ? Input(Source(pipe.file)) : Input(pipe.stream());
  BatchReader rows = read_inputs({input}, {.format = FileFormat::ArrowStream, .read = how});
  const auto schema = std::make_shared<const Schema>(rows.schema());
  const Scratch scratch(how);
  write(BatchReader(schema,
                    std::make_unique<FirstRows>(std::move(rows), row_limit.value_or(UINT64_MAX))),
        scratch.path(),
        {.compression = Compression::Lz4,
         .threads = how.threads,
         .memory_limit = how.memory_limit,
         .interrupted = how.interrupted});
  return scratch.keep(pipe.file->name());
}

}  // namespace lamella::cli
