// The built-in byte sources: local files and memory.
#include "lamella/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/thread_pool.h"
#include "lamella/error.h"

namespace lamella {
namespace {

/// Reads by `pread`. A mapping is no faster, and would kill the process if the file shrank.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(std::string path) : path_(std::move(path)) {
    if (path_.find('\0') != std::string::npos) fail(EINVAL);
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor_.number = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status{};
    if (descriptor_.number < 0 || fstat(descriptor_.number, &status) != 0) fail(errno);
    if (S_ISDIR(status.st_mode)) fail(EISDIR);
    if (!S_ISREG(status.st_mode)) fail(ESPIPE, "not a regular file, and Parquet needs to seek");
    size_ = status.st_size;
  }

  std::string name() const override { return path_; }
  std::uint64_t size() const override { return size_; }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const ssize_t count =
          pread(descriptor_.number, out.data(), out.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail(errno);
      if (count == 0) fail(0, "the file became shorter while it was being read");
      offset += count;
      out = out.subspan(count);
    }
  }

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
      if (number >= 0) close(number);
    }

    int number = -1;
  };

  [[noreturn]] void fail(int code, const char* reason = nullptr) const {
    IoError error(reason != nullptr ? reason : std::generic_category().message(code), code);
    error.set_file(path_);
    throw IoError(error);
  }

  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

class MemorySource final : public ByteSource {
 public:
  MemorySource(std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  std::string name() const override { return "<memory>"; }
  std::uint64_t size() const override { return bytes_.size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    std::memcpy(out.data(), bytes_.data() + offset, out.size());
  }

 private:
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace

Source Source::memory(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  return std::make_shared<MemorySource>(bytes, std::move(owner));
}

Source::Source(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) parts_.push_back({.path = path});
}

Source::Source(const std::vector<Source>& sources) {
  for (const Source& source : sources) {
    parts_.insert(parts_.end(), source.parts_.begin(), source.parts_.end());
  }
}

std::shared_ptr<const ByteSource> Source::open(const StorageOptions& /*options*/) const {
  if (parts_.size() != 1) throw InvalidArgument("the source is not one file");
  return parts_[0].bytes ? parts_[0].bytes : std::make_shared<FileSource>(parts_[0].path);
}

void ByteSource::start_reads(std::vector<ReadRequest> requests) const {
  for (ReadRequest& request : requests) {
    const auto work = [this, request = std::move(request)] {
      std::exception_ptr failure;
      try {
        if (request.is_abandoned && request.is_abandoned()) throw Cancelled("abandoned");
        read(request.offset, request.out);
      } catch (...) {
        failure = std::current_exception();
      }
      request.done(failure);
    };
    if (!run_in_background(work)) work();
  }
}

}  // namespace lamella
