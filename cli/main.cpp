// The lamella command: runs a request, and turns its outcome into a message and an exit status.
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "command_line.h"
#include "lamella/error.h"
#include "lamella/text.h"
#include "output.h"

namespace {

constexpr int kFailure = 1;
constexpr int kMisuse = 2;

/// A message about SQL ends in two more lines: the statement, and a caret under the place. All
/// other line breaks come from names in files or arguments, and are escaped.
std::string with_pointer(std::string_view message) {
  const std::size_t caret = message.find_last_not_of(' ', message.size() - 2);
  const bool points = message.ends_with(" ^") && caret != std::string_view::npos && caret > 0 &&
                      message[caret] == '\n';
  const std::size_t excerpt = points ? message.rfind('\n', caret - 1) : std::string_view::npos;
  if (excerpt == std::string_view::npos) return lamella::printable(message);
  return lamella::printable(message.substr(0, excerpt)) + "\n" +
         lamella::printable(message.substr(excerpt + 1, caret - excerpt - 1)) +
         std::string(message.substr(caret));
}

int complain(const std::string& message, int status) {
  std::fprintf(stderr, "lamella: %s\n", message.c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file size limit then shows as a failed write, and files get cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const lamella::cli::Request request = lamella::cli::parse_command_line(argc, argv);
    request.verb(request);
    return 0;
  } catch (const lamella::cli::PipeClosed&) {
    return 0;
  } catch (const lamella::cli::Misuse& misuse) {
    return complain(lamella::printable(misuse.what()), kMisuse);
  } catch (const lamella::InvalidArgument& error) {
    return complain(with_pointer(error.what()), kFailure);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", kFailure);
  } catch (const std::exception& error) {
    return complain(lamella::printable(error.what()), kFailure);
  }
}
