#include "descriptor.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "console.h"
#include "lamella/error.h"
#include "signals.h"

namespace lamella::cli {

Descriptor::Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {
  if (number_ < 0) fail("cannot open");
}

Descriptor::~Descriptor() { close(number_); }

std::uint64_t Descriptor::size() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) fail("cannot read");
  return status.st_size;
}

void Descriptor::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(number_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count == 0) throw IoError("the file became shorter while it was being read");
    if (count < 0 && errno != EINTR) fail("cannot read");
    if (count < 0) continue;
    offset += count;
    out = out.subspan(count);
  }
}

bool Descriptor::is_whole_file() const {
  return is_regular_file(number_) && lseek(number_, 0, SEEK_CUR) == 0;
}

std::size_t Descriptor::read_next(std::span<std::byte> out) const {
  // The signal may go to another thread, and then wakes no one here.
  constexpr int kPollMilliseconds = 100;
  while (!is_signal_waiting()) {
    if (pollfd readable{number_, POLLIN, 0}; poll(&readable, 1, kPollMilliseconds) <= 0) continue;
    if (const ssize_t count = ::read(number_, out.data(), out.size()); count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) fail("cannot read");
  }
  throw Cancelled("interrupted");
}

void Descriptor::append(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("cannot copy it to the temporary directory");
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void Descriptor::fail(const char* action) const {
  const int code = errno;
  IoError error(action + (": " + std::generic_category().message(code)), code);
  error.set_file(name_);
  throw IoError(error);
}

}  // namespace lamella::cli
