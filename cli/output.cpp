#include "output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "console.h"
#include "lamella/error.h"
#include "progress.h"
#include "signals.h"

namespace lamella::cli {
namespace {

/// Renaming onto a symbolic link would replace the link rather than its file.
std::string follow_links(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace

bool is_written_in_place(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

Output::Output(const std::string& path) : name_(path.empty() ? "standard output" : path) {
  if (path.empty()) {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (is_written_in_place(path)) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    final_path_ = follow_links(path);
    open_temporary();
    if (struct stat old{}; stat(path.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
  }
  if (descriptor_ < 0) fail("cannot write");
  may_reach_screen_ = path.empty() ? !is_regular_file(descriptor_) : isatty(descriptor_) != 0;
}

Output::~Output() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
  remove_on_signal(nullptr);
}

/// Beside the final file, since a rename cannot leave its file system.
void Output::open_temporary() {
  const DeferredSignals deferred;
  const std::string directory = final_path_.substr(0, final_path_.rfind('/') + 1);
  for (unsigned attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_path_ =
        directory + ".lamella-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".tmp";
    descriptor_ = ::open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail("cannot create the file");
  }
  remove_on_signal(temporary_path_.c_str());
}

Terminal Output::terminal(When color) const { return terminal_of(descriptor_, color); }

void Output::write(std::string_view text) const {
  if (may_reach_screen_) end_progress();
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
  remove_on_signal(nullptr);
  temporary_path_.clear();
}

void Output::fail(const char* action) const {
  const int code = errno;
  throw IoError(name_ + ": " + action + ": " + std::generic_category().message(code), code);
}

void print(std::string_view text, const std::string& path) {
  Output output(path);
  output.write(text);
  output.finish();
}

}  // namespace lamella::cli
