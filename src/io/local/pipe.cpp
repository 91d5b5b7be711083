#include "io/local/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "base/fail.h"
#include "base/interruption.h"
#include "base/temporary_directory.h"
#include "crypto/scratch_cipher.h"
#include "io/local/file_source.h"
#include "io/local/posix.h"
#include "lamella/streams.h"

namespace lamella::internal::io {
namespace {

/// `poll` comes first, since a pipe that has had no writer yet reads as if it had ended.
std::size_t read_when_ready(const Descriptor& pipe, const std::string& path,
                            std::span<std::byte> out) {
  for (;; check_interruption()) {
    pollfd wanted{.fd = pipe.number(), .events = POLLIN, .revents = 0};
    const int ready = ::poll(&wanted, 1, static_cast<int>(kPollInterval.count()));
    if (ready == 0) continue;
    const ssize_t count = ready < 0 ? -1 : ::read(pipe.number(), out.data(), out.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) fail_with_errno("read", path);
  }
}

using SharedDescriptor = std::shared_ptr<Descriptor>;

/// Takes the result of a call such as `open`, and throws its `errno` if that is negative.
SharedDescriptor own(int number, const std::string& name) {
  if (number < 0) fail_with_errno("open", name);
  Descriptor guard(number);
  auto shared = std::make_shared<Descriptor>();
  shared->reset(guard.release());
  return shared;
}

void write_bytes(const Descriptor& file, Bytes bytes) {
  iovec part{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  if (!bytes.empty()) write_all(file.number(), {&part, 1});
}

InputStream reading_from(const SharedDescriptor& pipe, const std::string& name) {
  return {name,
          [pipe, name](std::span<std::byte> out) { return read_when_ready(*pipe, name, out); }};
}

OutputStream writing_to(const SharedDescriptor& file, const std::string& name) {
  const auto write = [file](std::string_view piece) { write_bytes(*file, bytes_of(piece)); };
  // Some file systems report a full disk only when a file is closed.
  const auto close = [file] {
    if (::close(file->release()) != 0) fail_with_errno("write");
  };
  return {name, write, close, file->number()};
}

}  // namespace

}  // namespace lamella::internal::io

namespace lamella {

using namespace internal::io;

bool is_pipe(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

}  // namespace lamella

namespace lamella::internal::io {

InputStream open_pipe(const std::string& path) {
  return reading_from(own(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path), path);
}

}  // namespace lamella::internal::io

namespace lamella {

Input descriptor_input(int descriptor, const std::string& name) {
  const SharedDescriptor file = own(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name);
  // The files of /proc have no size, so a file that seems empty is read to its end instead.
  struct stat status{};
  const bool is_whole_file = ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                             status.st_size != 0 && ::lseek(descriptor, 0, SEEK_CUR) == 0;
  return is_whole_file ? Input(Source(adopt_file(name, *file))) : reading_from(file, name);
}

OutputStream descriptor_output(int descriptor, const std::string& name) {
  return writing_to(own(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name), name);
}

std::optional<OutputStream> device_output(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return std::nullopt;
  return writing_to(own(::open(path.c_str(), O_WRONLY | O_CLOEXEC), path), path);
}

}  // namespace lamella

namespace lamella::internal::io {

namespace {

class DecryptedCopy final : public ByteSource {
 public:
  DecryptedCopy(std::shared_ptr<const ByteSource> file, crypto::ScratchCipher cipher)
      : file_(std::move(file)), cipher_(std::move(cipher)) {}

  std::string name() const override { return file_->name(); }
  std::uint64_t size() const override { return file_->size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    file_->read(offset, out);
    cipher_.decrypt(offset, {reinterpret_cast<std::uint8_t*>(out.data()), out.size()});
  }

 private:
  std::shared_ptr<const ByteSource> file_;
  crypto::ScratchCipher cipher_;
};

}  // namespace

std::shared_ptr<const ByteSource> seekable(InputBytes& input, const ReadOptions& options) {
  if (input.file()) return input.file();
  const std::string directory = temporary_directory(options.temp_directory);
  Descriptor copy(open_nameless(directory));
  if (!copy) fail_with_errno("create a temporary file", directory);
  std::uint64_t copied = 0;
  const std::optional<crypto::ScratchCipher> cipher = crypto::ScratchCipher::if_needed();
  const auto append = [&](std::uint64_t /*offset*/, Bytes bytes) {
    naming_file(directory, [&] { write_bytes(copy, bytes); });
  };
  input.drain([&](Bytes bytes) {
    cipher ? cipher->encrypt(copied, bytes, append) : append(copied, bytes);
    copied += bytes.size();
    if (options.progress) options.progress(copied, 0);
  });
  std::shared_ptr<const ByteSource> file = adopt_file(input.name(), copy);
  return cipher ? std::make_shared<const DecryptedCopy>(std::move(file), *cipher) : file;
}

}  // namespace lamella::internal::io
