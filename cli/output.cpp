#include "output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "lamella/error.h"

namespace lamella::cli {
namespace {

std::atomic<const char*> unfinished_path = nullptr;

void remove_unfinished_and_end(int signal) {
  if (const char* path = unfinished_path) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signal(const std::string& path) {
  unfinished_path = path.c_str();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, remove_unfinished_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

/// Renaming onto a symbolic link would replace the link rather than its file.
std::string follow_links(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace

Output::Output(const std::string& path) : name_(path.empty() ? "standard output" : path) {
  struct stat existing{};
  const bool exists = !path.empty() && stat(path.c_str(), &existing) == 0;
  if (path.empty()) {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    final_path_ = follow_links(path);
    open_temporary();
    if (exists) fchmod(descriptor_, existing.st_mode & 0777);
  }
  if (descriptor_ < 0) fail("cannot write");
}

Output::~Output() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
  unfinished_path = nullptr;
}

/// Beside the final file, since a rename cannot leave its file system.
void Output::open_temporary() {
  const std::string directory = final_path_.substr(0, final_path_.rfind('/') + 1);
  for (unsigned attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_path_ =
        directory + ".lamella-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".tmp";
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail("cannot create the file");
  }
  remove_on_signal(temporary_path_);
}

std::size_t Output::terminal_width() const {
  constexpr std::size_t kUsualWidth = 80;
  winsize size{};
  if (ioctl(descriptor_, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col != 0 ? size.ws_col : kUsualWidth;
}

void Output::write(std::string_view text) const {
  while (!text.empty()) {
    if (const ssize_t written = ::write(descriptor_, text.data(), text.size()); written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EPIPE) {
      throw PipeClosed();
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor_, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail("cannot write");
    }
  }
}

void Output::finish() {
  // Some file systems report a full disk only now.
  if (close(std::exchange(descriptor_, -1)) != 0) fail("cannot write");
  if (temporary_path_.empty()) return;
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0)
    fail("cannot create the file");
  unfinished_path = nullptr;
  temporary_path_.clear();
}

void Output::fail(const char* action) const {
  const int code = errno;
  throw IoError(name_ + ": " + action + ": " + std::generic_category().message(code), code);
}

}  // namespace lamella::cli
