// Where the command's data goes.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "lamella/terminal.h"
#include "request.h"

namespace lamella::cli {

/// The reader of a pipe wants no more, which is not a failure.
class PipeClosed : public std::exception {};

/// Whether the path names a device or a pipe, which must not be replaced.
bool is_written_in_place(const std::string& path);

/// Standard output, or a file that appears only when it is whole. Failures throw IoError, provided
/// that SIGPIPE and SIGXFSZ are ignored. There may be one at a time.
class Output {
 public:
  /// An empty path is standard output. A device or named pipe is written directly.
  explicit Output(const std::string& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  /// Removes an unfinished file, as does a signal that ends the process.
  ~Output();

  /// Its width is 0 if this is not one.
  Terminal terminal(When color) const;

  void write(std::string_view text) const;
  /// Gives a file its name, in place of any that had it.
  void finish();

 private:
  void open_temporary();
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  int descriptor_ = -1;
  bool may_reach_screen_ = false;  // as it does through a pipe
  std::string final_path_;
  std::string temporary_path_;  // empty unless a file is unfinished
};

/// All of a small output at once.
void print(std::string_view text, const std::string& path = "");

}  // namespace lamella::cli
