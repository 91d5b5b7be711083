#include "console.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "lamella/text.h"
#include "progress.h"

namespace lamella::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool is_regular_file(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

bool takes_escape_sequences(int descriptor) {
  return isatty(descriptor) != 0 && !variable("TERM").empty() && variable("TERM") != "dumb";
}

Terminal terminal_of(int descriptor, When color) {
  constexpr std::size_t kUsualWidth = 80;
  Terminal terminal;
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    terminal = {.width = size.ws_col != 0 ? size.ws_col : kUsualWidth, .height = size.ws_row};
  }
  terminal.color = color == When::Auto
                       ? takes_escape_sequences(descriptor) && variable("NO_COLOR").empty()
                       : color == When::Always;
  return terminal;
}

void say(std::string_view lines) {
  erase_progress();
  std::fwrite(lines.data(), 1, lines.size(), stderr);
}

void warn(const std::string& message) { say("lamella: warning: " + printable(message) + "\n"); }

}  // namespace lamella::cli
